/*
 * partitions.c
 *		Follows rows that come and go with whole relations, for which the WAL has no row changes.
 *
 * A leaf that joins is copied by itself.  One that goes or is truncated is deleted by its bounds,
 * where MySQL can tell its rows as PostgreSQL does; otherwise the table is copied again.  MySQL's
 * TRUNCATE is never used: it commits, and breaks readers' snapshots.
 */
#include "postgres.h"

#include "utils/lsyscache.h"

#include "engine/stream.h"
#include "mysql/quote.h"
#include "to_mysql/schema/ddl.h"
#include "to_mysql/tables/partitions.h"
#include "to_mysql/tables/table_target.h"

/* A predicate assumes the planned columns, which the user's own may not compare like. */
static bool
predicate_holds(Table *table, const char *predicate)
{
	const TargetTable *target = table_inspect(table);

	if (predicate == NULL)
		return false;
	for (int i = 0; !table_is_ours(table, target) && i < table->shape->ncolumns; i++)
	{
		const char *name = table->shape->columns[i].target_name;
		const TargetColumn *column = target_column(target, name);

		if (strstr(ddl_fragment(predicate), quoted_name(name)) != NULL &&
			(column == NULL || column->collation != NULL ||
			 type_is_collatable(table->shape->columns[i].type)))
			return false;
	}
	return true;
}

static void
delete_rows(Table *table, const char *predicate)
{
	if (table->base.stage == TABLE_PENDING)
		return;
	if (predicate_holds(table, predicate))
		table_add_statement(table, "DELETE FROM", psprintf("WHERE %s", ddl_fragment(predicate)));
	else
		table_require_copy(table,
						   "the rows of one of its partitions cannot be told by their values");
}

static bool
is_being_copied(const Table *table, Oid relid)
{
	return table->uncopied != NIL && linitial_oid(table->uncopied) == relid;
}

void
partitions_empty(Table *table, List *relids)
{
	bool whole = list_length(relids) == list_length(table->shape->leaves);
	ListCell *cell;

	if (whole)
		table_add_statement(table, "DELETE FROM", "");
	foreach(cell, relids)
	{
		if (!whole)
			delete_rows(table, shape_leaf(table->shape, lfirst_oid(cell))->predicate);
		if (is_being_copied(table, lfirst_oid(cell)))
			table_reset_leaf(table);
	}
}

static void
remove_leaf(Table *table, const Shape *old, const ShapeLeaf *leaf)
{
	bool has_rows =
		is_being_copied(table, leaf->relid) || !list_member_oid(table->uncopied, leaf->relid);
	bool is_back = shape_leaf(table->shape, leaf->relid) != NULL;

	/* A predicate speaks of the columns by the names that they had. */
	bool usable = shape_layout_hash(old) == shape_layout_hash(table->shape);

	if (is_being_copied(table, leaf->relid))
		table_reset_leaf(table);
	table->uncopied = list_delete_oid(table->uncopied, leaf->relid);
	if (table->base.stage == TABLE_COPYING && table->uncopied == NIL)
		table_set_phase(table, TABLE_COPIED);
	if (has_rows && (is_back || !stream_config->options.keep_dropped_partitions))
		delete_rows(table, usable ? leaf->predicate : NULL);
}

static void
add_leaf(Table *table, Oid relid)
{
	MemoryContext caller = MemoryContextSwitchTo(table->base.context);

	table->uncopied = lappend_oid(table->uncopied, relid);
	MemoryContextSwitchTo(caller);
	table->base.rows_expected = 0;
	table_set_phase(table, TABLE_COPYING);
}

/* One that was detached and attached again, unseen, may have got other rows and bounds meanwhile.
 */
static bool
has_same_leaf(const Shape *shape, const ShapeLeaf *leaf)
{
	const ShapeLeaf *found = shape_leaf(shape, leaf->relid);

	return found != NULL && found->attachment == leaf->attachment;
}

void
partitions_follow(Table *table, const Shape *old)
{
	ListCell *cell;

	/* What was copied through an unordered index as if it had an order is not complete. */
	if (old->key_cursor != table->shape->key_cursor &&
		(table->base.stage == TABLE_COPYING || table->shape->key_cursor == KEY_CURSOR_UNORDERED))
		table_require_copy(table, "its key changed");
	foreach(cell, old->leaves)
		if (!has_same_leaf(table->shape, lfirst(cell)))
			remove_leaf(table, old, lfirst(cell));
	foreach(cell, table->shape->leaves)
	{
		const ShapeLeaf *leaf = lfirst(cell);

		if (!has_same_leaf(old, leaf) && table->base.stage != TABLE_PENDING)
			add_leaf(table, leaf->relid);
	}
}
