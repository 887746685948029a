/*
 * writes.c
 *		Finds out whether the stream's tables are being written, without locking them.
 */
#include "postgres.h"

#include "core/query.h"
#include "core/wal.h"
#include "to_mysql/cutover/plan.h"
#include "to_mysql/schema/ddl.h"
#include "to_mysql/schema/selection.h"

/* The other lock modes are those of readers, VACUUM and CREATE INDEX. */
static const char *const writer_query =
	"WITH RECURSIVE streamed (relid) AS ("
	" SELECT relid FROM cdc_bridge.table_states WHERE stream = $1 UNION SELECT unnest($2::oid[])"
	" UNION SELECT inhrelid FROM streamed JOIN pg_inherits ON inhparent = relid"
	" JOIN pg_class c ON c.oid = inhrelid AND c.relispartition),"
	" locks AS MATERIALIZED (SELECT * FROM pg_locks)"
	" SELECT format('%s has a write lock on %s.', coalesce('The transaction of process ' || l.pid,"
	" (SELECT format('Prepared transaction %L', gid) FROM locks x"
	" JOIN pg_prepared_xacts ON transaction = x.transactionid"
	" WHERE x.virtualtransaction = l.virtualtransaction LIMIT 1), 'A prepared transaction'),"
	" relation::regclass) AS words"
	" FROM locks l JOIN streamed ON relid = relation"
	" JOIN pg_database d ON d.oid = database AND datname = current_database()"
	" WHERE locktype = 'relation' AND mode IN ('RowExclusiveLock', 'ShareRowExclusiveLock',"
	" 'ExclusiveLock', 'AccessExclusiveLock')"
	" AND NOT EXISTS (SELECT FROM pg_stat_activity a WHERE a.pid = l.pid"
	" AND a.backend_type = 'autovacuum worker') LIMIT 1";

/* A transaction's last line is its commit, at the end of that record. */
static const char *const change_query =
	"SELECT format('A change to %s was committed.', min(name)) AS words"
	" FROM (SELECT lsn, xid::text, data::json FROM pg_logical_slot_peek_changes("
	" $1::name, $2::pg_lsn, NULL, 'include-transactions', 'on')) c"
	" LEFT JOIN (SELECT nspname::text, relname::text, r.oid::regclass::text AS name"
	" FROM pg_class r JOIN pg_namespace n ON n.oid = relnamespace WHERE r.oid = ANY ($4::oid[])) t"
	" ON (nspname, relname) = (data->>'schema', data->>'table')"
	" GROUP BY xid HAVING max(lsn) > $3::pg_lsn AND count(name) > 0 LIMIT 1";

static const char *
first_words(List *rows)
{
	return rows != NIL ? json_get_string(linitial(rows), "words") : NULL;
}

const char *
writes_find_writer(const StreamConfig *config)
{
	StringInfoData relids;
	ListCell *cell;

	initStringInfo(&relids);
	foreach(cell, selection_list(config))
		appendStringInfo(&relids, ",%u", lfirst_oid(cell));
	return first_words(catalog_query_with(CATALOG_LATEST, writer_query, config->name,
										  psprintf("{0%s}", relids.data)));
}

static bool
same_leaves(const Shape *old, const Shape *new)
{
	ListCell *cell;

	foreach(cell, new->leaves)
	{
		const ShapeLeaf *leaf = lfirst(cell);
		const ShapeLeaf *before = shape_leaf(old, leaf->relid);

		if (before == NULL || before->filenode != leaf->filenode)
			return false;
	}
	return list_length(old->leaves) == list_length(new->leaves);
}

/* Such changes send no rows. */
static const char *
find_schema_change(const Plan *plan)
{
	const StreamConfig *config = plan->cutover.config;
	ListCell *cell;

	foreach(cell, plan->tables)
	{
		const Shape *old = ((const PlannedTable *) lfirst(cell))->shape;
		List *problems = NIL;
		const Shape *new = shape_describe_again(config, old, &problems);

		if (new == NULL || strcmp(old->name, new->name) != 0 ||
			shape_layout_hash(old) != shape_layout_hash(new) || ddl_needs_copy(old, new) != NULL ||
			!same_leaves(old, new))
			return psprintf("Table %s was altered.", old->name);
	}
	foreach(cell, selection_list(config))
		if (plan_find_table(plan, lfirst_oid(cell)) == NULL)
			return "A table was created that belongs in the stream.";
	return NULL;
}

const char *
writes_find_change(Cutover *cutover, XLogRecPtr called_at)
{
	const Plan *plan = (Plan *) cutover;
	const char *words = first_words(catalog_query_with(
		CATALOG_LATEST, change_query, cutover->config->slot_name, catalog_lsn(wal_flush_inserted()),
		catalog_lsn(Min(called_at, plan->applied_lsn)), plan_relids(plan)));

	return words ? words : find_schema_change(plan);
}
