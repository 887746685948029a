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

/* The server's own hint would have the user drop what depends on the table, unseen. */
static void
run_ddl(Oid relid, const char *sql, bool as_owner)
{
	MemoryContext caller = CurrentMemoryContext;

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

		if (geterrcode() != ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST)
			PG_RE_THROW();
		MemoryContextSwitchTo(caller);
		error = CopyErrorData();
		FlushErrorState();
		error->hint = pstrdup("Make those objects do without it, and call cdc_bridge.start_stream. "
							  "Or keep the table as it is, with cdc_bridge.remove_table.");
		ReThrowError(error);
	}
	PG_END_TRY();
}

void
relation_drop(Oid relid)
{
	if (!OidIsValid(relid))
		return;
	LockRelationOid(relid, AccessExclusiveLock);
	if (get_rel_name(relid) == NULL)
		return;
	run_ddl(relid, psprintf("DROP TABLE %s", relation_name(relid)), false);

	/* The server would remember for good each name and OID that it has looked for in vain. */
	ResetCatalogCaches();
}

/* A new type has the table's constraints evaluated again. */
void
relation_alter(Oid relid, const char *action)
{
	LockRelationOid(relid, AccessExclusiveLock);
	run_ddl(relid, psprintf("ALTER TABLE %s %s", relation_name(relid), action), true);
}
