/*
 * follow.c
 *		Creates, drops, empties and renames tables as MySQL did, and refuses changes by statement.
 *
 * The binlog has a statement's text, but not the definition that resulted.  So a statement is
 * followed in one of two ways:
 *
 *   directly  the table is current, and the text says exactly what became of it.  The target is
 *             altered in the same way
 *   by copy   the table becomes pending.  Its changes are passed over, its definition is read from
 *             MySQL, and it is copied when the stream has caught up with that definition
 *
 * For example, gh-ost creates _t_gho, alters and fills it, and ends with RENAME TABLE t TO _t_del,
 * _t_gho TO t.  The CREATE makes _t_gho pending, and it is copied while it is still small.  Its
 * rows then stream like any others.  The RENAME is followed directly: both targets are renamed in
 * one transaction, with the position, so readers see one moment too.
 *
 * Only a drop of very many tables takes several commits.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "engine/stream.h"
#include "engine/withheld.h"
#include "from_mysql/apply/binlog_batches.h"
#include "from_mysql/apply/destination.h"
#include "from_mysql/follow/alter.h"
#include "from_mysql/follow/follow.h"
#include "from_mysql/follow/unlink.h"
#include "from_mysql/read/commit.h"
#include "from_mysql/source/source.h"
#include "from_mysql/tables/ancestors.h"
#include "from_mysql/tables/lifecycle.h"
#include "from_mysql/tables/target.h"
#include "from_mysql/tables/withholding.h"

/* One statement that is being followed. */
typedef struct Following
{
	const EventGroup *group;
	List *renewals; /* names whose tables are to be looked up and copied */
} Following;

static SourceTable *
find(const SqlTable *name)
{
	return registry_find(name->database, name->name);
}

static void
renew(Following *following, const SqlTable *name)
{
	SourceTable *table = find(name);

	if (table != NULL && table->base.stage == TABLE_OUTSIDE)
		table_forget(table);
	else if (table != NULL)
		table_restart(table, "its definition changed in a way that cannot be followed directly");
	if (registry_is_database(name->database))
		following->renewals = lappend(following->renewals, pstrdup(name->name));
}

/* Its rows are as of this statement, and not of some later time that the copy ran into. */
static bool
is_current(const Following *following, const SourceTable *table)
{
	return table != NULL && table->base.stage == TABLE_STREAMING &&
		   following->group->start >= table->read_until;
}

static void
drop(SourceTable *table)
{
	if (table != NULL && !table->base.is_gone)
		table_drop(table);
}

static void
empty(Following *following, const SqlTable *name)
{
	const SourceTable *table = find(name);

	if (table == NULL || table->base.stage != TABLE_STREAMING)
	{
		renew(following, name);
		return;
	}
	origin_mark_rows(true);
	target_delete_rows(table);
	origin_mark_rows(false);
}

/* Foreign keys go with the table that they name. */
static void
rename_parent(const SqlTable *from, const SqlTable *to)
{
	ListCell *cell;
	ListCell *key;

	foreach(cell, tables_all())
	{
		SourceTable *child = lfirst(cell);

		foreach(key, child->definition->references)
		{
			Reference *reference = lfirst(key);

			if (!registry_refers_to(reference, from->database, from->name))
				continue;
			pfree(reference->parent);
			pfree(reference->parent_database);
			reference->parent = MemoryContextStrdup(child->definition_context, to->name);
			reference->parent_database =
				MemoryContextStrdup(child->definition_context, to->database);
			table_changed(&child->base);
		}
	}
}

/* Returns false if its target cannot go along. */
static bool
move(Following *following, SourceTable *table, const char *name)
{
	Definition *renamed = definition_copy(table->definition);
	SourceTable *foreseen = registry_by_name(name);
	bool is_exact;

	renamed->name = pstrdup(name);
	scope_map(source_scope, renamed);
	if (!target_rename(table, renamed))
		return false;
	if (foreseen != NULL && foreseen != table)
		table_forget(foreseen);
	is_exact =
		is_current(following, table) && definitions_have_same_fields(table->definition, renamed);
	stream_event("table_renamed", name, "target_table", definition_target(renamed));
	registry_redefine(table, renamed);
	table->base.resync = scope_resync_count(source_scope, name);
	if (!is_exact)
		renew(following, &(SqlTable){source_scope->database, name});
	return true;
}

