/*
 * withholding.c
 *		Gathers the facts by which MySQL's tables and columns are withheld.
 *
 * MySQL knows a table or column only by its name.  So each rename in the binlog passes the rules
 * and the notes of engine/withheld.c on to the new name.  A rename that the stream does not see, as
 * when resync passes over it, is caught by resemblance.
 */
#include "postgres.h"

#include "core/query.h"
#include "engine/stream.h"
#include "engine/withheld.h"
#include "from_mysql/source/source.h"
#include "from_mysql/tables/withholding.h"

static List *
column_names(const Definition *definition)
{
	List *names = NIL;
	ListCell *cell;

	foreach(cell, definition->all_fields)
		names = lappend(names, ((Field *) lfirst(cell))->name);
	return names;
}

/* Whether the target has had rows of the table.  A pending table may be waiting for a fresh copy.
 */
static bool
was_sent(const SourceTable *table)
{
	return table != NULL && table->base.stage != TABLE_OUTSIDE && OidIsValid(table->target);
}

const char *
binlog_noted_name(const SqlTable *table)
{
	return registry_is_database(table->database) ? table->name
												 : psprintf("%s.%s", table->database, table->name);
}

bool
binlog_has_notes(const SqlTable *table)
{
	const char *name = binlog_noted_name(table);

	return withheld_table(stream_config, name) != WITHHOLDING_NONE ||
		   withheld_column_names(stream_config, name) != NIL;
}

static void
judge_column(const Scope *scope, const char *table, const char *column, List *operands,
			 bool is_sent)
{
	ColumnFacts facts = {.table = table,
						 .column = column,
						 .operands = operands,
						 .matching = scope_column_pattern(scope, table, column),
						 .was_sent = is_sent,
						 .has_rule = scope_has_column_rule(scope, table, column)};
	const char *pattern;

	if (is_withheld(withheld_column(scope->config, scope_original(table), column, &pattern)))
		facts.inherited = pattern;
	(void) withheld_judge_column(scope->config, &facts, &pattern);
}

/* The copies that an online schema change makes are as their table is. */
static Withholding
state_of(const Scope *scope, const char *name)
{
	Withholding state = withheld_table(scope->config, name);

	if (state == WITHHOLDING_NONE && scope_original(name) != name)
		return state_of(scope, scope_original(name));
	return state == WITHHOLDING_NONE && scope_rule_excludes(scope, name) ? WITHHOLDING_EXCLUDED
																		 : state;
}

void
binlog_note_rules(const Scope *scope, const Definition *definition)
{
	const char *name = definition->name;
	ListCell *cell;

	if (definition->database != NULL)
		return;
	foreach(cell, definition->all_fields)
		if (scope_column_pattern(scope, name, ((Field *) lfirst(cell))->name) != NULL)
			judge_column(scope, name, ((Field *) lfirst(cell))->name, NIL, false);

	/* A pattern that keeps out an online schema change's table says nothing against its data. */
	if (scope_original(name) != name)
		return;
	if (scope_rule_excludes(scope, name))
		withheld_note_table(scope->config, name, name, state_of(scope, name), NULL);
	else if (scope_names(scope, name))
		withheld_note_table(scope->config, name, name, WITHHOLDING_NONE, NULL);
	if (withheld_table(scope->config, name) != WITHHOLDING_NONE)
		(void) withheld_note_layout(scope->config, name, column_names(definition));
}

void
binlog_note_draft(const Scope *scope, const Definition *definition)
{
	const char *pattern = NULL;
	ListCell *cell;

	binlog_note_rules(scope, definition);
	foreach(cell, column_names(definition))
		if (pattern == NULL)
			pattern = scope_column_pattern(scope, definition->name, lfirst(cell));

	/* So that a withheld column's new name can be told from its neighbours. */
	foreach(cell, pattern != NULL ? column_names(definition) : NIL)
		if (withheld_column(scope->config, definition->name, lfirst(cell), NULL) ==
			WITHHOLDING_NONE)
			withheld_note_column(scope->config, WITHHOLDING_SENT, definition->name, lfirst(cell),
								 pattern, NULL);
}

static void
suspect_column(const char *table, const char *column, const char *lost, const char *pattern)
{
	withheld_note_column(stream_config, WITHHOLDING_SUSPECTED, table, column, pattern,
						 psprintf("it may be the withheld column %s under another name", lost));
}

