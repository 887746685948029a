/*
 * check.c
 *		Finds what would keep a stream from MySQL from working, and what it would take.
 */
#include "postgres.h"

#include "catalog/catalog.h"
#include "common/string.h"
#include "miscadmin.h"

#include "core/attempt.h"
#include "core/problem.h"
#include "from_mysql/from_mysql.h"
#include "from_mysql/source/replica.h"
#include "from_mysql/source/server.h"
#include "from_mysql/tables/existing.h"
#include "from_mysql/tables/introspection.h"
#include "from_mysql/tables/registry.h"
#include "from_mysql/tables/withholding.h"
#include "model/pattern.h"
#include "mysql/quote.h"

#define ANSWER_TIMEOUT_MS 10000
#define INTROSPECT_TIMEOUT_MS 120000
#define PLAN_TIMEOUT_MS 2000

typedef struct Check
{
	const Scope *scope;
	List *tables; /* of Introspected: all that the database has */
	List *ancestors; /* of Introspected: those outside the stream that have been looked at */
	MysqlUrl url; /* leads only to the server that was reached first */
	Connection *connection;
	ReplicaStatus replica;
	List *problems;
} Check;

static const Introspected *
find_table(const Check *check, List *tables, const Reference *reference)
{
	ListCell *cell;

	foreach(cell, tables)
	{
		const Definition *definition = ((const Introspected *) lfirst(cell))->definition;

		if (strcmp(definition->name, reference->parent) == 0 &&
			strcmp(definition->database ? definition->database : check->scope->database,
				   reference->parent_database) == 0)
			return lfirst(cell);
	}
	return NULL;
}

/* Looks at the parent and all above it.  NULL unless there is one, outside the stream. */
static const Introspected *
find_ancestor(Check *check, const Reference *reference)
{
	const Introspected *parent = find_table(check, check->tables, reference);
	Introspected *found;
	ListCell *cell;

	check_stack_depth();
	if (parent != NULL && introspection_includes(check->scope, parent))
		return NULL;
	if ((parent = find_table(check, check->ancestors, reference)) != NULL)
		return parent;
	if ((found = introspect_parent(check->scope, check->connection, reference)) == NULL)
		return NULL;

	/* Under the spelling by which it will be looked for again. */
	found->definition->name = reference->parent;
	found->definition->database = reference->parent_database;
	check->ancestors = lappend(check->ancestors, found);
	replica_check_table(&check->replica, reference->parent_database, reference->parent,
						&check->problems);
	foreach(cell, found->definition->references)
		if (reference_has_action(lfirst(cell)))
			find_ancestor(check, lfirst(cell));
	return found;
}

static void
check_reference(Check *check, const Definition *definition, const Reference *reference)
{
	const Introspected *parent = find_ancestor(check, reference);
	ListCell *cell;

	if (parent != NULL && definition_has_actions(parent->definition))
		problem_warning(
			&check->problems, definition->name,
			strcmp(reference->parent_database, check->scope->database) == 0
				? psprintf("Add table %s to the stream.", reference->parent)
				: psprintf("Move table %s into the stream's database.", reference->parent),
			"table %s is copied afresh whenever a cascade passes through its parent %s",
			definition->name, reference->parent);
	foreach(cell, reference->columns)
		if (definition_position(definition, lfirst(cell)) < 0)
			problem_warning(
				&check->problems, definition->name, "Take the column out of exclude_columns.",
				"table %s is copied afresh at each cascade, because its column %s is withheld",
				definition->name, (char *) lfirst(cell));
}

static void
check_table(Check *check, const Introspected *table)
{
	Connection *connection = check->connection;
	const Definition *definition = table->definition;
	const char *name = definition->name;
	ListCell *cell;

	introspection_check(check->scope, table, &check->problems);
	replica_check_table(&check->replica, check->scope->database, name, &check->problems);
	existing_check(check->scope, definition, InvalidOid, check->scope->config->options.copy,
				   &check->problems);
	if (definition->key == NIL)
		problem_warning(
			&check->problems, name, "Give it a primary key.",
			"table %s has no key: the stream waits for its whole copy, and each batch of updates "
			"or deletes reads all of it",
			name);
	if (!definition->transactional)
		problem_warning(
			&check->problems, name, psprintf("ALTER TABLE %s ENGINE = InnoDB;", quoted_name(name)),
			"table %s has no snapshots, so its copy locks it for a second at a time and needs the "
			"privilege LOCK TABLES",
			name);
	foreach(cell, definition->references)
		if (reference_has_action(lfirst(cell)))
			check_reference(check, definition, lfirst(cell));
	if (connection_try_query(connection, psprintf("SELECT * FROM %s LIMIT 0", quoted_name(name))) ==
		NULL)
		connection_raise(connection, connection_failure(connection),
						 psprintf("read table %s", name));
}

