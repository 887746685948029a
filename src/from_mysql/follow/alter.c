/*
 * alter.c
 *		Works out the definition after an ALTER TABLE, and the same change here.
 *
 * The new definition comes from the statement.  information_schema would give that of now, which
 * may be several statements later.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "core/problem.h"
#include "engine/stream.h"
#include "from_mysql/apply/binlog_batches.h"
#include "from_mysql/apply/destination.h"
#include "from_mysql/follow/alter.h"
#include "from_mysql/follow/column_change.h"
#include "from_mysql/source/source.h"
#include "from_mysql/tables/existing.h"
#include "from_mysql/tables/fitness.h"
#include "from_mysql/tables/introspection.h"
#include "from_mysql/tables/target.h"
#include "from_mysql/tables/target_type.h"
#include "from_mysql/tables/withholding.h"

#define STRICT_MODES (UINT64_C(1) << 21 | UINT64_C(1) << 22)

typedef struct Alteration
{
	const SourceTable *table;
	Definition *definition;
	bool is_strict;
	List *touched; /* names of columns */
	List *actions; /* for ALTER TABLE here */
} Alteration;

static void
rename_in(List *names, const char *old, const char *new)
{
	int position = names_position(names, old);

	if (position >= 0)
		lfirst(list_nth_cell(names, position)) = pstrdup(new);
}

static const char *
new_column_name(const SqlAction *action)
{
	if (action->kind == SQL_RENAME_COLUMN)
		return action->new_name;
	return action->kind == SQL_CHANGE_COLUMN ? action->column.name : NULL;
}

static void
rename_in_rules(const char *table, const SqlStatement *statement)
{
	List *old = NIL;
	List *new = NIL;

	for (const SqlAction *action = statement->actions;
		 action < statement->actions + statement->nactions; action++)
	{
		if (new_column_name(action) == NULL || strcmp(new_column_name(action), action->name) == 0)
			continue;
		old = lappend(old, pstrdup(action->name));
		new = lappend(new, pstrdup(new_column_name(action)));
	}
	if (old != NIL)
		binlog_rules_follow_columns(table, old, new);
}

/* A statement's old names all mean the table as it was, so each is looked for in a copy. */
void
alter_rename_columns(const SourceTable *table, const SqlStatement *statement)
{
	List *links = registry_links_to(statement->tables[0].database, statement->tables[0].name);
	const SqlAction *end = statement->actions + statement->nactions;
	ListCell *cell;

	rename_in_rules(table != NULL && table->definition->database == NULL
						? table->definition->name
						: binlog_noted_name(&statement->tables[0]),
					statement);
	foreach(cell, links)
	{
		const Link *link = lfirst(cell);
		List *before = list_copy(link->reference->parent_columns);

		for (const SqlAction *action = statement->actions; action < end; action++)
		{
			int position = new_column_name(action) ? names_position(before, action->name) : -1;

			if (position < 0)
				continue;
			lfirst(list_nth_cell(link->reference->parent_columns, position)) =
				MemoryContextStrdup(link->child->definition_context, new_column_name(action));
			table_changed(&link->child->base);
		}
	}
}

/* Two actions on one column may mean each other's names. */
static bool
touch(Alteration *draft, const char *name)
{
	bool is_first = names_position(draft->touched, name) < 0;

	draft->touched = lappend(draft->touched, pstrdup(name));
	return is_first;
}

static void
add_index(Alteration *draft, const char *name, bool unique, List *columns)
{
	KeyDefinition *index = palloc(sizeof(KeyDefinition));

	*index = (KeyDefinition){pstrdup(name ? name : linitial(columns)), unique, columns};
	draft->definition->indexes = lappend(draft->definition->indexes, index);
}

static bool
add_column(Alteration *draft, const SqlColumn *column)
{
	Field *field = palloc0(sizeof(Field));
	const char *value;
	const char *name;

	if (!touch(draft, column->name) || definition_field(draft->definition, column->name) != NULL ||
		!column_initial_value(column, &value))
		return false;
	field->name = pstrdup(column->name);
	field->source_type = pstrdup(column->type);
	draft->definition->all_fields = lappend(draft->definition->all_fields, field);
	binlog_judge_columns(draft->definition, draft->table);
	if (column->unique)
		add_index(draft, NULL, true, list_make1(field->name));
	if (field->target_name == NULL)
		return true;
	if (value != NULL && (field->has_own_type || field->mapping.kind == VALUE_FLAG ||
						  !target_is_alterable(draft->table)))
		return false;
	name = quote_identifier(field->target_name);
	draft->actions = lappend(draft->actions, psprintf("ADD %s %s DEFAULT %s", name,
													  target_type_sql(target_type_of(field)),
													  value ? quote_literal_cstr(value) : "NULL"));
	draft->actions = lappend(draft->actions, psprintf("ALTER %s DROP DEFAULT", name));
	return true;
}

