/*
 * introspection.c
 *		Turns what information_schema says into definitions.
 *
 * MariaDB shows the actions of foreign keys only to an account that may write, and both servers are
 * slow to list them.  SHOW CREATE TABLE has neither fault.
 */
#include "postgres.h"

#include "core/origin_filter.h"
#include "core/problem.h"
#include "core/text.h"
#include "from_mysql/source/server.h"
#include "from_mysql/tables/introspection.h"
#include "mysql/binlog/clauses.h"
#include "mysql/errors.h"
#include "mysql/quote.h"
#include "mysql/show_create.h"

#define ERROR_NO_SUCH_DATABASE 1049

#define STATEMENT_START "CREATE TABLE `"

List *
key_part_names(const SqlKeyPart *parts, int count)
{
	List *names = NIL;

	for (int i = 0; i < count; i++)
	{
		if (parts[i].column == NULL || parts[i].prefix != 0)
			return NIL;
		names = lappend(names, pstrdup(parts[i].column));
	}
	return names;
}

static ReferenceAction
reference_action(SqlReaction reaction)
{
	return reaction == SQL_CASCADE    ? ACTION_CASCADE
		   : reaction == SQL_SET_NULL ? ACTION_SET_NULL
									  : ACTION_NONE;
}

Reference *
reference_from_action(const SqlAction *action)
{
	Reference *reference = palloc(sizeof(Reference));

	*reference = (Reference){.name = pstrdup(action->name != NULL ? action->name : ""),
							 .parent_database = pstrdup(action->table.database),
							 .parent = pstrdup(action->table.name),
							 .columns = key_part_names(action->key.parts, action->key.nparts),
							 .parent_columns =
								 key_part_names(action->key.referenced, action->key.nreferenced),
							 .on_delete = reference_action(action->key.on_delete),
							 .on_update = reference_action(action->key.on_update)};
	return reference;
}

/* Takes what follows CONSTRAINT, if that is a foreign key. */
static void
take_reference(Lexer *lexer, Definition *definition, const char *database)
{
	SqlAction action = {.name = lex_name(lexer)};

	if (!lex_accept(lexer, "FOREIGN KEY"))
		return;
	sql_take_foreign_key(lexer, &action, database);
	definition->references = lappend(definition->references, reference_from_action(&action));
}

/* Takes a column or an index, and notes the columns that it is generated from. */
static void
take_operands(Lexer *lexer, Definition *definition)
{
	Field *field =
		lexer->token.kind == TOKEN_NAME ? definition_field(definition, lex_name(lexer)) : NULL;
	List *names = NIL;

	while (!lex_at_item_end(lexer) && !lex_accept(lexer, "GENERATED ALWAYS AS"))
		lex_skip(lexer);
	for (Lexer rest = lex_string(lex_rest_of_item(lexer), true, palloc);
		 rest.token.kind != TOKEN_END;)
		if (rest.token.kind == TOKEN_NAME)
			names = lappend(names, pstrdup(lex_name(&rest)));
		else
			lex_advance(&rest);
	definition->operands = list_concat(definition->operands, names);
	if (field != NULL)
		field->operands = names;
}

/* Here and below, database is NULL for the stream's own. */
static const char *
in_utf8(const Scope *scope, const char *database)
{
	return database != NULL ? string_to_utf8(database) : scope->url->database;
}

/* A table that has just been dropped has no statement, and the binlog will say so. */
static void
read_statement(const Scope *scope, Connection *connection, Definition *definition)
{
	const char *database = definition->database;
	const char *statement =
		show_create_table(connection, in_utf8(scope, database), definition->name);
	Lexer lexer = show_create_first_item(statement);

	/* A proxy may have dropped the session's settings, and no operand would be found. */
	if (*statement != '\0' && !starts_with(statement, STATEMENT_START))
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("MySQL shows the definition of table %s without backticks", definition->name),
			errhint("Let the session keep its own sql_quote_show_create and sql_mode."));
	do
	{
		if (lex_accept(&lexer, "CONSTRAINT"))
			take_reference(&lexer, definition, database != NULL ? database : scope->database);
		else
			take_operands(&lexer, definition);
	} while (show_create_next_item(&lexer));
	if (*statement != '\0' && (lexer.confused || !lex_sees(&lexer, ")")))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("could not find the foreign keys in the definition of table %s",
					   definition->name),
				errhint("Exclude it."));
}

