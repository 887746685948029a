/*
 * binlog_rules.c
 *		Rules for tables that are MySQL's, and so are known by their names.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "parser/parse_type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "control/binlog_rules.h"
#include "core/problem.h"
#include "core/spelling.h"
#include "engine/withheld.h"
#include "from_mysql/tables/existing.h"
#include "from_mysql/tables/introspection.h"
#include "runtime/catalog.h"

#define ANSWER_TIMEOUT_MS 10000

/* As it is, or in either server's quotes; NULL for NULL. */
static char *
read_name(const char *text)
{
	char *name = text != NULL ? spelling_trim(text) : NULL;
	size_t length = name != NULL ? strlen(name) : 0;

	if (length > 2 && strchr("`\"", name[0]) != NULL &&
		strchr(name + 1, name[0]) == name + length - 1)
		return pnstrdup(name + 1, length - 2);
	return name;
}

static const char *
read_target_name(const char *text)
{
	const char *name = read_name(text);

	if (name != NULL && (name[0] == '\0' || strlen(name) >= NAMEDATALEN))
		ereport(ERROR, errcode(ERRCODE_INVALID_NAME),
				errmsg("a name at the target must have 1 to %d bytes", NAMEDATALEN - 1));
	return name;
}

/* It ends up in DDL under another search_path, so only the server's own spelling is stored. */
static const char *
read_target_type(const char *text)
{
	Oid type;
	int32 typmod;

	if (text == NULL)
		return NULL;
	typenameTypeIdAndMod(NULL, compat_parse_type_name(text), &type, &typmod);
	if (get_typtype(type) == TYPTYPE_PSEUDO)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("no column can have the type %s", format_type_be(type)));
	return json_get_string(catalog_row("SELECT format_type($1::oid, $2::integer) AS name",
									   catalog_int(type), catalog_int(typmod)),
						   "name");
}

/* The name itself, or the only one that differs from it in letter case or by the database's. */
static char *
choose_name(List *names, const char *text, const char *database)
{
	const char *name = read_name(text);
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

static __attribute__((noreturn)) void
refuse_name(const char *what, const char *text, List *names)
{
	const char *nearest = spelling_nearest(text, names);

	ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
			errmsg("%s \"%s\"", what, spelling_excerpt(text)),
			nearest ? errhint("Did you mean %s?", quote_literal_cstr(nearest)) : 0);
}

static Introspected *
look_up(const Scope *scope, const char *text)
{
	Connection *connection = connection_open(scope->url, 0, ANSWER_TIMEOUT_MS);
	const ResultSet *tables = connection_query(connection, "SHOW TABLES");
	List *names = NIL;
	const char *name;
	Introspected *table;

	for (int row = 0; row < tables->nrows; row++)
		names = lappend(names, result_cell(tables, row, 0));
	name = choose_name(names, text, scope->database);
	table = name != NULL ? introspect_table(scope, connection, name) : NULL;
	connection_close(connection);
	if (table == NULL)
		refuse_name("MySQL has no table", text, name != NULL ? NIL : names);
	return table;
}

static const Scope *
load_scope(const Stream *stream)
{
	return scope_load(catalog_load_config(stream->name));
}

static char *
streamed_table(const Stream *stream, const char *text)
{
	List *names = json_get_strings(
		catalog_row(
			"SELECT array_agg(table_name) AS names FROM cdc_bridge.table_status WHERE stream = $1",
			stream->name),
		"names");
	char *name = choose_name(names, text, load_scope(stream)->database);

	if (name == NULL)
		refuse_name(psprintf("stream \"%s\" has no table", stream->name), text, names);
	return name;
}

Oid
binlog_table_number(const Stream *stream, const char *text)
{
	return (Oid) json_get_int(
		catalog_row("SELECT max(relid)::bigint AS number FROM cdc_bridge.table_states"
					" WHERE stream = $1 AND table_name = $2",
					stream->name, streamed_table(stream, text)),
		"number");
}