static bool
drop_column(Alteration *draft, const char *name)
{
	Definition *definition = draft->definition;
	Field *field = definition_field(definition, name);
	ListCell *cell;

	if (!touch(draft, name) || field == NULL || names_position(definition->key, name) >= 0)
		return false;
	definition->all_fields = list_delete_ptr(definition->all_fields, field);
	foreach(cell, definition->indexes)
	{
		KeyDefinition *index = lfirst(cell);
		int position = names_position(index->columns, name);

		if (position >= 0)
			index->columns = list_delete_nth_cell(index->columns, position);
		if (index->columns == NIL)
			definition->indexes = foreach_delete_current(definition->indexes, cell);
	}
	if (field->target_name != NULL)
		draft->actions =
			lappend(draft->actions, psprintf("DROP %s", quote_identifier(field->target_name)));
	return true;
}

static void
rename_everywhere(Definition *definition, const char *old, const char *new)
{
	ListCell *cell;

	rename_in(definition->key, old, new);
	rename_in(definition->operands, old, new);
	foreach(cell, definition->indexes)
		rename_in(((KeyDefinition *) lfirst(cell))->columns, old, new);
	foreach(cell, definition->references)
		rename_in(((Reference *) lfirst(cell))->columns, old, new);
}

/* A primary key's columns stay NOT NULL unasked. */
static bool
loosens_key(const Definition *definition, const SqlAction *action)
{
	return !action->column.not_null && names_position(definition->key, action->name) >= 0 &&
		   strcmp(definition->key_name, "PRIMARY") != 0;
}

static bool
change_column(Alteration *draft, const SqlAction *action)
{
	Field *field = definition_field(draft->definition, action->name);
	const char *name = new_column_name(action);
	Field old;

	if (field == NULL || !touch(draft, action->name) ||
		(!inspect_same_column(name, action->name) && !touch(draft, name)) ||
		(action->kind == SQL_CHANGE_COLUMN &&
		 (!column_keeps_values(field->source_type, &action->column, draft->is_strict) ||
		  loosens_key(draft->definition, action))))
		return false;
	old = *definition_field(draft->table->definition, action->name);
	field->name = pstrdup(name);
	if (action->kind == SQL_CHANGE_COLUMN)
		field->source_type = pstrdup(action->column.type);
	rename_everywhere(draft->definition, old.name, name);
	scope_map(source_scope, draft->definition);
	if (old.target_name == NULL || field->target_name == NULL)
		return old.target_name == field->target_name;
	if (old.mapping.kind != field->mapping.kind || old.has_own_type != field->has_own_type)
		return false;
	name = quote_identifier(field->target_name);
	if (strcmp(old.target_name, field->target_name) != 0)
	{
		if (!target_is_alterable(draft->table))
			target_require_renamed(draft->table, old.target_name, field->target_name);
		draft->actions = lappend(
			draft->actions, psprintf("RENAME %s TO %s", quote_identifier(old.target_name), name));
	}
	if (strcmp(old.target_type, field->target_type) != 0)
	{
		field->bound_type.oid = InvalidOid;
		draft->actions = lappend(draft->actions, psprintf("ALTER %s TYPE %s", name,
														  target_type_sql(target_type_of(field))));
	}
	return true;
}

static bool
add_key(Alteration *draft, const SqlAction *action)
{
	SqlKeyKind kind = action->key.kind;
	List *columns = key_part_names(action->key.parts, action->key.nparts);

	if (kind == SQL_PRIMARY_KEY || (kind == SQL_UNIQUE_KEY && draft->definition->key == NIL))
		return false;
	if (columns != NIL && (kind == SQL_PLAIN_KEY || kind == SQL_UNIQUE_KEY))
		add_index(draft, action->name, kind == SQL_UNIQUE_KEY, columns);
	return true;
}

/* Matching children needs their columns' collation, which a statement may have changed unsaid. */
static bool
add_reference(Alteration *draft, const SqlAction *action)
{
	Reference *reference = reference_from_action(action);
	ListCell *cell;

	foreach(cell, reference->columns)
	{
		const Field *field = definition_field(draft->definition, lfirst(cell));

		if (field == NULL || (field->mapping.kind == VALUE_TEXT && reference_has_action(reference)))
			return false;
	}
	draft->definition->references = lappend(draft->definition->references, reference);
	return reference->columns != NIL &&
		   list_length(reference->columns) == list_length(reference->parent_columns);
}