void
binlog_check_draft(List *definitions)
{
	ListCell *cell;
	ListCell *other;

	foreach(cell, withheld_matched(stream_config))
	{
		const ColumnFacts *noted = lfirst(cell);
		const Definition *now = NULL;

		foreach(other, definitions)
			if (now == NULL &&
				registry_same_name(((Definition *) lfirst(other))->name, noted->table))
				now = lfirst(other);
		if (now == NULL)
			withheld_end_first_start(stream_config);
		else if (noted->column != NULL && definition_field(now, noted->column) == NULL)
			foreach(other, column_names(now))
				if (withheld_column(stream_config, now->name, lfirst(other), NULL) ==
					WITHHOLDING_NONE)
					suspect_column(now->name, lfirst(other), noted->column, noted->matching);
	}
}

/* The table that an online schema change is rebuilding stands for that change's own table. */
static const SourceTable *
predecessor(const Definition *definition, const SourceTable *table)
{
	return was_sent(table) ? table : registry_by_name(scope_original(definition->name));
}

void
binlog_judge_columns(Definition *definition, const SourceTable *table)
{
	const SourceTable *before = predecessor(definition, table);
	ListCell *cell;

	foreach(cell, stream_config->options.exclude_columns != NIL ? definition->all_fields : NIL)
	{
		const char *name = ((Field *) lfirst(cell))->name;

		judge_column(source_scope, definition->name, name, ((Field *) lfirst(cell))->operands,
					 was_sent(before) && definition_position(before->definition, name) >= 0);
	}
	scope_map(source_scope, definition);
}

/* If more withheld columns have gone than have come, any new column may be one of them. */
static void
suspect_successors(const Definition *definition, const Definition *previous)
{
	const Field *lost = NULL;
	const char *pattern = NULL;
	List *new_names = NIL;
	int unexplained = 0;
	ListCell *cell;

	foreach(cell, previous->all_fields)
	{
		const Field *field = lfirst(cell);
		const char *root;

		if (definition_field(definition, field->name) != NULL ||
			!is_withheld(withheld_column(stream_config, previous->name, field->name, &root)))
			continue;
		lost = field;
		pattern = root;
		unexplained++;
	}
	foreach(cell, definition->all_fields)
	{
		const Field *field = lfirst(cell);
		Withholding state = withheld_column(stream_config, definition->name, field->name, NULL);

		if (definition_field(previous, field->name) != NULL)
			continue;
		if (state == WITHHOLDING_NONE)
			new_names = lappend(new_names, field->name);
		else if (state != WITHHOLDING_SENT)
			unexplained--;
	}
	foreach(cell, lost != NULL && unexplained > 0 ? new_names : NIL)
		suspect_column(definition->name, lfirst(cell), lost->name, pattern);
}

/* Such a table cannot be streamed, but the user has made no rule that should stop the stream. */
static const char *
suspect_key(const Definition *definition)
{
	ListCell *cell;

	foreach(cell, definition->nfields > 0 ? definition->key : column_names(definition))
		if (withheld_column(stream_config, definition->name, lfirst(cell), NULL) ==
			WITHHOLDING_SUSPECTED)
			return definition->nfields > 0
					   ? psprintf("its key column %s is withheld", (char *) lfirst(cell))
					   : "all its columns are withheld";
	return NULL;
}

/* A table that awaits its first copy has been judged when it joined. */
static bool
was_accepted(const SourceTable *table)
{
	return table != NULL && table->base.stage == TABLE_PENDING &&
		   withheld_table(stream_config, table->definition->name) == WITHHOLDING_NONE;
}

void
binlog_judge_table(Definition *definition, const SourceTable *table)
{
	const char *name = definition->name;
	List *columns = column_names(definition);
	const char *reason;

	binlog_note_rules(source_scope, definition);
	if (definition->database != NULL || !scope_selects(source_scope, name))
		return;
	if (table != NULL)
		suspect_successors(definition, table->definition);
	binlog_judge_columns(definition, table);
	if (was_sent(predecessor(definition, table)) || was_accepted(table) ||
		withheld_is_first_start(stream_config) || scope_names(source_scope, name) ||
		withheld_was_sent(stream_config, name, columns))
	{
		withheld_note_table(stream_config, name, name, WITHHOLDING_NONE, NULL);
		withheld_note_sent(stream_config, name, columns);
	}
	else if ((reason = withheld_suspicion(stream_config, columns)) != NULL ||
			 (reason = suspect_key(definition)) != NULL)
		withheld_note_table(stream_config, name, name, WITHHOLDING_SUSPECTED, reason);
}

/* Of char *.  Of the columns that LIKE brings, only those that are withheld in the model. */
static List *
columns_made_by(const SqlStatement *statement, const char *model)
{
	List *columns = model != NULL ? withheld_column_names(stream_config, model) : NIL;

	for (int i = 0; i < statement->ncolumns; i++)
		columns = lappend(columns, pstrdup(statement->columns[i]));
	for (int i = 0; i < statement->nactions; i++)
		if (statement->actions[i].kind == SQL_ADD_COLUMN)
			columns = lappend(columns, pstrdup(statement->actions[i].column.name));
	return columns;
}