/*
 * If another table takes the name in the same statement, views and privileges here are about the
 * name.  The target then stays, and gets that table's rows by a fresh copy.  It also stays, for its
 * readers, if that table is yet to be copied anyway.  successor is NULL if there is none.
 */
static void
rename_table(Following *following, const SqlTable *from, const SqlTable *to,
			 const SqlTable *successor)
{
	SourceTable *table = find(from);
	const SourceTable *holder = find(to);
	bool is_held = holder != NULL && holder != table && OidIsValid(holder->target);
	bool is_wanted = registry_is_database(to->database);

	binlog_rules_follow_table(from, to, successor != NULL);
	is_wanted = is_wanted && scope_includes(source_scope, to->name);
	rename_parent(from, to);
	if (table != NULL && table->base.stage != TABLE_OUTSIDE)
	{
		status_blame_table(table->batching.id);
		if (is_wanted && !is_held &&
			(successor == NULL ||
			 (is_current(following, find(successor)) && !target_has_dependents(table))) &&
			move(following, table, to->name))
			return;
		if (successor != NULL)
			renew(following, from);
		else if (is_held ||
				 (is_wanted && target_is_alterable(table) && !target_has_dependents(table)))
			drop(table);
		else
			table_forget(table);
	}
	else if (table != NULL)
		table_forget(table);
	renew(following, to);
}

static void
rename_tables(Following *following, const SqlStatement *statement)
{
	for (int i = 0; i + 1 < statement->ntables; i += 2)
	{
		const SqlTable *from = &statement->tables[i];
		const SqlTable *successor = NULL;

		for (int later = i + 3; later < statement->ntables; later += 2)
			if (registry_same_name(statement->tables[later].name, from->name) &&
				registry_same_name(statement->tables[later].database, from->database))
				successor = &statement->tables[later - 1];
		rename_table(following, from, from + 1, successor);
	}
}

static void
alter(Following *following, const BinlogQuery *query, const SqlStatement *statement)
{
	const SqlTable *name = &statement->tables[0];
	SourceTable *table = find(name);

	if (table != NULL)
		status_blame_table(table->batching.id);
	alter_rename_columns(table, statement);
	binlog_judge_statement(statement);
	if (!is_current(following, table) || !alter_directly(table, query, statement))
	{
		if (is_current(following, table))
			alter_rename_target_columns(table, statement);
		renew(following, name);
	}
	for (const SqlAction *action = statement->actions;
		 action < statement->actions + statement->nactions; action++)
	{
		if (action->kind == SQL_RENAME_TO)
			rename_table(following, name, &action->table, NULL);
		else if (action->kind == SQL_PARTITION_ROWS && action->table.name != NULL)
			renew(following, &action->table);
	}
}

/* If the worker ends half way, the next one reads the statement again. */
static void
drop_many(const SqlStatement *statement)
{
	List *tables = NIL;
	ListCell *cell;

	for (const SqlTable *name = statement->tables; name < statement->tables + statement->ntables;
		 name++)
	{
		tables = lappend(tables, find(name));
		withheld_note_table(stream_config, binlog_noted_name(name), "", WITHHOLDING_NONE, NULL);
	}
	foreach(cell, statement->kind == SQL_DROP_DATABASE ? tables_all() : NIL)
		tables = lappend(tables, registry_find(statement->name,
											   ((SourceTable *) lfirst(cell))->definition->name));
	foreach(cell, tables)
	{
		drop(lfirst(cell));
		tables_pause_after(foreach_current_index(cell) + 1);
	}
}

/* Only engines without transactions drop the rows that they cannot mend. */
static void
repair(const SqlStatement *statement)
{
	for (int i = 0; i < statement->ntables; i++)
	{
		SourceTable *table = find(&statement->tables[i]);

		if (table != NULL && table_is_active(&table->base) && !table->definition->transactional)
			table_restart(table, "REPAIR TABLE may have dropped rows");
	}
}

