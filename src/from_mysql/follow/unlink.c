/*
 * unlink.c
 *		Finds the tables below a parent whose foreign keys were looked up too late.
 *
 * A table that is outside the stream, or yet to be copied, is known as MySQL had it when it was
 * looked up, which may be well ahead of the stream.  A key that was gone by then may have cascaded
 * unseen.  But the statement that took it away is still to come, and makes up for that.
 */
#include "postgres.h"

#include "from_mysql/follow/unlink.h"
#include "from_mysql/read/cascade_analysis.h"

static bool
may_remove_keys(const SqlStatement *statement)
{
	for (int i = 0; statement->kind == SQL_ALTER_TABLE && i < statement->nactions; i++)
	{
		SqlActionKind kind = statement->actions[i].kind;

		if (kind == SQL_DROP_FOREIGN_KEY || kind == SQL_DROP_CONSTRAINT || kind == SQL_RENAME_TO ||
			kind == SQL_OTHER_ACTION)
			return true;
	}
	return statement->replaces || statement->kind == SQL_DROP_TABLE ||
		   statement->kind == SQL_RENAME_TABLE || statement->kind == SQL_DROP_DATABASE;
}

static bool
names_parent(const SqlStatement *statement, const Reference *reference)
{
	if (statement->kind == SQL_DROP_DATABASE)
		return registry_same_name(statement->name, reference->parent_database);
	for (int i = 0; i < statement->ntables; i++)
		if (registry_refers_to(reference, statement->tables[i].database, statement->tables[i].name))
			return true;
	for (int i = 0; i < statement->nactions; i++)
		if (statement->actions[i].kind == SQL_RENAME_TO &&
			registry_refers_to(reference, statement->actions[i].table.database,
							   statement->actions[i].table.name))
			return true;
	return false;
}

static bool
is_known_before(const SourceTable *table, XLogRecPtr start)
{
	return table != NULL && table->base.stage != TABLE_PENDING && table->read_until <= start;
}

static void
doubt(SourceTable *table, bool is_exact, void *doubtful)
{
	*(List **) doubtful = list_append_unique_ptr(*(List **) doubtful, table);
}

List *
unlink_find_doubtful(const SqlStatement *statement, XLogRecPtr start)
{
	List *doubtful = NIL;
	ListCell *cell;
	ListCell *key;

	foreach(cell, may_remove_keys(statement) ? tables_all() : NIL)
	{
		SourceTable *child = lfirst(cell);

		foreach(key, child->definition->references)
			if (reference_has_action(lfirst(key)) && names_parent(statement, lfirst(key)) &&
				!is_known_before(registry_parent(lfirst(key)), start))
				cascade_visit(&(Change){.table = &child->batching, .mark = MARK_DOUBT}, doubt,
							  &doubtful);
	}
	return doubtful;
}
