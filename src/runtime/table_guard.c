/*
 * table_guard.c
 *		Keeps the extension's tables from other roles' writes, and from logical replication.
 *
 * The processes trust these tables, and run as a superuser.  Privileges cannot protect the tables,
 * because pg_write_all_data has them all.  So each table has the trigger below.
 *
 * The tables hold passwords and row values, and a subscriber that is sent any of their changes
 * stops, or takes another server's streams for its own.  PostgreSQL has no switch to keep a logged
 * table out of FOR ALL TABLES.  But decoding passes over every relation whose pg_class.relrewrite
 * is set, before any output plugin sees it, and the server reads that column for nothing else.
 * So it is set for these tables.  publication_filter.c takes them out of the publications' lists.
 * Only TRUNCATE is decoded regardless, so it is refused where a publication would send it.
 *
 * The other ways fail: an unlogged table is lost in a crash and reaches no standby, pg_upgrade
 * leaves behind a table with a system OID, and test_decoding prints a materialized view's rows.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_publication.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "core/query.h"
#include "runtime/table_guard.h"

PG_FUNCTION_INFO_V1(cdc_bridge_guard_table);
PG_FUNCTION_INFO_V1(cdc_bridge_dump_withholdings);

void
table_guard_unpublish(void)
{
	catalog_query("SELECT cdc_bridge.unpublish_tables()");
}

/* A rewrite may bring a new TOAST table, whose chunks without their row would break decoding. */
static bool
is_unpublished(Relation table)
{
	HeapTuple toast = SearchSysCache1(RELOID, ObjectIdGetDatum(table->rd_rel->reltoastrelid));
	bool is_marked = OidIsValid(table->rd_rel->relrewrite);

	if (HeapTupleIsValid(toast))
	{
		is_marked &= OidIsValid(((Form_pg_class) GETSTRUCT(toast))->relrewrite);
		ReleaseSysCache(toast);
	}
	return is_marked;
}

static void
refuse_published_truncate(Relation table)
{
	const char *name = quote_qualified_identifier("cdc_bridge", RelationGetRelationName(table));
	PublicationDesc publications;

	RelationBuildPublicationDesc(table, &publications);
	if (publications.pubactions.pubtruncate)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot truncate table %s while a publication covers it", name),
				errdetail("Its subscribers would be sent the TRUNCATE, and would stop over it."),
				errhint("Use DELETE, which is not published."));
}

Datum
cdc_bridge_guard_table(PG_FUNCTION_ARGS)
{
	const TriggerData *trigger = (TriggerData *) fcinfo->context;
	Relation table;

	if (!CALLED_AS_TRIGGER(fcinfo))
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
				errmsg("guard_table must be called as a trigger"));
	table = trigger->tg_relation;

	/* Foreign keys and SECURITY DEFINER functions act as the role that created the extension. */
	if (!superuser() && GetUserId() != table->rd_rel->relowner)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied for table %s", RelationGetRelationName(table)),
				errdetail("Only superusers and the extension's functions may change its tables."));
	if (TRIGGER_FIRED_BY_TRUNCATE(trigger->tg_event))
		refuse_published_truncate(table);
	if (!is_unpublished(table))
		table_guard_unpublish();
	return PointerGetDatum(trigger->tg_trigtuple);
}

/* A SECURITY DEFINER function could not tell who calls it. */
Datum
cdc_bridge_dump_withholdings(PG_FUNCTION_ARGS)
{
	JsonbContainer *row = catalog_row(
		"SELECT coalesce(jsonb_agg(w), '[]')::text AS rows FROM cdc_bridge.withholdings w"
		" WHERE has_table_privilege($1::oid, 'cdc_bridge.streams', 'SELECT')",
		catalog_int(GetUserId()));

	PG_RETURN_JSONB_P(json_to_jsonb(json_get_string(row, "rows")));
}