/* new_name is NULL to drop it. */
static bool
change_key(Alteration *draft, const char *name, const char *new_name)
{
	Definition *definition = draft->definition;
	ListCell *cell;

	if (definition->key_name != NULL && inspect_same_column(definition->key_name, name))
		return false;
	foreach(cell, definition->indexes)
	{
		KeyDefinition *index = lfirst(cell);

		if (inspect_same_column(index->name, name) && new_name != NULL)
			index->name = pstrdup(new_name);
		else if (inspect_same_column(index->name, name))
			definition->indexes = foreach_delete_current(definition->indexes, cell);
	}
	return true;
}

/* The server makes up and changes names, so one that is not found could be any. */
static bool
drop_reference(Alteration *draft, const char *name)
{
	Definition *definition = draft->definition;
	ListCell *cell;

	foreach(cell, definition->references)
		if (inspect_same_column(((Reference *) lfirst(cell))->name, name))
		{
			definition->references = foreach_delete_current(definition->references, cell);
			return true;
		}
	return definition->references == NIL;
}

static bool
take_action(Alteration *draft, const SqlAction *action)
{
	switch (action->kind)
	{
		case SQL_HARMLESS:
		case SQL_REPARTITION:
		case SQL_RENAME_TO:
			return true;
		case SQL_DEFAULT_CHARSET:
			return action->column.character_set == NULL ||
				   pg_strcasecmp(action->column.character_set, "binary") != 0;
		case SQL_SET_COLUMN_DEFAULT:
			return touch(draft, action->name);
		case SQL_ADD_COLUMN:
			return add_column(draft, &action->column);
		case SQL_DROP_COLUMN:
			return drop_column(draft, action->name);
		case SQL_RENAME_COLUMN:
		case SQL_CHANGE_COLUMN:
			return change_column(draft, action);
		case SQL_ADD_KEY:
			return add_key(draft, action);
		case SQL_DROP_KEY:
		case SQL_RENAME_KEY:
			return change_key(draft, action->name, action->new_name);
		case SQL_ADD_FOREIGN_KEY:
			return !action->conditional && add_reference(draft, action);
		case SQL_DROP_FOREIGN_KEY:
			return drop_reference(draft, action->name);
		case SQL_DROP_CONSTRAINT:
			return change_key(draft, action->name, NULL) && drop_reference(draft, action->name);
		default:
			return false;
	}
}

void
alter_rename_target_columns(SourceTable *table, const SqlStatement *statement)
{
	for (const SqlAction *action = statement->actions;
		 action < statement->actions + statement->nactions; action++)
	{
		Definition *renamed = new_column_name(action) ? definition_copy(table->definition) : NULL;
		Field *field = renamed != NULL ? definition_field(renamed, action->name) : NULL;
		const char *old = field != NULL ? field->target_name : NULL;

		if (old == NULL)
			continue;
		field->name = pstrdup(new_column_name(action));
		scope_map(source_scope, renamed);
		if (field->target_name != NULL)
			target_rename_column(table, old, field->target_name);
	}
}

bool
alter_directly(SourceTable *table, const BinlogQuery *query, const SqlStatement *statement)
{
	Alteration draft = {.table = table,
						.definition = definition_copy(table->definition),
						.is_strict = (query->sql_mode & STRICT_MODES) != 0};
	List *problems = NIL;
	ListCell *cell;

	if (statement->ignore || query->error_code != 0)
		return false;
	for (int i = 0; i < statement->nactions; i++)
		if (!take_action(&draft, &statement->actions[i]))
			return false;
	scope_map(source_scope, draft.definition);
	scope_check(source_scope, draft.definition, &problems);
	if (target_is_alterable(table))
	{
		fitness_require(table);
		existing_check_columns(source_scope, draft.definition, InvalidOid, &problems);
	}
	problems_raise(problems);
	foreach(cell, target_is_alterable(table) ? draft.actions : NIL)
		target_alter(table, lfirst(cell));
	registry_redefine(table, draft.definition);
	table->defined_at = pipeline_position()->lsn;
	target_settle(source_scope, table);
	destination_describe(table);
	stream_event("schema_changed", table->definition->name, "target_table",
				 definition_target(table->definition));
	return true;
}
