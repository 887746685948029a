/*
 * column_change.c
 *		The few cases in which MySQL's conversions are certain.
 */
#include "postgres.h"

#include "common/string.h"

#include "core/text.h"
#include "from_mysql/follow/column_change.h"
#include "mysql/column_type.h"

#define DIGITS "0123456789"

/* NULL unless the column's values are simply those of its type. */
static const ColumnType *
plain_type(const SqlColumn *column)
{
	if (column->unusual || column->generated || column->auto_increment || column->primary_key ||
		pg_strncasecmp(column->type, "real", 4) == 0 ||
		(column->character_set != NULL && pg_strcasecmp(column->character_set, "binary") == 0) ||
		(column->collation != NULL && pg_strcasecmp(column->collation, "binary") == 0))
		return NULL;
	return column_type_parse(column->type);
}

static bool
is_number_within(const char *text, int scale)
{
	const char *whole = text + (text[0] == '-');
	const char *rest = whole + strspn(whole, DIGITS);

	if (rest > whole && rest[0] == '.' && scale > 0)
		return strspn(rest + 1, DIGITS) == strlen(rest + 1) && (int) strlen(rest + 1) <= scale;
	return rest > whole && rest[0] == '\0';
}

static bool
is_stored_as_written(const ColumnType *type, const SqlColumn *column, const char *text)
{
	bool is_string = column->default_kind != SQL_DEFAULT_NUMBER;

	switch (type->kind)
	{
		case COLUMN_INTEGER:
		case COLUMN_DECIMAL:
			return is_number_within(text, type->scale);
		case COLUMN_CHAR:
		case COLUMN_VARCHAR:
		case COLUMN_TEXT:
			return is_string && pg_is_ascii(text) && !pg_str_endswith(text, " ") &&
				   strlen(text) == column->default_value.length;
		case COLUMN_ENUM:
			return column->default_kind == SQL_DEFAULT_STRING && pg_is_ascii(text) &&
				   lists_text(type->labels, text);
		default:
			return false;
	}
}

bool
column_initial_value(const SqlColumn *column, const char **value)
{
	const ColumnType *type = plain_type(column);

	*value = NULL;
	if (type == NULL || column->default_kind == SQL_DEFAULT_EXPRESSION)
		return false;
	if (column->default_kind == SQL_DEFAULT_NULL)
		return true;

	/* What a bare TIMESTAMP gets depends on a setting. */
	if (column->default_kind == SQL_NO_DEFAULT && !column->not_null)
		return type->kind != COLUMN_TIMESTAMP;
	if (column->default_kind == SQL_NO_DEFAULT)
		*value = column_type_has_collation(type) ? "" : "0";
	else
		*value = column->default_value.data;
	return is_stored_as_written(type, column, *value);
}

static bool
keeps_labels(const ColumnType *old, const ColumnType *new)
{
	for (int i = 0; i < list_length(old->labels); i++)
		if (i >= list_length(new->labels) ||
			strcmp(list_nth(old->labels, i), list_nth(new->labels, i)) != 0)
			return false;
	return true;
}

/* Even a strict statement rounds numbers and times, and cuts trailing spaces. */
bool
column_keeps_values(const char *old_type, const SqlColumn *column, bool strict)
{
	const ColumnType *old = column_type_parse(old_type);
	const ColumnType *new = plain_type(column);

	if (old == NULL || new == NULL || !strict || new->kind == COLUMN_TIMESTAMP)
		return false;
	if (strcmp(old->spelling, new->spelling) == 0)
		return true;
	switch (new->kind)
	{
		case COLUMN_INTEGER:
			return old->kind == COLUMN_INTEGER;
		case COLUMN_DECIMAL:
		case COLUMN_DATETIME:
			return new->scale >= old->scale && old->kind == new->kind;
		case COLUMN_CHAR:
			return old->kind == COLUMN_CHAR;
		case COLUMN_VARCHAR:
			return old->kind == COLUMN_VARCHAR && new->length >= old->length;
		case COLUMN_TEXT:
			return (old->kind == COLUMN_TEXT && new->length >= old->length) ||
				   (old->kind == COLUMN_VARCHAR && new->length >= 4 * old->length);
		case COLUMN_ENUM:
		case COLUMN_SET:
			return keeps_labels(old, new) && old->kind == new->kind;
		default:
			return false;
	}
}
