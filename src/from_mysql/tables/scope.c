/*
 * scope.c
 *		Applies a stream's patterns, rules and options to MySQL's names.
 *
 * Patterns fold to lower case, as PostgreSQL's names do.  MySQL's names do not, so each is tried as
 * it is and in lower case.
 */
#include "postgres.h"

#include "catalog/heap.h"
#include "common/string.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "core/problem.h"
#include "core/text.h"
#include "engine/withheld.h"
#include "from_mysql/tables/scope.h"
#include "model/pattern.h"
#include "mysql/quote.h"
#include "engine/rules.h"

#define OWN_PREFIX "_cdc_bridge"

/* The definition's rules, until a rename has moved some. */
typedef struct ScopeRules
{
	MemoryContext context;
	List *tables; /* of TableRule */
	List *columns; /* of ColumnRule */
} ScopeRules;

void
scope_reload_rules(const Scope *scope)
{
	ScopeRules *rules = scope->rules;
	MemoryContext caller = MemoryContextSwitchTo(rules->context);

	MemoryContextReset(rules->context);
	rules->tables = rules_load_tables(scope->config->name);
	rules->columns = rules_load_columns(scope->config->name);
	MemoryContextSwitchTo(caller);
}

Scope *
scope_load(const StreamConfig *config)
{
	Scope *scope = palloc(sizeof(Scope));

	scope->config = config;
	scope->url = url_parse(config->url);
	scope->database = string_from_utf8(scope->url->database);
	scope->rules = palloc(sizeof(ScopeRules));
	scope->rules->context =
		AllocSetContextCreate(CurrentMemoryContext, "cdc_bridge rules", ALLOCSET_SMALL_SIZES);
	scope->rules->tables = config->table_rules;
	scope->rules->columns = config->column_rules;
	return scope;
}

static const TableRule *
table_rule(const Scope *scope, const char *table)
{
	static const TableRule none;
	const TableRule *rule = config_find_table_rule(scope->rules->tables, table);

	return rule != NULL ? rule : &none;
}

static const ColumnRule *
column_rule(const Scope *scope, const char *table, const char *column)
{
	ListCell *cell;

	foreach(cell, scope->rules->columns)
	{
		const ColumnRule *rule = lfirst(cell);

		if (strcmp(rule->table_id, table) == 0 && inspect_same_column(rule->column_id, column))
			return rule;
	}
	return NULL;
}

bool
scope_matches(const Scope *scope, List *patterns, const char *table, const char *column)
{
	const char *databases[] = {scope->database, lower_text(scope->database)};
	const char *tables[] = {table, lower_text(table)};
	const char *columns[] = {column, column != NULL ? lower_text(column) : NULL};
	ListCell *cell;

	foreach(cell, patterns)
		for (int way = 0; way < 8; way++)
			if (pattern_matches(lfirst(cell), databases[way / 4], tables[way / 2 % 2],
								columns[way % 2]))
				return true;
	return false;
}

const char *
scope_original(const char *table)
{
	static const char *const suffixes[] = {"_gho", "_del", "_new", "_old"};
	const char *start = table + strspn(table, "_");

	for (size_t i = 0; start > table && i < lengthof(suffixes); i++)
		if (pg_str_endswith(start, suffixes[i]))
			return pnstrdup(start, strlen(start) - strlen(suffixes[i]));
	return table;
}

/* The change logs and checkpoints of gh-ost and Spirit, and the tables of LHM, Vitess and OSC. */
static bool
is_work_table(const char *table)
{
	static const char *const prefixes[] = {"lhmn_", "lhma_", "_vt_", "__osc_", "_spirit_", "#sql"};
	static const char *const suffixes[] = {"_ghc", "_ghk", "_chkpnt"};

	for (size_t i = 0; i < lengthof(prefixes); i++)
		if (starts_with(table, prefixes[i]))
			return true;
	for (size_t i = 0; table[0] == '_' && i < lengthof(suffixes); i++)
		if (pg_str_endswith(table, suffixes[i]))
			return true;
	return false;
}

bool
scope_names(const Scope *scope, const char *table)
{
	ListCell *cell;

	foreach(cell, scope->config->tables)
		if (!pattern_has_wildcard(lfirst(cell)) &&
			scope_matches(scope, list_make1(lfirst(cell)), table, NULL))
			return true;
	return table_rule(scope, table)->added;
}

bool
scope_rule_excludes(const Scope *scope, const char *table)
{
	return !table_rule(scope, table)->added &&
		   (table_rule(scope, table)->removed ||
			scope_matches(scope, scope->config->exclude, table, NULL));
}

/* What is kept back of a table is kept back of an online schema change's copies of it. */
static bool
is_on_record(const Scope *scope, const char *table, Withholding state)
{
	return withheld_table(scope->config, table) == state ||
		   withheld_table(scope->config, scope_original(table)) == state;
}

bool
scope_selects(const Scope *scope, const char *table)
{
	const StreamConfig *config = scope->config;

	if (starts_with(table, OWN_PREFIX) || strcmp(table, config->options.heartbeat_table) == 0)
		return false;
	if (table_rule(scope, table)->added)
		return true;
	if (scope_rule_excludes(scope, table) || scope_rule_excludes(scope, scope_original(table)))
		return false;
	return scope_names(scope, table) ||
		   (scope_matches(scope, config->tables, table, NULL) && !is_work_table(table) &&
			!is_on_record(scope, table, WITHHOLDING_EXCLUDED));
}

bool
scope_includes(const Scope *scope, const char *table)
{
	return scope_selects(scope, table) &&
		   (!is_on_record(scope, table, WITHHOLDING_SUSPECTED) || scope_names(scope, table));
}