static bool
tells_rows_apart(const TargetTable *table, const TargetIndex *index)
{
	ListCell *cell;

	if (strcmp(index->name, "PRIMARY") == 0)
		return true;
	if (!index->unique || !index->whole_columns)
		return false;
	foreach(cell, index->columns)
	{
		const TargetColumn *column = target_column(table, lfirst(cell));

		if (column == NULL || column->nullable)
			return false;
	}
	return true;
}

static void
read_indexes(Definition *definition, const TargetTable *table)
{
	const TargetIndex *key = NULL;
	ListCell *cell;

	foreach(cell, table->indexes)
	{
		const TargetIndex *index = lfirst(cell);

		if (tells_rows_apart(table, index) && (key == NULL || strcmp(index->name, "PRIMARY") == 0))
			key = index;
	}
	definition->key_name = key ? key->name : NULL;
	definition->key_has_prefix = key != NULL && !key->whole_columns;
	definition->key = key ? key->columns : NIL;
	foreach(cell, table->indexes)
	{
		const TargetIndex *index = lfirst(cell);
		KeyDefinition *plain = palloc(sizeof(KeyDefinition));

		*plain = (KeyDefinition){index->name, index->unique, index->columns};
		if (index != key && index->whole_columns && index->is_plain)
			definition->indexes = lappend(definition->indexes, plain);
	}
}

/* Even in ASCII, Turkish tells I from i, and Latin takes I for J and U for V. */
static bool
has_own_alphabet(const char *collation)
{
	return collation != NULL && (strstr(collation, "_turkish_") || strstr(collation, "_tr_") ||
								 strstr(collation, "_roman_") || strstr(collation, "_la_"));
}

static Introspected *
describe(const Scope *scope, Connection *connection, char *database, const TargetTable *table)
{
	Introspected *introspected;
	Definition *definition;
	bool has_generated = false;
	ListCell *cell;

	if (table == NULL || table->engine == NULL || table->is_sequence || table->columns == NIL)
		return NULL;
	definition = palloc0(sizeof(Definition));
	definition->database = database;
	definition->name = table->name;
	definition->mariadb = connection_server(connection)->mariadb;
	definition->transactional = table->transactional;
	foreach(cell, table->columns)
	{
		const TargetColumn *column = lfirst(cell);
		Field *field = palloc(sizeof(Field));

		*field = (Field){.name = column->name,
						 .source_type = column->type,
						 .collation = column->collation,
						 .needs_collation = has_own_alphabet(column->collation)};
		definition->all_fields = lappend(definition->all_fields, field);
		has_generated |= column->generated;
	}
	read_indexes(definition, table);
	if (table->has_foreign_keys || has_generated)
		read_statement(scope, connection, definition);
	scope_map(scope, definition);

	introspected = palloc(sizeof(Introspected));
	*introspected = (Introspected){definition, table};
	return introspected;
}

List *
introspect_tables(const Scope *scope, Connection *connection)
{
	List *inspected = inspect_tables(connection, scope->url->database);
	List *tables = NIL;
	ListCell *cell;

	foreach(cell, inspected)
	{
		Introspected *table = describe(scope, connection, NULL, lfirst(cell));

		if (table != NULL)
			tables = lappend(tables, table);
	}
	return tables;
}

Introspected *
introspect_table(const Scope *scope, Connection *connection, const char *name)
{
	return describe(scope, connection, NULL, inspect_table(connection, scope->url->database, name));
}

/*
 * MySQL sends DDL to replicas before it commits it, and information_schema takes no lock.  Opening
 * the table waits for that commit, and fails harmlessly if there is no such table.
 */
static const Failure *
open_table(Connection *connection, const char *quoted)
{
	connection_try_query(connection, psprintf("SELECT * FROM %s LIMIT 0", quoted));
	return connection_failure(connection);
}

