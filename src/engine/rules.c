/*
 * rules.c
 *		Loads a stream's rules, and words what all sources say of a name that they cannot find.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "core/query.h"
#include "core/spelling.h"
#include "engine/rules.h"
#include "model/options.h"

List *
rules_load_tables(const char *stream_name)
{
	List *rows = catalog_query_with(CATALOG_LATEST,
									"SELECT * FROM cdc_bridge.table_rules WHERE stream = $1"
									" ORDER BY table_id COLLATE \"C\"",
									stream_name);
	ListCell *cell;

	foreach(cell, rows)
	{
		JsonbContainer *row = lfirst(cell);
		TableRule *rule = palloc(sizeof(TableRule));

		*rule = (TableRule){.table_id = json_get_string(row, "table_id"),
							.added = json_get_bool(row, "added"),
							.removed = json_get_bool(row, "removed"),
							.target = json_get_string(row, "target"),
							.resync = json_get_int(row, "resync")};
		lfirst(cell) = rule;
	}
	return rows;
}

List *
rules_load_columns(const char *stream_name)
{
	List *rows = catalog_query_with(CATALOG_LATEST,
									"SELECT * FROM cdc_bridge.column_rules WHERE stream = $1"
									" ORDER BY table_id COLLATE \"C\", column_id COLLATE \"C\"",
									stream_name);
	ListCell *cell;

	foreach(cell, rows)
	{
		JsonbContainer *row = lfirst(cell);
		const char *unfit = json_get_string(row, "unfit_values");
		ColumnRule *rule = palloc(sizeof(ColumnRule));

		*rule = (ColumnRule){.table_id = json_get_string(row, "table_id"),
							 .column_id = json_get_string(row, "column_id"),
							 .target_name = json_get_string(row, "target_name"),
							 .target_type = json_get_string(row, "target_type"),
							 .unfit_values = unfit ? options_parse_unfit(unfit) : UNFIT_INHERIT};
		lfirst(cell) = rule;
	}
	return rows;
}

JsonbContainer *
rules_reported(const char *stream_name, const char *table_id)
{
	return catalog_row("SELECT relid::bigint, target_table FROM cdc_bridge.table_states"
					   " WHERE stream = $1 AND table_id = $2 ORDER BY 1 DESC",
					   stream_name, table_id);
}

char *
rules_unquote(const char *text)
{
	char *name = spelling_trim(text);
	size_t length = strlen(name);

	if (length >= 2 && strchr("`\"", name[0]) != NULL &&
		strchr(name + 1, name[0]) == name + length - 1)
		return pnstrdup(name + 1, length - 2);
	return name;
}

void
rules_refuse_table(const char *text, const char *nearest)
{
	ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
			errmsg("table \"%s\" does not exist", spelling_excerpt(text)),
			nearest ? errhint("Did you mean %s?", quote_literal_cstr(nearest)) : 0);
}

void
rules_refuse_column(const NamedTable *table, const char *text, List *names)
{
	const char *nearest = spelling_nearest(text, names);

	ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
			errmsg("table %s has no column \"%s\"", table->name, spelling_excerpt(text)),
			nearest ? errhint("Did you mean %s?", quote_literal_cstr(nearest))
					: errhint("If it has been renamed, give its present name."));
}
