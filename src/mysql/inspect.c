/*
 * inspect.c
 *		Reads tables' definitions from information_schema.
 *
 * Each query reads one view, with plain equalities on the database and the table, which is all that
 * MariaDB can turn into a lookup.  The answers are joined here: in the server that is slow, and its
 * comparisons ignore the case of names.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "common/string.h"
#include "mb/pg_wchar.h"
#include "utils/formatting.h"
#include "utils/hsearch.h"

#include "core/origin_filter.h"
#include "core/text.h"
#include "mysql/binlog/lexer.h"
#include "mysql/inspect.h"
#include "mysql/quote.h"

#define MAX_NAME_BYTES (64 * MAX_MULTIBYTE_CHAR_LEN)

#define ER_WARN_I_S_SKIPPED_TABLE "1684"
#define PROBES_PER_QUERY 25
#define SKIP_RETRIES 500
#define SKIP_PAUSE_US 10000

typedef struct InspectedEntry
{
	char name[MAX_NAME_BYTES + 1];
	TargetTable *table;
} InspectedEntry;

typedef struct Inspection
{
	Connection *connection;
	const ServerInfo *server;
	char *database; /* as a literal */
	char *names; /* "= literal" or "IN (literals)"; NULL for all */
	HTAB *by_name;
	List *tables;
	bool outgoing_only; /* of the foreign keys */
} Inspection;

/* Takes a row whose first cell names this table. */
typedef void (*RowReader)(TargetTable *table, char **cells);

static char *
folded(const char *name)
{
	return str_tolower(name, strlen(name),
					   pg_is_ascii(name) ? C_COLLATION_OID : DEFAULT_COLLATION_OID);
}

const char *
inspect_table_key(const ServerInfo *server, const char *name)
{
	return server->folds_table_names ? folded(name) : name;
}

static TargetTable *
find_table(const Inspection *inspection, const char *name)
{
	const InspectedEntry *entry = hash_search(
		inspection->by_name, inspect_table_key(inspection->server, name), HASH_FIND, NULL);

	return entry ? entry->table : NULL;
}

static bool
table_was_skipped(Connection *connection)
{
	const ResultSet *warnings = connection_query(connection, "SHOW WARNINGS");

	for (int row = 0; row < warnings->nrows; row++)
		if (strcmp(result_cell(warnings, row, 1), ER_WARN_I_S_SKIPPED_TABLE) == 0)
			return true;
	return false;
}

/*
 * For a session that holds any lock, even a named one, MariaDB does not wait for a table whose
 * ALTER is just beginning or ending.  It leaves the table out, with a warning.
 */
static ResultSet *
query_view(Connection *connection, const char *sql)
{
	for (int tries = 0;; tries++)
	{
		ResultSet *result = connection_query(connection, sql);

		if (!connection_server(connection)->mariadb || !table_was_skipped(connection))
			return result;
		if (tries == SKIP_RETRIES)
			ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
					errmsg("could not read a target table's definition while it is being altered"));
		pg_usleep(SKIP_PAUSE_US);
	}
}

/* from is a SELECT of one view, whose columns for the database and the table are named next. */
static ResultSet *
select_rows(const Inspection *inspection, const char *from, const char *database_column,
			const char *table_column, const char *rest)
{
	char *table = inspection->names ? psprintf(" AND %s %s", table_column, inspection->names) : "";

	return query_view(inspection->connection,
					  psprintf("%s WHERE %s = %s%s %s", from, database_column, inspection->database,
							   table, rest));
}

static void
read_rows(const Inspection *inspection, const ResultSet *result, RowReader read)
{
	for (int row = 0; row < result->nrows; row++)
	{
		char **cells = &result->cells[(size_t) row * result->ncolumns];
		TargetTable *table = find_table(inspection, cells[0]);

		if (table != NULL)
			read(table, cells);
	}
}