Introspected *
introspect_after_ddl(const Scope *scope, Connection *connection, const char *name)
{
	open_table(connection, inspect_quoted_table(scope->url->database, name));
	return introspect_table(scope, connection, name);
}

bool
introspection_confirms_absence(const Scope *scope, Connection *connection, const char *name)
{
	const Failure *failure =
		open_table(connection, inspect_quoted_table(scope->url->database, name));

	if (failure != NULL && failure->code != ERROR_NO_SUCH_TABLE &&
		failure->code != ERROR_NO_SUCH_DATABASE)
		connection_raise(connection, failure, psprintf("read table %s", name));
	return introspect_table(scope, connection, name) == NULL;
}

/* information_schema would just not show it. */
static void
require_readable(Connection *connection, const char *database, const char *name)
{
	const char *quoted = inspect_quoted_table(database, name);
	const Failure *failure = open_table(connection, quoted);

	quoted = string_from_utf8(quoted);
	if (failure == NULL || failure->code == ERROR_NO_SUCH_TABLE ||
		failure->code == ERROR_NO_SUCH_DATABASE)
		return;
	if (connection_explain(connection, failure).sqlstate != ERRCODE_INSUFFICIENT_PRIVILEGE)
		connection_raise(connection, failure, psprintf("read table %s", quoted));
	ereport(
		ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
		errmsg("the MySQL account may not read table %s, from which cascades can reach the stream",
			   quoted),
		errhint("Run on MySQL: GRANT SELECT ON %s TO %s;", quoted,
				explain_account(connection_server(connection))));
}

Introspected *
introspect_parent(const Scope *scope, Connection *connection, const Reference *reference)
{
	const ServerInfo *server = connection_server(connection);
	char *database = reference->parent_database;
	const char *utf8;

	if (strcmp(inspect_table_key(server, database), inspect_table_key(server, scope->database)) ==
		0)
		database = NULL;
	else if (!binlog_has_database(connection, database))
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg(
				"MySQL keeps database \"%s\" out of its binlog, but cascades from there can reach the stream",
				database),
			errhint(FILTER_HINT));
	utf8 = in_utf8(scope, database);
	require_readable(connection, utf8, reference->parent);
	return describe(scope, connection, database,
					inspect_table(connection, utf8, reference->parent));
}

/* Copying back what a stream of this database has made would make ever more tables. */
bool
introspection_includes(const Scope *scope, const Introspected *table)
{
	const char *comment = table->inspected->comment;
	size_t prefix = strlen(ORIGIN_COMMENT_PREFIX);

	return table->definition->database == NULL && scope_includes(scope, table->definition->name) &&
		   !(starts_with(comment, ORIGIN_COMMENT_PREFIX) && scope->config->options.copy &&
			 origin_is_own_stream(pnstrdup(comment + prefix, strcspn(comment + prefix, ":"))));
}

/* These show rows that are kept elsewhere, or nowhere. */
static bool
binlog_tells_its_rows(const char *engine)
{
	static const char *const others[] = {"BLACKHOLE", "MRG_MYISAM", "FEDERATED", "CONNECT",
										 "SPIDER",    "SPHINX",     "OQGRAPH"};

	for (size_t i = 0; i < lengthof(others); i++)
		if (pg_strcasecmp(engine, others[i]) == 0)
			return false;
	return true;
}

void
introspection_check(const Scope *scope, const Introspected *table, List **problems)
{
	const char *name = table->definition->name;

	scope_check(scope, table->definition, problems);
	if (!binlog_tells_its_rows(table->inspected->engine))
		problem_error(problems, ERRCODE_FEATURE_NOT_SUPPORTED, name, "Exclude it.",
					  "table %s has engine %s, so the binlog does not tell what rows it has", name,
					  table->inspected->engine);
	if (table->inspected->is_versioned)
		problem_error(problems, ERRCODE_FEATURE_NOT_SUPPORTED, name, "Exclude it.",
					  "table %s is system-versioned, so the binlog holds its history too", name);
}