const char *
scope_column_pattern(const Scope *scope, const char *table, const char *column)
{
	ListCell *cell;

	foreach(cell, scope->config->options.exclude_columns)
	{
		List *pattern = list_make1(lfirst(cell));

		if (scope_matches(scope, pattern, table, column) ||
			scope_matches(scope, pattern, scope_original(table), column))
			return pattern_text(lfirst(cell));
	}
	return NULL;
}

const char *
scope_withholds(const Scope *scope, const char *table, const char *column)
{
	const char *pattern = scope_column_pattern(scope, table, column);

	if (pattern != NULL || scope->config->options.exclude_columns == NIL)
		return pattern;
	return is_withheld(withheld_column(scope->config, table, column, &pattern)) ? pattern : NULL;
}

int64
scope_resync_count(const Scope *scope, const char *table)
{
	return table_rule(scope, table)->resync;
}

static const ColumnRule *
rule_for(const Scope *scope, const char *table, const char *column)
{
	const ColumnRule *rule = column_rule(scope, table, column);

	return rule != NULL ? rule : column_rule(scope, scope_original(table), column);
}

bool
scope_has_column_rule(const Scope *scope, const char *table, const char *column)
{
	return rule_for(scope, table, column) != NULL;
}

const char *
scope_column_rule_name(const Scope *scope, const char *table, const char *column)
{
	const ColumnRule *rule = column_rule(scope, table, column);

	return rule != NULL ? rule->column_id : NULL;
}

static void
map_field(const Scope *scope, const Definition *definition, Field *field)
{
	const StreamOptions *options = &scope->config->options;
	const ColumnRule *rule = rule_for(scope, definition->name, field->name);
	char *name = rule != NULL ? rule->target_name : NULL;
	const char *type = rule != NULL ? rule->target_type : NULL;
	UnfitPolicy unfit = rule != NULL ? rule->unfit_values : UNFIT_INHERIT;

	field->mapping =
		type_mapping(field->source_type, definition->mariadb,
					 type ? strcmp(type, "boolean") == 0 : options->tinyint1_as_boolean);
	field->target_name = name ? name : field->name;
	field->target_type = type ? type : field->mapping.target_type;
	field->has_own_type = type != NULL;
	field->unfit = unfit != UNFIT_INHERIT ? unfit : options->unfit_values;
	if (scope_withholds(scope, definition->name, field->name) != NULL)
		field->target_name = NULL;

	/* Two keys could become one. */
	if (names_position(definition->key, field->name) >= 0)
		field->unfit = UNFIT_STOP;
}

void
scope_map(const Scope *scope, Definition *definition)
{
	char *schema = scope->config->options.target_schema;
	char *target = table_rule(scope, definition->name)->target;
	ListCell *cell;

	definition->target_schema = schema ? schema : scope->database;
	definition->target_name = target ? target : definition->name;
	foreach(cell, definition->all_fields)
		map_field(scope, definition, lfirst(cell));
	definition_derive(definition);
}

char *
scope_call(const Scope *scope, const char *function, const char *table, const char *more)
{
	return psprintf("SELECT cdc_bridge.%s(%s, %s%s);", function,
					quote_literal_cstr(scope->config->name), quote_literal_cstr(table), more);
}

static void
check_field(const Scope *scope, const Definition *definition, int position, List **problems)
{
	const Field *field = definition->fields[position];
	const char *object = psprintf("%s.%s", definition->name, field->name);
	const char *rename = scope_call(
		scope, "set_column", definition->name,
		psprintf(", %s, target_name => 'another_name'", quote_literal_cstr(field->name)));

	if (strlen(field->target_name) >= NAMEDATALEN)
		problem_error(problems, ERRCODE_NAME_TOO_LONG, object, rename,
					  "PostgreSQL would cut the name of column %s to %d bytes", object,
					  NAMEDATALEN - 1);
	if (SystemAttributeByName(field->target_name) != NULL)
		problem_error(problems, ERRCODE_DUPLICATE_COLUMN, object, rename,
					  "column %s has the name of one of PostgreSQL's system columns", object);
	for (int i = 0; i < position; i++)
		if (strcmp(definition->fields[i]->target_name, field->target_name) == 0)
			problem_error(problems, ERRCODE_DUPLICATE_COLUMN, object, rename,
						  "column %s would have the same name as column %s", object,
						  definition->fields[i]->name);
	if (field->mapping.kind == VALUE_UNKNOWN)
		problem_error(problems, ERRCODE_FEATURE_NOT_SUPPORTED, object,
					  "Leave it out with the option exclude_columns.",
					  "column %s has the unknown type %s", object, field->source_type);
}

void
scope_check(const Scope *scope, const Definition *definition, List **problems)
{
	const char *name = definition->name;

	if (strlen(definition->target_name) >= NAMEDATALEN)
		problem_error(problems, ERRCODE_NAME_TOO_LONG, name,
					  scope_call(scope, "add_table", name, ", target => 'a_shorter_name'"),
					  "PostgreSQL would cut the name of table %s to %d bytes", name,
					  NAMEDATALEN - 1);
	if (definition->nfields == 0 || definition->nkeys < list_length(definition->key))
		problem_error(problems, ERRCODE_INVALID_PARAMETER_VALUE, name,
					  "Change the option exclude_columns, or exclude the table.",
					  "exclude_columns leaves nothing that tells the rows of table %s apart", name);
	for (int i = 0; i < definition->nfields; i++)
		check_field(scope, definition, i, problems);
}