static void
read_tables(Inspection *inspection)
{
	const ResultSet *result =
		select_rows(inspection,
					"SELECT TABLE_NAME, ENGINE, TABLE_COMMENT, TABLE_TYPE = 'SEQUENCE', "
					"TABLE_TYPE = 'SYSTEM VERSIONED', TABLE_ROWS, CREATE_TIME, "
					"CREATE_TIME >= NOW() - INTERVAL 1 SECOND "
					"FROM information_schema.TABLES",
					"TABLE_SCHEMA", "TABLE_NAME", "");
	const ResultSet *engines;

	if (result->nrows == 0)
		return;
	engines = connection_query(
		inspection->connection,
		"SELECT ENGINE FROM information_schema.ENGINES WHERE TRANSACTIONS = 'YES'");
	for (int row = 0; row < result->nrows; row++)
	{
		TargetTable *table = palloc0(sizeof(TargetTable));
		InspectedEntry *entry;

		table->name = result_cell(result, row, 0);
		table->engine = result_cell(result, row, 1);
		table->transactional = result_lists(engines, table->engine);
		table->is_sequence = same_text(result_cell(result, row, 3), "1");
		table->is_versioned = same_text(result_cell(result, row, 4), "1");
		table->rows =
			result_cell(result, row, 5) ? strtoi64(result_cell(result, row, 5), NULL, 10) : 0;
		table->created = result_cell(result, row, 6) ? result_cell(result, row, 6) : "";
		table->comment = result_cell(result, row, 2) ? result_cell(result, row, 2) : "";
		table->is_new = same_text(result_cell(result, row, 7), "1");
		if (strncmp(table->comment, ORIGIN_COMMENT_PREFIX, strlen(ORIGIN_COMMENT_PREFIX)) == 0)
		{
			table->remark = table->comment;
			strsep(&table->remark, " ");
		}
		entry = hash_search(inspection->by_name, inspect_table_key(inspection->server, table->name),
							HASH_ENTER, NULL);
		entry->table = table;
		inspection->tables = lappend(inspection->tables, table);
	}
}

static void
read_column(TargetTable *table, char **cells)
{
	TargetColumn *column = palloc0(sizeof(TargetColumn));
	const char *extra = cells[6] ? cells[6] : "";

	column->name = cells[1];
	column->type = cells[2];

	/* MariaDB notes compression and old storage formats in a comment. */
	if (pg_str_endswith(column->type, "*/") && strstr(column->type, " /*") != NULL)
		*strstr(column->type, " /*") = '\0';
	column->collation = cells[3];
	column->nullable = same_text(cells[4], "1");
	column->auto_increment = strstr(extra, "auto_increment") != NULL;
	column->has_default = same_text(cells[5], "1") || column->auto_increment;
	column->generated = strstr(extra, "VIRTUAL GENERATED") || strstr(extra, "STORED GENERATED");
	table->has_column_attributes |=
		column->has_default || *extra != '\0' || same_text(cells[7], "1");
	table->columns = lappend(table->columns, column);
}

static void
read_index_part(TargetTable *table, char **cells)
{
	TargetIndex *index = table->indexes != NIL ? llast(table->indexes) : NULL;

	if (index == NULL || strcmp(index->name, cells[1]) != 0)
	{
		index = palloc0(sizeof(TargetIndex));
		index->name = cells[1];
		index->unique = same_text(cells[2], "1");
		index->whole_columns = true;
		index->is_plain = same_text(cells[5], "1");
		table->indexes = lappend(table->indexes, index);
	}
	if (cells[3] != NULL)
		index->columns = lappend(index->columns, cells[3]);
	index->whole_columns &= cells[3] != NULL && cells[4] == NULL;
}

static void
read_trigger(TargetTable *table, char **cells)
{
	table->has_triggers = true;
}

/* MariaDB's JSON is a LONGTEXT whose check is json_valid(`name`). */
static void
read_check(TargetTable *table, char **cells)
{
	Lexer lexer = lex_string(cells[1] ? cells[1] : "", true, palloc);
	TargetColumn *column;

	if (!lex_accept(&lexer, "JSON_VALID (") || lexer.token.kind != TOKEN_NAME)
	{
		table->has_column_attributes = true;
		return;
	}
	column = unconstify(TargetColumn *, target_column(table, lex_name(&lexer)));
	if (column != NULL && strcmp(column->type, "longtext") == 0)
		column->type = pstrdup("json");
}

static void
relate(TargetTable *table, char *other)
{
	ListCell *cell;

	if (table == NULL)
		return;
	foreach(cell, table->related_tables)
		if (strcmp(lfirst(cell), other) == 0)
			return;
	table->related_tables = lappend(table->related_tables, other);
}