void
binlog_judge_statement(const SqlStatement *statement)
{
	const char *name = statement->tables[0].name;
	const char *model = statement->like.name != NULL ? binlog_noted_name(&statement->like) : NULL;
	const SourceTable *before = registry_by_name(scope_original(name));
	const char *reason = NULL;
	bool is_selected;
	List *columns;
	ListCell *cell;

	if (!registry_is_database(statement->tables[0].database))
		return;
	is_selected = scope_selects(source_scope, name);
	columns = columns_made_by(statement, model);
	foreach(cell, is_selected && stream_config->options.exclude_columns != NIL ? columns : NIL)
		judge_column(source_scope, name, lfirst(cell), NIL,
					 was_sent(before) &&
						 definition_position(before->definition, lfirst(cell)) >= 0);
	if (statement->kind != SQL_CREATE_TABLE || was_sent(before) || scope_names(source_scope, name))
		return;
	if (model != NULL && is_withheld(state_of(source_scope, model)))
		reason = psprintf("it was created like the withheld table %s", model);
	else if (model == NULL && !withheld_was_sent(stream_config, name, columns))
		reason = withheld_suspicion(stream_config, columns);
	if (scope_rule_excludes(source_scope, name))
	{
		/* With IF NOT EXISTS it may be an old table. */
		if (!statement->conditional || withheld_table(stream_config, name) == WITHHOLDING_NONE)
			withheld_note_table(stream_config, name, name, WITHHOLDING_SUSPECTED, NULL);
	}
	else if (reason != NULL && is_selected)
		withheld_note_table(stream_config, name, name, WITHHOLDING_SUSPECTED, reason);
}

void
binlog_note_sent(const SourceTable *table)
{
	if (!was_sent(table) || !scope_includes(source_scope, table->definition->name))
		return;
	binlog_judge_columns(definition_copy(table->definition), table);
	withheld_note_sent(stream_config, table->definition->name, column_names(table->definition));
}

void
binlog_rules_follow_table(const SqlTable *old, const SqlTable *new, bool is_replaced)
{
	const SourceTable *table = registry_find(old->database, old->name);
	bool was_inside = registry_is_database(old->database);
	const char *from =
		table != NULL && was_inside ? table->definition->name : binlog_noted_name(old);
	const char *to = binlog_noted_name(new);
	Withholding state = state_of(source_scope, from);

	if (table != NULL)
		binlog_note_sent(table);
	withheld_copy_columns(stream_config, from, to);

	/* The tables of an online schema change go by the rules of the table that they are for. */
	if (registry_same_name(scope_original(from), to) ||
		registry_same_name(scope_original(to), from))
		return;
	withheld_note_table(stream_config, from, from, WITHHOLDING_NONE, NULL);
	withheld_note_table(stream_config, to, to, WITHHOLDING_NONE, NULL);
	if (is_withheld(state))
		withheld_note_table(stream_config, to, to, state, WITHHELD_RENAMED);
	if (!was_inside || !registry_is_database(new->database))
		return;
	if (was_sent(table) && scope_rule_excludes(source_scope, to))
		withheld_note_departure(stream_config, to, from, to, column_names(table->definition));
	catalog_query("SELECT cdc_bridge.rename_table_rules($1, $2, $3, $4::boolean)",
				  stream_config->name, from, to, catalog_int(is_replaced));
	scope_reload_rules(source_scope);
}

void
binlog_rules_follow_columns(const char *table, List *old, List *new)
{
	List *patterns = NIL;
	StringInfoData renames;
	ListCell *cell;

	initStringInfo(&renames);
	json_open(&renames, NULL, '{');
	foreach(cell, old)
	{
		const char *rule_name = scope_column_rule_name(source_scope, table, lfirst(cell));

		patterns = lappend(patterns,
						   unconstify(char *, scope_withholds(source_scope, table, lfirst(cell))));
		if (rule_name != NULL)
			json_put_string(&renames, rule_name, list_nth(new, foreach_current_index(cell)));
	}
	json_close(&renames, '}');
	foreach(cell, patterns)
	{
		ColumnFacts facts = {.table = table,
							 .column = list_nth(new, foreach_current_index(cell)),
							 .inherited = lfirst(cell)};
		const char *pattern;

		facts.was_sent = facts.inherited == NULL && was_sent(registry_by_name(table));
		if (facts.inherited != NULL || facts.was_sent)
			(void) withheld_judge_column(stream_config, &facts, &pattern);
	}
	catalog_query("SELECT cdc_bridge.rename_column_rules($1, $2, $3::jsonb)", stream_config->name,
				  table, renames.data);
	scope_reload_rules(source_scope);
}