void
binlog_add_table(const Stream *stream, const char *table, const char *target)
{
	const Introspected *introspected = look_up(load_scope(stream), table);
	const char *name = introspected->definition->name;
	JsonbContainer *state = catalog_row(
		"SELECT to_regclass(target_table)::oid::bigint AS relid FROM cdc_bridge.table_states"
		" WHERE stream = $1 AND table_name = $2",
		stream->name, name);
	List *problems = NIL;
	const Scope *scope;

	withheld_release_table(catalog_load_config(stream->name), name, name);

	/* A table that comes back has missed changes, even if no worker saw it leave. */
	catalog_query(
		"INSERT INTO cdc_bridge.binlog_table_rules AS r (stream, table_name, added, target)"
		" VALUES ($1, $2, true, $3) ON CONFLICT (stream, table_name) DO UPDATE"
		" SET added = true, removed = false, target = coalesce($3, r.target),"
		" resync = r.resync + r.removed::integer",
		stream->name, name, read_target_name(target));
	scope = load_scope(stream);
	if (!scope_includes(scope, name))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("table %s is the bridge's own", name));
	scope_map(scope, introspected->definition);
	if (!stream->is_draft)
		existing_check(scope, introspected->definition,
					   state ? (Oid) json_get_int(state, "relid") : InvalidOid, true, &problems);
	problems_raise(problems);
}

void
binlog_remove_table(const Stream *stream, const char *table)
{
	catalog_query(
		"INSERT INTO cdc_bridge.binlog_table_rules (stream, table_name, removed) VALUES ($1, $2, true)"
		" ON CONFLICT (stream, table_name) DO UPDATE SET added = false, removed = true",
		stream->name, streamed_table(stream, table));
}

void
binlog_resync_table(const Stream *stream, const char *table)
{
	catalog_query(
		"INSERT INTO cdc_bridge.binlog_table_rules AS r (stream, table_name, resync) VALUES ($1, $2, 1)"
		" ON CONFLICT (stream, table_name) DO UPDATE SET resync = r.resync + 1",
		stream->name, streamed_table(stream, table));
}

/* A stream that is behind may be at a column that MySQL no longer has. */
static void
find_column(const Stream *stream, const char **table, const char **column)
{
	JsonbContainer *row = catalog_row(
		"SELECT true FROM cdc_bridge.column_map WHERE stream = $1 AND table_name = $2 AND column_name = $3",
		stream->name, *table, *column);
	const Definition *definition;
	const Field *field;
	List *names = NIL;
	ListCell *cell;

	if (row != NULL)
		return;
	definition = look_up(load_scope(stream), *table)->definition;
	field = definition_field(definition, read_name(*column));
	foreach(cell, definition->all_fields)
		names = lappend(names, ((Field *) lfirst(cell))->name);
	if (field == NULL)
		refuse_name(psprintf("table %s has no column", definition->name), *column, names);
	*table = definition->name;
	*column = field->name;
}

void
binlog_set_column(const Stream *stream, const char *table, const char *column,
				  ColumnSetting setting)
{
	find_column(stream, &table, &column);
	if (setting.target_name != NULL || setting.target_type != NULL)
		withheld_release_column(catalog_load_config(stream->name), table, column);
	if (setting.reset)
		catalog_query(
			"DELETE FROM cdc_bridge.binlog_column_rules WHERE stream = $1 AND table_name = $2 AND column_name = $3",
			stream->name, table, column);
	catalog_query(
		"INSERT INTO cdc_bridge.binlog_column_rules AS r"
		" SELECT $1, $2, $3, $4, $5, $6 WHERE coalesce($4, $5, $6) IS NOT NULL"
		" ON CONFLICT (stream, table_name, column_name) DO UPDATE"
		" SET target_name = coalesce($4, r.target_name), target_type = coalesce($5, r.target_type),"
		" unfit_values = coalesce($6, r.unfit_values)",
		stream->name, table, column, read_target_name(setting.target_name),
		read_target_type(setting.target_type), setting.unfit_values);
}