/* A table of another database is named with its database. */
static void
read_foreign_keys(const Inspection *inspection)
{
	const ResultSet *result = query_view(
		inspection->connection,
		psprintf("SELECT TABLE_NAME, REFERENCED_TABLE_NAME, NULLIF(REFERENCED_TABLE_SCHEMA, "
				 "TABLE_SCHEMA) FROM information_schema.KEY_COLUMN_USAGE "
				 "WHERE TABLE_SCHEMA = %s AND REFERENCED_TABLE_NAME IS NOT NULL%s%s",
				 inspection->database, inspection->outgoing_only ? " AND TABLE_NAME " : "",
				 inspection->outgoing_only ? inspection->names : ""));

	for (int row = 0; row < result->nrows; row++)
	{
		char *child = result_cell(result, row, 0);
		char *parent = result_cell(result, row, 1);
		const char *elsewhere = result_cell(result, row, 2);

		if (find_table(inspection, child) != NULL)
			find_table(inspection, child)->has_foreign_keys = true;
		relate(find_table(inspection, child),
			   elsewhere ? psprintf("%s.%s", elsewhere, parent) : parent);
		if (elsewhere == NULL)
			relate(find_table(inspection, parent), child);
	}
}

static void
read_details(const Inspection *inspection)
{
	read_rows(inspection,
			  select_rows(inspection,
						  psprintf("SELECT TABLE_NAME, COLUMN_NAME, COLUMN_TYPE, COLLATION_NAME, "
								   "IS_NULLABLE = 'YES', COLUMN_DEFAULT %s, EXTRA, "
								   "COLUMN_COMMENT <> '' FROM information_schema.COLUMNS",
								   inspection->server->mariadb ? "<> 'NULL'" : "IS NOT NULL"),
						  "TABLE_SCHEMA", "TABLE_NAME", "ORDER BY ORDINAL_POSITION"),
			  read_column);
	read_rows(inspection,
			  select_rows(inspection,
						  "SELECT TABLE_NAME, INDEX_NAME, NON_UNIQUE = 0, COLUMN_NAME, SUB_PART, "
						  "INDEX_TYPE IN ('BTREE', 'HASH') "
						  "FROM information_schema.STATISTICS",
						  "TABLE_SCHEMA", "TABLE_NAME",
						  "ORDER BY CAST(INDEX_NAME AS BINARY), SEQ_IN_INDEX"),
			  read_index_part);
	read_rows(inspection,
			  select_rows(inspection, "SELECT EVENT_OBJECT_TABLE FROM information_schema.TRIGGERS",
						  "EVENT_OBJECT_SCHEMA", "EVENT_OBJECT_TABLE", ""),
			  read_trigger);
	if (inspection->server->mariadb)
		read_rows(
			inspection,
			select_rows(inspection,
						"SELECT TABLE_NAME, CHECK_CLAUSE FROM information_schema.CHECK_CONSTRAINTS",
						"CONSTRAINT_SCHEMA", "TABLE_NAME", ""),
			read_check);
	read_foreign_keys(inspection);
}

static char *
name_condition(List *names)
{
	StringInfoData sql;
	ListCell *cell;

	if (list_length(names) == 1)
		return psprintf("= %s", quoted_string(linitial(names)));
	initStringInfo(&sql);
	foreach(cell, names)
	{
		appendStringInfoString(&sql, sql.len > 0 ? "," : "IN (");
		append_string(&sql, lfirst(cell));
	}
	appendStringInfoChar(&sql, ')');
	return sql.data;
}

/* Returns all tables if names is NIL; otherwise a table or NULL for each name. */
static List *
inspect(Connection *connection, const char *database, List *names, bool outgoing_only)
{
	HASHCTL control = {.keysize = MAX_NAME_BYTES + 1,
					   .entrysize = sizeof(InspectedEntry),
					   .hcxt = CurrentMemoryContext};
	Inspection inspection = {.connection = connection,
							 .server = connection_server(connection),
							 .outgoing_only = outgoing_only};
	StringInfoData literal;
	List *named = NIL;
	ListCell *cell;

	initStringInfo(&literal);
	append_utf8_literal(&literal, database, (int) strlen(database));
	inspection.database = literal.data;
	inspection.names = names != NIL ? name_condition(names) : NULL;
	inspection.by_name =
		hash_create("target tables", 16, &control, HASH_ELEM | HASH_STRINGS | HASH_CONTEXT);
	read_tables(&inspection);
	if (inspection.tables != NIL)
		read_details(&inspection);

	/* A server that folds names may do so in another way than this database. */
	if (list_length(names) == 1 && inspection.server->folds_table_names && inspection.tables != NIL)
		named = list_make1(linitial(inspection.tables));
	else
		foreach(cell, names)
			named = lappend(named, find_table(&inspection, lfirst(cell)));
	hash_destroy(inspection.by_name);
	return names != NIL ? named : inspection.tables;
}

