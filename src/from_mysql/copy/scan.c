/*
 * scan.c
 *		Selects rows, and writes the condition that resumes after one.
 *
 * Only MySQL compares keys, under its own collations.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "from_mysql/copy/scan.h"
#include "mysql/quote.h"

/* The other kinds are not ordered as their text compares. */
bool
scan_can_resume(const Definition *definition)
{
	for (int i = 0; i < definition->nkeys; i++)
	{
		ValueKind kind = definition->fields[definition->keys[i]]->mapping.kind;

		if (kind == VALUE_FLOAT || kind == VALUE_DOUBLE || kind == VALUE_BITS ||
			kind == VALUE_LABELS || kind >= VALUE_INET4)
			return false;
	}
	return definition->nkeys > 0 && !definition->key_has_prefix;
}

/* Qualified, so that ORDER BY means the column and not what was selected. */
static char *
key_name(const Definition *definition, int key)
{
	return psprintf("%s.%s", quoted_name(definition->name),
					quoted_name(definition->fields[definition->keys[key]]->name));
}

void
scan_begin(SourceScan *scan, Connection *connection, const Definition *definition,
		   const char *cursor, int64 limit)
{
	StringInfoData sql;

	*scan = (SourceScan){.definition = definition,
						 .rows = {.connection = connection,
								  .ncolumns = definition->nfields,
								  .cells = palloc(definition->nfields * sizeof(ByteSpan))},
						 .feeds = palloc(definition->nfields * sizeof(Feed))};
	initStringInfo(&scan->maker.buffer);
	initStringInfo(&sql);
	for (int i = 0; i < definition->nfields; i++)
	{
		scan->feeds[i] = (Feed){definition->fields[i], value_charset(definition->fields[i]), i};
		appendStringInfo(&sql, "%s%s", i == 0 ? "SELECT " : ", ",
						 value_expression(definition->fields[i]));
	}
	appendStringInfo(&sql, " FROM %s", quoted_name(definition->name));
	if (cursor != NULL)
		appendStringInfo(&sql, " WHERE %s", string_to_utf8(cursor));
	for (int i = 0; scan_can_resume(definition) && i < definition->nkeys; i++)
		appendStringInfo(&sql, "%s%s", i == 0 ? " ORDER BY " : ", ", key_name(definition, i));
	if (limit > 0)
		appendStringInfo(&sql, " LIMIT " INT64_FORMAT, limit);
	scan->rows.sql = sql.data;
}

const Row *
scan_next(SourceScan *scan)
{
	if (!result_cursor_next(&scan->rows))
		return NULL;
	return row_from_cells(&scan->maker, scan->feeds, scan->definition->nfields, scan->rows.cells);
}

static char *
key_literal(const SourceScan *scan, int key)
{
	const Field *field = scan->definition->fields[scan->definition->keys[key]];
	ByteSpan cell = scan->rows.cells[scan->definition->keys[key]];
	char *hex = palloc0(2 * cell.length + 1);

	if (field->mapping.kind <= VALUE_DECIMAL)
		return pnstrdup(cell.data, strspn(cell.data, "-.0123456789"));
	if (field->mapping.kind != VALUE_TEXT && field->mapping.kind != VALUE_BYTES)
		return quoted_string(text_from_utf8(cell.data, (int) cell.length));
	hex_encode(cell.data, cell.length, hex);
	if (field->collation == NULL)
		return psprintf("X'%s'", hex);
	return psprintf("_%.*s X'%s'", (int) strcspn(field->collation, "_"), field->collation, hex);
}

/* Spelled out, because neither server makes a range of a comparison of rows. */
char *
scan_cursor(const SourceScan *scan)
{
	const char *condition = "";

	for (int key = scan->definition->nkeys - 1; key >= 0; key--)
	{
		const char *name = key_name(scan->definition, key);
		const char *value = key_literal(scan, key);

		condition = condition[0] == '\0' ? psprintf("%s > %s", name, value)
										 : psprintf("%1$s > %2$s OR (%1$s = %2$s AND (%3$s))", name,
													value, condition);
	}
	return string_from_utf8(condition);
}
