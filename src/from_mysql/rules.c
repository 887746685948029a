/*
 * rules.c
 *		MySQL's tables and columns, which are known by their names.
 *
 * The names that the worker has reported come first.  They need no connection, and a stream that is
 * behind may be at a table or column that MySQL no longer has.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "parser/parse_type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "core/attempt.h"
#include "core/problem.h"
#include "core/spelling.h"
#include "from_mysql/rules.h"
#include "from_mysql/tables/existing.h"
#include "from_mysql/tables/introspection.h"
#include "model/pattern.h"
#include "runtime/catalog.h"

#define ANSWER_TIMEOUT_MS 10000

typedef struct TableCheck
{
	const Scope *scope;
	const NamedTable *table;
	bool is_draft;
	List *problems;
} TableCheck;

static const char *
table_id(Oid number, const char *name)
{
	return name;
}

/* The name itself, or the only one that differs from it in letter case or by the database's. */
static char *
choose_name(List *names, const char *text, const char *database)
{
	const char *name = rules_unquote(text);
	char *similar = NULL;
	int count = 0;
	ListCell *cell;

	foreach(cell, names)
	{
		if (strcmp(lfirst(cell), name) == 0)
			return lfirst(cell);
		if (pg_strcasecmp(lfirst(cell), name) == 0 ||
			pg_strcasecmp(psprintf("%s.%s", database, (char *) lfirst(cell)), name) == 0)
		{
			similar = lfirst(cell);
			count++;
		}
	}
	return count == 1 ? similar : NULL;
}

static NamedTable
find_table(const StreamConfig *config, const char *text)
{
	const char *name = rules_unquote(text);

	if (rules_reported(config->name, name) == NULL)
	{
		const Scope *scope = scope_load(config);
		Connection *connection = connection_open(scope->url, 0, ANSWER_TIMEOUT_MS);
		const ResultSet *tables = connection_query(
			connection, "SHOW FULL TABLES WHERE Table_type NOT IN ('VIEW', 'SEQUENCE')");
		List *names = NIL;

		for (int row = 0; row < tables->nrows; row++)
			names = lappend(names, result_cell(tables, row, 0));
		connection_close(connection);
		name = choose_name(names, text, scope->database);
		if (name == NULL)
			rules_refuse_table(text, spelling_nearest(text, names));
	}
	return (NamedTable){.id = name, .name = name};
}

/* NULL if MySQL no longer has the table. */
static const Introspected *
introspect(const Scope *scope, const NamedTable *table)
{
	Connection *connection = connection_open(scope->url, 0, ANSWER_TIMEOUT_MS);
	const Introspected *found = introspect_table(scope, connection, table->name);

	connection_close(connection);
	return found;
}

static NamedColumn
find_column(const StreamConfig *config, const NamedTable *table, const char *text)
{
	const Introspected *found;
	const Field *field;
	List *names = NIL;
	ListCell *cell;

	if (catalog_row("SELECT FROM cdc_bridge.table_states JOIN cdc_bridge.column_states"
					" USING (stream, relid), jsonb_array_elements(columns) c"
					" WHERE stream = $1 AND table_id = $2 AND c->>'column_name' = $3",
					config->name, table->id, text) != NULL)
		return (NamedColumn){text, text};
	found = introspect(scope_load(config), table);
	if (found == NULL)
		rules_refuse_table(table->name, NULL);
	field = definition_field(found->definition, rules_unquote(text));
	if (field != NULL)
		return (NamedColumn){field->name, field->name};
	foreach(cell, found->definition->all_fields)
		names = lappend(names, ((Field *) lfirst(cell))->name);
	rules_refuse_column(table, text, names);
}

static bool
is_streamed(const StreamConfig *config, const NamedTable *table)
{
	return scope_includes(scope_load(config), table->name);
}

static void
check_target_name(const char *name)
{
	if (name[0] == '\0' || strlen(name) >= NAMEDATALEN)
		ereport(ERROR, errcode(ERRCODE_INVALID_NAME),
				errmsg("a name at the target must have 1 to %d bytes", NAMEDATALEN - 1));
}

/* The DDL runs under another search_path. */
static const char *
read_target_type(const char *text, const NamedTable *table, const NamedColumn *column)
{
	Oid type;
	int32 typmod;

	typenameTypeIdAndMod(NULL, compat_parse_type_name(text), &type, &typmod);
	if (get_typtype(type) == TYPTYPE_PSEUDO)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("no column can have the type %s", format_type_be(type)));
	return json_get_string(catalog_row("SELECT format_type($1::oid, $2::integer) AS name",
									   catalog_int(type), catalog_int(typmod)),
						   "name");
}

static void *
try_table(void *argument)
{
	TableCheck *check = argument;
	const Introspected *found = introspect(check->scope, check->table);
	JsonbContainer *reported = rules_reported(check->scope->config->name, check->table->id);
	const char *written = reported ? json_get_string(reported, "target_table") : NULL;

	if (found == NULL)
		return NULL;
	scope_check(check->scope, found->definition, &check->problems);
	if (check->problems == NIL && !check->is_draft &&
		scope_includes(check->scope, check->table->name))
		existing_check(check->scope, found->definition, catalog_find_table(written), true,
					   &check->problems);
	return NULL;
}

static List *
check_table(const StreamConfig *config, const StreamConfig *before, const NamedTable *table,
			bool is_draft)
{
	TableCheck check = {.scope = scope_load(config), .table = table, .is_draft = is_draft};

	(void) attempt(try_table, &check, table->name, &check.problems);
	return check.problems;
}

static bool
is_listed(const Pattern *pattern, List *patterns)
{
	ListCell *cell;

	foreach(cell, patterns)
		if (strcmp(pattern_text(lfirst(cell)), pattern_text(pattern)) == 0)
			return true;
	return false;
}

static bool
matches_any(const Scope *scope, Pattern *pattern, List *columns)
{
	List *patterns = list_make1(pattern);
	ListCell *cell;

	foreach(cell, columns)
		if (scope_matches(scope, patterns, json_get_string(lfirst(cell), "table_name"),
						  json_get_string(lfirst(cell), "column_name")))
			return true;
	return false;
}

/* By the columns that the stream has reported, which leave out those of the earlier patterns. */
static void
check_excluded_columns(const StreamConfig *config, const StreamConfig *before)
{
	const Scope *scope = scope_load(before);
	List *columns = catalog_query("SELECT table_name, c->>'column_name' AS column_name"
								  " FROM cdc_bridge.streamed_tables JOIN cdc_bridge.column_states"
								  " USING (stream, relid), jsonb_array_elements(columns) c"
								  " WHERE stream = $1",
								  before->name);
	List *patterns = config->options.exclude_columns;
	List *problems = NIL;
	ListCell *cell;

	foreach(cell, patterns)
		if (columns != NIL && !is_listed(lfirst(cell), before->options.exclude_columns) &&
			!matches_any(scope, lfirst(cell), columns))
			problem_warning(&problems, "options",
							"The view cdc_bridge.column_map lists the columns.",
							"exclude_columns pattern %s matches no streamed column",
							pattern_text(lfirst(cell)));
	problems_warn(problems);
}

const RuleMethods from_mysql_rules = {.folds_names = true,
									  .unstreamable = "The bridge's own tables cannot.",
									  .table_id = table_id,
									  .find_table = find_table,
									  .find_column = find_column,
									  .is_streamed = is_streamed,
									  .check_target_name = check_target_name,
									  .read_target_type = read_target_type,
									  .check_table = check_table,
									  .check_excluded_columns = check_excluded_columns};
