/*
 * own_indexes.c
 *		Gives a shadow table the indexes that the user added to the table that it will replace.
 *
 * The shadow's columns may have other names and types by now, and some may be gone.  An index
 * follows them as it would follow an ALTER TABLE: it loses the parts that can no longer be indexed,
 * and is left out if none remains.  InnoDB builds only one full-text index at a time, so each index
 * has a statement of its own.
 */
#include "postgres.h"

#include "mysql/show_create.h"
#include "to_mysql/schema/ddl.h"
#include "to_mysql/schema/indexes.h"
#include "to_mysql/schema/key_parts.h"
#include "to_mysql/tables/own_indexes.h"
#include "to_mysql/tables/table_target.h"
#include "to_mysql/target/sessions.h"
#include "to_mysql/values/hint.h"

#define TEXT_PREFIX 191

static const ShapeColumn *
successor_of(const Table *table, const char *name)
{
	return shape_column(table->shape, table_replaced_attnum(table, name));
}

/* Each of the next two returns NULL for a part that is lost. */
static char *
expression_part(const Table *table, const char *at)
{
	StringInfoData part;

	initStringInfo(&part);
	while (*at != '\0')
	{
		const char *end = show_create_skip(at);
		const ShapeColumn *column;

		if (*at != '`')
			appendBinaryStringInfo(&part, at, (int) (end - at));
		else if ((column = successor_of(table, show_create_take_name(&at))) != NULL)
			appendStringInfoString(&part, hint_name(column->target_name));
		else
			return NULL;
		at = end;
	}
	return part.data;
}

static char *
column_part(const Table *table, const char *at, bool is_fulltext)
{
	const ShapeColumn *column = successor_of(table, show_create_take_name(&at));
	const ColumnType *type = column != NULL ? column_type_parse(column->target_type) : NULL;
	long prefix = *at == '(' ? strtol(at + 1, NULL, 10) : 0;
	bool is_string;

	if (type == NULL || type->kind == COLUMN_JSON)
		return NULL;
	is_string = type->kind >= COLUMN_CHAR && type->kind <= COLUMN_BLOB;
	if (is_fulltext)
		return is_string && column_type_has_collation(type) ? hint_name(column->target_name) : NULL;
	if (!is_string || prefix >= type->length)
		prefix = 0;
	if (prefix == 0 &&
		(column_type_key_bytes(type) < 0 || column_type_key_bytes(type) > MAX_KEY_BYTES))
		prefix = (long) Min(TEXT_PREFIX, type->length / 4);
	return psprintf("%s%s%s", hint_name(column->target_name),
					prefix > 0 ? psprintf("(%ld)", prefix) : "",
					strstr(at, " DESC") != NULL ? " DESC" : "");
}

/* "(parts)", or NULL if none is left. */
static char *
carried_parts(const Table *table, const char *parts, bool is_fulltext)
{
	StringInfoData sql;
	ListCell *cell;

	initStringInfo(&sql);
	foreach(cell, show_create_items(parts))
	{
		const char *old = lfirst(cell);
		const char *part =
			*old == '(' ? expression_part(table, old) : column_part(table, old, is_fulltext);

		if (part != NULL)
			appendStringInfo(&sql, "%s%s", sql.len > 0 ? "," : "(", part);
	}
	return sql.len > 0 ? psprintf("%s)", sql.data) : NULL;
}

static bool
has_index(const TargetTable *target, const char *name)
{
	ListCell *cell;

	foreach(cell, target->indexes)
		if (strcmp(((const TargetIndex *) lfirst(cell))->name, name) == 0)
			return true;
	return false;
}

static bool
is_own(const char *name)
{
	return strcmp(name, "PRIMARY") != 0 && !index_is_ours(name);
}

/* item is one line of SHOW CREATE TABLE: "[FULLTEXT] KEY name (parts) options", or another. */
static char *
missing_index(const Table *table, const TargetTable *shadow, const char *item)
{
	List *words = show_create_split(item, ' ');
	bool is_fulltext = words != NIL && strcmp(linitial(words), "FULLTEXT") == 0;
	int key = is_fulltext ? 1 : 0;
	StringInfoData sql;
	const char *at;
	const char *name;
	char *parts;
	ListCell *cell;

	if (list_length(words) < key + 3 || strcmp(list_nth(words, key), "KEY") != 0)
		return NULL;
	at = list_nth(words, key + 1);
	name = show_create_take_name(&at);
	if (!is_own(name) || has_index(shadow, name) ||
		(parts = carried_parts(table, list_nth(words, key + 2), is_fulltext)) == NULL)
		return NULL;
	lfirst(list_nth_cell(words, key + 2)) = parts;
	initStringInfo(&sql);
	appendStringInfo(&sql, "ALTER TABLE %s ADD", hint_name(shadow->name));
	foreach(cell, words)
		appendStringInfo(&sql, " %s", (char *) lfirst(cell));
	return pstrdup(ddl_fragment(show_create_unescape(sql.data)));
}

char *
own_indexes_next(const Table *table, const TargetTable *live)
{
	const TargetTable *shadow;
	char *statement = NULL;
	bool has_own = false;
	ListCell *cell;

	foreach(cell, live->indexes)
		has_own |= is_own(((const TargetIndex *) lfirst(cell))->name);
	if (!has_own || (shadow = target_inspect(table_shadow_name(table))) == NULL)
		return NULL;
	foreach(cell, show_create_items(target_show_create(live->name)))
		if ((statement = missing_index(table, shadow, lfirst(cell))) != NULL)
			break;
	return statement;
}
