/*
 * claims.c
 *		Finds out who else fills a target table.
 *
 * A fresh copy and a TRUNCATE delete all rows of their target, so a second writer would lose its
 * own.  A claim is the target's OID in binlog_tables.  It commits with the table's stage, follows
 * renames, and lasts while its stream is stopped.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/partition.h"
#include "catalog/pg_class.h"
#include "catalog/pg_namespace.h"
#include "common/hashfn.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "core/problem.h"
#include "core/query.h"
#include "engine/stream.h"
#include "from_mysql/tables/claims.h"
#include "from_mysql/tables/owner.h"

Oid
claims_find_table(const Definition *definition)
{
	return get_relname_relid(definition->target_name,
							 get_namespace_oid(definition->target_schema, true));
}

/* The server locks no object under this number, so these locks hold up only workers. */
#define CLAIM_SUBID 1

/* The table, and those that it is a partition of, up to the root. */
static List *
lineage_of(Oid relid)
{
	return lcons_oid(relid, get_rel_relispartition(relid) ? get_partition_ancestors(relid) : NIL);
}

void
claims_lock(const Definition *definition)
{
	const char *schema = definition->target_schema;

	if (!OidIsValid(claims_find_table(definition)))
		LockDatabaseObject(NamespaceRelationId, string_hash(schema, NAMEDATALEN), CLAIM_SUBID,
						   ExclusiveLock);
	if (OidIsValid(claims_find_table(definition)))
		LockDatabaseObject(RelationRelationId, llast_oid(lineage_of(claims_find_table(definition))),
						   CLAIM_SUBID, ExclusiveLock);
}

static char *
describe_overlap(Oid relid, Oid other)
{
	if (relid == other)
		return relation_name(relid);
	return psprintf("%s shares its rows with %s, which", relation_name(relid),
					relation_name(other));
}

void
claims_check(const Scope *scope, const Definition *definition, Oid relid, List **problems)
{
	JsonbContainer *claim = catalog_row("SELECT * FROM cdc_bridge.other_claims($1, $2::oid)",
										scope->config->name, catalog_int(relid));
	const char *stream = claim ? json_get_string(claim, "stream") : NULL;

	if (claim != NULL)
		problem_error(problems, ERRCODE_DUPLICATE_TABLE, definition->name,
					  psprintf("Set the option target_schema, or run: %s",
							   scope_call(scope, "add_table", definition->name,
										  ", target => 'another_name'")),
					  "target table %s already receives table %s of stream \"%s\"",
					  describe_overlap(relid, (Oid) json_get_int(claim, "target")),
					  json_get_string(claim, "table_name"), stream);
}

static bool
share_rows(Oid relid, List *lineage, Oid other)
{
	return list_member_oid(lineage, other) ||
		   (get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE &&
			list_member_oid(lineage_of(other), relid));
}

void
claims_require(const SourceTable *table, Oid relid)
{
	const Scope scope = {.config = stream_config};
	List *lineage = lineage_of(relid);
	List *problems = NIL;
	ListCell *cell;

	foreach(cell, tables_all())
	{
		const SourceTable *other = lfirst(cell);

		if (other != table && table_is_active(&other->base) &&
			share_rows(relid, lineage, other->target))
			problem_error(&problems, ERRCODE_DUPLICATE_TABLE, table->definition->name,
						  scope_call(&scope, "add_table", table->definition->name,
									 ", target => 'another_name'"),
						  "target table %s already receives table %s",
						  describe_overlap(relid, other->target), other->definition->name);
	}
	claims_check(&scope, table->definition, relid, &problems);
	problems_raise(problems);
}