List *
inspect_tables(Connection *connection, const char *database)
{
	return inspect(connection, database, NIL, false);
}

TargetTable *
inspect_table(Connection *connection, const char *database, const char *name)
{
	return linitial(inspect(connection, database, list_make1(pstrdup(name)), true));
}

TargetTable *
inspect_table_fully(Connection *connection, const char *database, const char *name)
{
	return linitial(inspect(connection, database, list_make1(pstrdup(name)), false));
}

List *
inspect_named_tables(Connection *connection, const char *database, List *names)
{
	return inspect(connection, database, names, connection_server(connection)->mariadb);
}

char *
inspect_quoted_table(const char *database, const char *name)
{
	StringInfoData sql;

	/* The database's name is UTF-8 already, and may have no form in our encoding. */
	initStringInfo(&sql);
	appendStringInfoString(&sql, "`");
	for (const char *at = database; *at != '\0'; at++)
		appendStringInfo(&sql, *at == '`' ? "`%c" : "%c", *at);
	appendStringInfo(&sql, "`.%s", quoted_name(name));
	return sql.data;
}

bool
inspect_has_rows(Connection *connection, const char *database, const char *name)
{
	const char *sql = psprintf("SELECT 1 FROM %s LIMIT 1", inspect_quoted_table(database, name));

	return connection_query(connection, sql)->nrows > 0;
}

/* Whether each of count tables, from the first on, has a row.  NULL if one is locked or missing. */
static const ResultSet *
probe_tables(Connection *connection, const char *database, List *names, int first, int count)
{
	const ResultSet *result;
	StringInfoData sql;

	initStringInfo(&sql);
	appendStringInfoString(&sql, connection_server(connection)->mariadb
									 ? "SET STATEMENT lock_wait_timeout = 0 FOR SELECT"
									 : "SELECT /*+ SET_VAR(lock_wait_timeout = 1) */");
	for (int i = 0; i < count; i++)
		appendStringInfo(&sql, "%s EXISTS(SELECT 1 FROM %s)", i > 0 ? "," : "",
						 inspect_quoted_table(database, list_nth(names, first + i)));
	result = connection_try_query(connection, sql.data);
	if (result == NULL && connection_failure(connection)->kind == FAILURE_CONNECTION)
		connection_raise(connection, connection_failure(connection), "look at the target's tables");
	return result;
}

bool
inspect_is_locked(Connection *connection, const char *database, char *name)
{
	return probe_tables(connection, database, list_make1(name), 0, 1) == NULL &&
		   connection_failure(connection)->kind == FAILURE_CONFLICT;
}

static List *
find_empty(Connection *connection, const char *database, List *names, int first, int count)
{
	const ResultSet *result = probe_tables(connection, database, names, first, count);
	List *empty = NIL;

	for (int i = 0; i < count; i++)
		if (result == NULL && count > 1)
			empty = list_concat(empty, find_empty(connection, database, names, first + i, 1));
		else if (result != NULL && !same_text(result_cell(result, 0, i), "1"))
			empty = lappend(empty, list_nth(names, first + i));
	return empty;
}

List *
inspect_find_empty(Connection *connection, const char *database, List *names)
{
	List *empty = NIL;

	for (int first = 0; first < list_length(names); first += PROBES_PER_QUERY)
		empty = list_concat(empty, find_empty(connection, database, names, first,
											  Min(PROBES_PER_QUERY, list_length(names) - first)));
	return empty;
}

bool
inspect_same_column(const char *a, const char *b)
{
	return pg_is_ascii(a) ? pg_strcasecmp(a, b) == 0 : strcmp(folded(a), folded(b)) == 0;
}

const TargetColumn *
target_column(const TargetTable *table, const char *name)
{
	ListCell *cell;

	foreach(cell, table->columns)
	{
		const TargetColumn *column = lfirst(cell);

		if (inspect_same_column(name, column->name))
			return column;
	}
	return NULL;
}