static void
follow_ddl(Following *following, const BinlogQuery *query, const SqlStatement *statement)
{
	List *doubtful = unlink_find_doubtful(statement, following->group->start);
	ListCell *cell;

	foreach(cell, doubtful)
		table_restart(lfirst(cell), "a cascade may have reached it by a foreign key that is gone");
	switch (statement->kind)
	{
		case SQL_CREATE_TABLE:
			binlog_judge_statement(statement);
			if (!statement->conditional || find(&statement->tables[0]) == NULL)
				renew(following, &statement->tables[0]);
			break;
		case SQL_REPAIR:
			repair(statement);
			break;
		case SQL_TRUNCATE:
			empty(following, &statement->tables[0]);
			break;
		case SQL_RENAME_TABLE:
			rename_tables(following, statement);
			break;
		case SQL_ALTER_TABLE:
			alter(following, query, statement);
			break;
		default:
			drop_many(statement);
	}
}

static bool
is_of_concern(const SqlTable *name)
{
	return name->name != NULL && (registry_is_database(name->database) ||
								  registry_links_to(name->database, name->name) != NIL);
}

/* Withheld data is followed through other databases, because it may come back. */
static bool
concerns_notes(const SqlStatement *statement)
{
	for (int i = 0; withheld_is_in_use(stream_config) && i < statement->ntables; i++)
		if (statement->tables[i].name != NULL && binlog_has_notes(&statement->tables[i]))
			return true;
	return false;
}

static bool
concerns_stream(const SqlStatement *statement)
{
	if (statement->kind == SQL_DROP_DATABASE)
		return true;
	for (int i = 0; i < statement->ntables; i++)
		if (is_of_concern(&statement->tables[i]))
			return true;
	for (int i = 0; i < statement->nactions; i++)
		if (statement->actions[i].kind != SQL_ADD_FOREIGN_KEY &&
			is_of_concern(&statement->actions[i].table))
			return true;
	return false;
}

/* Even one that names an excluded table can change others, through a view or a trigger. */
static void
refuse_if_it_matters(const Following *following, const BinlogQuery *query,
					 const SqlStatement *statement)
{
	bool names_database =
		strstr(pnstrdup(query->text.data, query->text.length), source_scope->database) != NULL ||
		registry_is_database(pnstrdup(query->database.data, query->database.length));
	BinlogError error;

	if (statement->ntables > 0 ? !concerns_stream(statement) : !names_database)
		return;
	if (statement->kind == SQL_DML)
		binlog_fail(&error, BINLOG_INEXACT, "binlog_format = ROW",
					"it has a change in statement format");
	else
		binlog_fail(&error, BINLOG_UNSUPPORTED, NULL,
					"it has a statement whose effect is not known");
	rows_raise(&error, following->group->start, InvalidOid);
}

/* After the statement's own commit, from which the worker's start would do the same. */
static void
look_up_renewals(const Following *following)
{
	ListCell *cell;

	foreach(cell, following->renewals)
	{
		const Introspected *introspected;

		if (registry_by_name(lfirst(cell)) != NULL &&
			table_is_active(&registry_by_name(lfirst(cell))->base))
			continue;
		introspected = introspect_after_ddl(source_scope, source_control(), lfirst(cell));
		state_transaction_begin();
		table_renew(lfirst(cell), introspected, NULL);
		state_transaction_commit();
	}
}

void
follow_statement(const EventGroup *group, const BinlogQuery *query, const SqlStatement *statement,
				 XLogRecPtr end)
{
	Following *following = &(Following){.group = group};
	bool counts = !group->is_skipped && !query->without_effect;
	bool is_ddl = counts && statement->kind >= SQL_CREATE_TABLE &&
				  (concerns_stream(statement) || concerns_notes(statement));

	if (counts && (statement->kind == SQL_DML || statement->kind == SQL_UNKNOWN))
		refuse_if_it_matters(following, query, statement);
	if (is_ddl)
	{
		state_transaction_begin();
		follow_ddl(following, query, statement);
	}
	if (end != InvalidXLogRecPtr)
		group_commit(group, end);
	if (!is_ddl)
		return;
	state_transaction_commit();
	look_up_renewals(following);
	ancestors_update();
}