static void
check_patterns(Check *check)
{
	ListCell *pattern;
	ListCell *cell;

	foreach(pattern, check->scope->config->tables)
	{
		bool matches = pattern_has_wildcard(lfirst(pattern));

		foreach(cell, matches ? NIL : check->tables)
			matches |= scope_matches(check->scope, list_make1(lfirst(pattern)),
									 ((const Introspected *) lfirst(cell))->definition->name, NULL);
		if (!matches)
			problem_error(&check->problems, ERRCODE_UNDEFINED_TABLE, pattern_text(lfirst(pattern)),
						  "SHOW TABLES lists those that the account may see.",
						  "MySQL's database \"%s\" has no table %s", check->scope->database,
						  pattern_text(lfirst(pattern)));
	}
}

static void *
check_server(void *argument)
{
	Check *check = argument;
	Connection *connection = connection_open(&check->url, CONNECT_NO_DATABASE, ANSWER_TIMEOUT_MS);

	check->url.server = connection_identity(connection);
	binlog_check_server(connection, check->scope->config, &check->url, ANSWER_TIMEOUT_MS,
						&check->problems);
	connection_close(connection);
	return check;
}

static void *
check_tables(void *argument)
{
	Check *check = argument;
	Connection *connection = connection_open(&check->url, 0, INTROSPECT_TIMEOUT_MS);
	ListCell *cell;

	check->connection = connection;
	check->replica = replica_inspect(connection, check->scope->config);
	check->tables = introspect_tables(check->scope, connection);
	check_patterns(check);
	foreach(cell, check->tables)
		if (introspection_includes(check->scope, lfirst(cell)))
			check_table(check, lfirst(cell));
	connection_close(connection);
	return check;
}

List *
from_mysql_check(const StreamConfig *config)
{
	Check check = {.scope = scope_load(config)};
	const char *schema =
		config->options.target_schema ? config->options.target_schema : check.scope->database;

	if (config->publication != NULL)
		problem_error(&check.problems, ERRCODE_INVALID_PARAMETER_VALUE, "publication",
					  "Choose the tables with the arguments tables and exclude.",
					  "a stream from MySQL takes no publication");
	if (strlen(schema) >= NAMEDATALEN || IsReservedName(schema) ||
		strcmp(schema, "cdc_bridge") == 0 || strcmp(schema, "information_schema") == 0)
		problem_error(&check.problems, ERRCODE_INVALID_SCHEMA_NAME, "target_schema",
					  "Name another in the option target_schema.",
					  "\"%s\" cannot be the tables' schema here", schema);
	check.url = *check.scope->url;
	if (attempt(check_server, &check, "url", &check.problems) != NULL)
		attempt(check_tables, &check, "url", &check.problems);
	return check.problems;
}

static void *
introspect(void *scope)
{
	Connection *connection = connection_open(((Scope *) scope)->url, 0, PLAN_TIMEOUT_MS);
	List *tables = introspect_tables(scope, connection);

	connection_close(connection);
	return tables;
}

/* The views show no tables for a draft whose MySQL does not answer. */
List *
from_mysql_plan(const StreamConfig *config)
{
	Scope *scope = scope_load(config);
	List *problems = NIL;
	List *tables = attempt(introspect, scope, "url", &problems);
	List *reports = NIL;
	ListCell *cell;

	foreach(cell, tables)
	{
		const Definition *definition = ((const Introspected *) lfirst(cell))->definition;
		TableReport *report = palloc0(sizeof(TableReport));

		report->name = definition->name;
		report->target = definition_target(definition);
		registry_report_columns(report, definition);
		if (introspection_includes(scope, lfirst(cell)))
			reports = lappend(reports, report);
	}
	return reports;
}

void
from_mysql_note_withheld(const StreamConfig *config)
{
	Scope *scope = scope_load(config);
	List *problems = NIL;
	ListCell *cell;

	foreach(cell, (List *) attempt(introspect, scope, "url", &problems))
		binlog_note_draft(scope, ((const Introspected *) lfirst(cell))->definition);
}
