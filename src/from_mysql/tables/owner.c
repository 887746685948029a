/*
 * owner.c
 *		Gives up superuser rights for the time that a user's table is written.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_class.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/catcache.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "core/query.h"
#include "from_mysql/tables/owner.h"

List *
owner_query(Oid relid, const char *sql)
{
	SavedUser saved = owner_become(relation_owner(relid));
	List *rows = catalog_query_with(CATALOG_CALLER, sql);

	owner_restore(saved);
	return rows;
}

void
relation_raise_dropped(void)
{
	ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE), errmsg("a target table has been dropped"),
			errhint("table_status shows which. Copy it again with cdc_bridge.resync, or take it "
					"out with cdc_bridge.remove_table."));
}

Oid
relation_owner(Oid relid)
{
	HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relid));
	Oid owner;

	if (!HeapTupleIsValid(tuple))
		relation_raise_dropped();
	owner = ((Form_pg_class) GETSTRUCT(tuple))->relowner;
	ReleaseSysCache(tuple);
	return owner;
}

char *
relation_name(Oid relid)
{
	const char *name = get_rel_name(relid);

	if (name == NULL)
		relation_raise_dropped();
	return quote_qualified_identifier(get_namespace_name(get_rel_namespace(relid)), name);
}

char *
relation_rows(Oid relid)
{
	return psprintf("%s%s", get_rel_relkind(relid) == RELKIND_RELATION ? "ONLY " : "",
					relation_name(relid));
}

static char *
hint_for(int code, const char *name)
{
	const char *remedy = "Change what stands in the way there";

	if (code == ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST)
		remedy = "Make those objects do without it";
	else if (code == ERRCODE_DUPLICATE_COLUMN)
		remedy = psprintf("Give your own column another name, with ALTER TABLE %s RENAME", name);
	else if (code == ERRCODE_FEATURE_NOT_SUPPORTED)
		remedy = "Make what uses the column do without it until the stream has caught up";
	return psprintf("%s, and call cdc_bridge.start_stream. Or keep the table as it is, with "
					"cdc_bridge.remove_table.",
					remedy);
}

/* Whether the table, or something that a user has built on it, refuses the statement. */
static bool
is_refusal(int code)
{
	switch (ERRCODE_TO_CATEGORY(code))
	{
		case ERRCODE_FEATURE_NOT_SUPPORTED:
		case ERRCODE_DATA_EXCEPTION:
		case ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION:
		case ERRCODE_DEPENDENT_PRIVILEGE_DESCRIPTORS_STILL_EXIST:
		case ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION:
		case ERRCODE_PROGRAM_LIMIT_EXCEEDED:
		case ERRCODE_PLPGSQL_ERROR:
			return true;
		default:
			return false;
	}
}

/* The server's own hint is for whoever wrote the statement, and may have them drop things unseen.
 */
static void
run_change(Oid relid, const char *sql, bool as_owner)
{
	MemoryContext caller = CurrentMemoryContext;
	const char *name = relation_name(relid);

	PG_TRY();
	{
		if (as_owner)
			owner_query(relid, sql);
		else
			catalog_query(sql);
	}
	PG_CATCH();
	{
		ErrorData *error;

		if (!is_refusal(geterrcode()))
			PG_RE_THROW();
		MemoryContextSwitchTo(caller);
		error = CopyErrorData();
		FlushErrorState();
		error->message = psprintf("could not change target table %s: %s", name, error->message);
		if (error->hint == NULL || error->sqlerrcode != ERRCODE_INSUFFICIENT_PRIVILEGE)
			error->hint = hint_for(error->sqlerrcode, name);
		ReThrowError(error);
	}
	PG_END_TRY();
}

void
owner_change(Oid relid, const char *sql)
{
	run_change(relid, sql, true);
}

void
relation_drop(Oid relid)
{
	if (!OidIsValid(relid))
		return;
	LockRelationOid(relid, AccessExclusiveLock);
	if (get_rel_name(relid) == NULL)
		return;
	run_change(relid, psprintf("DROP TABLE %s", relation_name(relid)), false);

	/* The server would remember for good each name and OID that it has looked for in vain. */
	ResetCatalogCaches();
}

/* A new type has the table's constraints evaluated again. */
void
relation_alter(Oid relid, const char *action)
{
	LockRelationOid(relid, AccessExclusiveLock);
	owner_change(relid, psprintf("ALTER TABLE %s %s", relation_name(relid), action));
}
