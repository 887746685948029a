/*
 * column_type.c
 *		Parses MySQL's column types, and knows their sizes.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "parser/scansup.h"

#include "mysql/column_type.h"

#define MAX_CHARACTER_BYTES 4
#define MAX_SIZE_DIGITS 9

typedef struct TypeName
{
	const char *words;
	const char *canonical;
	ColumnKind kind;
	uint32 length; /* where the text gives none */
	int max_size; /* of the first number in parentheses; -1 if it takes none */
} TypeName;

/* A name stands before any other that is its beginning. */
static const TypeName type_names[] = {
	{"bool", "TINYINT(1)", COLUMN_INTEGER, 1, -1},
	{"boolean", "TINYINT(1)", COLUMN_INTEGER, 1, -1},
	{"tinyint", "TINYINT", COLUMN_INTEGER, 1, 255},
	{"smallint", "SMALLINT", COLUMN_INTEGER, 2, 255},
	{"int2", "SMALLINT", COLUMN_INTEGER, 2, 255},
	{"mediumint", "MEDIUMINT", COLUMN_INTEGER, 3, 255},
	{"int", "INT", COLUMN_INTEGER, 4, 255},
	{"integer", "INT", COLUMN_INTEGER, 4, 255},
	{"int4", "INT", COLUMN_INTEGER, 4, 255},
	{"bigint", "BIGINT", COLUMN_INTEGER, 8, 255},
	{"int8", "BIGINT", COLUMN_INTEGER, 8, 255},
	{"decimal", "DECIMAL", COLUMN_DECIMAL, 10, 65},
	{"dec", "DECIMAL", COLUMN_DECIMAL, 10, 65},
	{"fixed", "DECIMAL", COLUMN_DECIMAL, 10, 65},
	{"numeric", "DECIMAL", COLUMN_DECIMAL, 10, 65},
	{"float", "FLOAT", COLUMN_FLOAT, 0, 255},
	{"float4", "FLOAT", COLUMN_FLOAT, 0, -1},
	{"double precision", "DOUBLE", COLUMN_DOUBLE, 0, 255},
	{"double", "DOUBLE", COLUMN_DOUBLE, 0, 255},
	{"float8", "DOUBLE", COLUMN_DOUBLE, 0, -1},
	{"real", "DOUBLE", COLUMN_DOUBLE, 0, 255},
	{"bit", "BIT", COLUMN_BIT, 1, 64},
	{"character varying", "VARCHAR", COLUMN_VARCHAR, 0, 65535},
	{"char varying", "VARCHAR", COLUMN_VARCHAR, 0, 65535},
	{"varchar", "VARCHAR", COLUMN_VARCHAR, 0, 65535},
	{"character", "CHAR", COLUMN_CHAR, 1, 255},
	{"char", "CHAR", COLUMN_CHAR, 1, 255},
	{"tinytext", "TINYTEXT", COLUMN_TEXT, 0xFF, -1},
	{"text", "TEXT", COLUMN_TEXT, 0xFFFF, -1},
	{"mediumtext", "MEDIUMTEXT", COLUMN_TEXT, 0xFFFFFF, -1},
	{"longtext", "LONGTEXT", COLUMN_TEXT, 0xFFFFFFFF, -1},
	{"binary", "BINARY", COLUMN_BINARY, 1, 255},
	{"varbinary", "VARBINARY", COLUMN_VARBINARY, 0, 65535},
	{"tinyblob", "TINYBLOB", COLUMN_BLOB, 0xFF, -1},
	{"blob", "BLOB", COLUMN_BLOB, 0xFFFF, -1},
	{"mediumblob", "MEDIUMBLOB", COLUMN_BLOB, 0xFFFFFF, -1},
	{"longblob", "LONGBLOB", COLUMN_BLOB, 0xFFFFFFFF, -1},
	{"enum", "ENUM", COLUMN_ENUM, 0, -1},
	{"set", "SET", COLUMN_SET, 0, -1},
	{"json", "JSON", COLUMN_JSON, 0, -1},
	{"date", "DATE", COLUMN_DATE, 0, -1},
	{"time", "TIME", COLUMN_TIME, 0, 6},
	{"datetime", "DATETIME", COLUMN_DATETIME, 0, 6},
	{"timestamp", "TIMESTAMP", COLUMN_TIMESTAMP, 0, 6},
	{"year", "YEAR", COLUMN_YEAR, 0, 4},
	{"uuid", "UUID", COLUMN_UUID, 0, -1},
};

static const char *
skip_spaces(const char *at)
{
	while (scanner_isspace(*at))
		at++;
	return at;
}

static bool
take_symbol(const char **at, char symbol)
{
	const char *next = skip_spaces(*at);

	if (*next != symbol)
		return false;
	*at = next + 1;
	return true;
}

static bool
take_words(const char **at, const char *words)
{
	const char *next = *at;

	while (*words != '\0')
	{
		size_t length = strcspn(words, " ");

		next = skip_spaces(next);
		if (pg_strncasecmp(next, words, length) != 0 || isalnum((unsigned char) next[length]))
			return false;
		next += length;
		words = skip_spaces(words + length);
	}
	*at = next;
	return true;
}

static bool
take_number(const char **at, int *number)
{
	const char *next = skip_spaces(*at);
	size_t digits = strspn(next, "0123456789");

	if (digits == 0 || digits > MAX_SIZE_DIGITS)
		return false;
	*number = (int) strtol(next, NULL, 10);
	*at = next + digits;
	return true;
}

/* Reads "(size)" or "(size, scale)", if either is there. */
static bool
take_sizes(const char **at, int *size, int *scale)
{
	if (!take_symbol(at, '('))
		return true;
	if (!take_number(at, size) || (take_symbol(at, ',') && !take_number(at, scale)))
		return false;
	return take_symbol(at, ')');
}

/* The servers print a label with these escapes in any sql_mode. */
static char
unescape(char escaped)
{
	return (char) (escaped == 'n' ? '\n' : escaped == 'r' ? '\r' : escaped);
}

static char *
take_label(const char **at)
{
	StringInfoData label;
	const char *next;

	if (!take_symbol(at, '\''))
		return NULL;
	initStringInfo(&label);
	for (next = *at; *next != '\'' || next[1] == '\''; next++)
	{
		if (*next == '\0')
			return NULL;
		if (*next == '\'' || (*next == '\\' && next[1] != '\0' && strchr("\\nr", next[1])))
			appendStringInfoChar(&label, unescape(*++next));
		else
			appendStringInfoChar(&label, *next);
	}
	*at = next + 1;
	return repalloc(label.data, label.len + 1);
}

static bool
take_labels(const char **at, ColumnType *type, StringInfo spelling)
{
	if (!take_symbol(at, '('))
		return false;
	do
	{
		char *label = take_label(at);

		if (label == NULL)
			return false;
		appendStringInfoString(spelling, type->labels == NIL ? "('" : ",'");
		for (const char *c = label; *c != '\0'; c++)
			appendStringInfo(spelling, *c == '\'' ? "'%c" : "%c", *c);
		appendStringInfoChar(spelling, '\'');
		type->labels = lappend(type->labels, label);
	} while (take_symbol(at, ','));
	appendStringInfoChar(spelling, ')');
	return take_symbol(at, ')');
}

static bool
set_digits(ColumnType *type, int size, int scale, StringInfo spelling)
{
	type->length = size < 0 ? type->length : size;
	type->scale = Max(scale, 0);
	appendStringInfo(spelling, "(%d,%d)", (int) type->length, type->scale);
	return type->length > 0 && type->scale <= Min(type->length, 38);
}

/* FLOAT(p) is FLOAT or DOUBLE, by the bits of precision that it asks for. */
static bool
set_float_bits(ColumnType *type, int bits, StringInfo spelling)
{
	if (type->kind != COLUMN_FLOAT || bits > 53)
		return false;
	if (bits > 24)
	{
		type->kind = COLUMN_DOUBLE;
		resetStringInfo(spelling);
		appendStringInfoString(spelling, "DOUBLE");
	}
	return true;
}

/* size and scale are -1 where the text has none. */
static bool
set_sizes(ColumnType *type, int size, int scale, StringInfo spelling)
{
	switch (type->kind)
	{
		case COLUMN_DECIMAL:
			return set_digits(type, size, scale, spelling);
		case COLUMN_FLOAT:
		case COLUMN_DOUBLE:
			if (scale >= 0)
				return set_digits(type, size, scale, spelling);
			return size < 0 || set_float_bits(type, size, spelling);
		case COLUMN_INTEGER:
			/* Of the display widths, only the one that marks a boolean means anything. */
			if (type->length == 1 && size == 1)
				appendStringInfoString(spelling, "(1)");
			return scale < 0;
		case COLUMN_BIT:
		case COLUMN_CHAR:
		case COLUMN_VARCHAR:
		case COLUMN_BINARY:
		case COLUMN_VARBINARY:
			type->length = size < 0 ? type->length : size;
			appendStringInfo(spelling, "(%d)", (int) type->length);
			return scale < 0 && (type->length > 0 || (size == 0 && type->kind != COLUMN_BIT));
		case COLUMN_YEAR:
			return scale < 0 && (size < 0 || size == 4);
		default:
			type->scale = Max(size, 0);
			if (size > 0)
				appendStringInfo(spelling, "(%d)", size);
			return scale < 0;
	}
}

static void
take_sign(const char **at, ColumnType *type, StringInfo spelling)
{
	if (take_words(at, "signed"))
		return;
	type->is_unsigned = take_words(at, "unsigned");
	type->is_unsigned |= take_words(at, "zerofill");
	if (type->is_unsigned)
		appendStringInfoString(spelling, " UNSIGNED");
}

ColumnType *
column_type_parse(const char *text)
{
	const TypeName *name = NULL;
	ColumnType *type;
	StringInfoData spelling;
	int size = -1;
	int scale = -1;

	for (size_t i = 0; i < lengthof(type_names) && name == NULL; i++)
		if (take_words(&text, type_names[i].words))
			name = &type_names[i];
	if (name == NULL)
		return NULL;

	type = palloc0(sizeof(ColumnType));
	type->kind = name->kind;
	type->length = name->length;
	initStringInfo(&spelling);
	appendStringInfoString(&spelling, name->canonical);
	if (type->kind == COLUMN_ENUM || type->kind == COLUMN_SET)
	{
		if (!take_labels(&text, type, &spelling))
			return NULL;
	}
	else if (!take_sizes(&text, &size, &scale) || size > name->max_size ||
			 !set_sizes(type, size, scale, &spelling))
		return NULL;
	if (type->kind <= COLUMN_DOUBLE)
		take_sign(&text, type, &spelling);
	type->spelling = pstrdup(spelling.data);
	pfree(spelling.data);
	return *skip_spaces(text) == '\0' ? type : NULL;
}

bool
column_type_has_collation(const ColumnType *type)
{
	return type->kind == COLUMN_CHAR || type->kind == COLUMN_VARCHAR || type->kind == COLUMN_TEXT ||
		   type->kind == COLUMN_ENUM || type->kind == COLUMN_SET;
}

int
column_type_whole_digits(const ColumnType *type)
{
	static const int digits_by_bytes[] = {[1] = 3, [2] = 5, [3] = 8, [4] = 10, [8] = 20};

	if (type->kind == COLUMN_INTEGER)
		return digits_by_bytes[type->length];
	return (int) type->length - type->scale;
}

static bool
contains_number(const ColumnType *outer, const ColumnType *inner)
{
	if (outer->is_unsigned && !inner->is_unsigned)
		return false;
	if (outer->kind == COLUMN_INTEGER && inner->kind == COLUMN_INTEGER)
		return outer->length >= inner->length + (inner->is_unsigned && !outer->is_unsigned);
	return outer->kind == COLUMN_DECIMAL && outer->scale >= inner->scale &&
		   column_type_whole_digits(outer) >= column_type_whole_digits(inner);
}

static bool
contains_characters(const ColumnType *outer, int64 characters)
{
	return (outer->kind == COLUMN_VARCHAR && outer->length >= characters) ||
		   (outer->kind == COLUMN_TEXT && outer->length / MAX_CHARACTER_BYTES >= characters);
}

static bool
has_label(const ColumnType *type, const char *label)
{
	ListCell *cell;

	foreach(cell, type->labels)
		if (strcmp(lfirst(cell), label) == 0)
			return true;
	return false;
}

static bool
contains_labels(const ColumnType *outer, const ColumnType *inner)
{
	ListCell *cell;

	foreach(cell, inner->labels)
		if (outer->kind == COLUMN_ENUM ? !has_label(outer, lfirst(cell))
									   : !contains_characters(outer, (int64) strlen(lfirst(cell))))
			return false;
	return true;
}

bool
column_type_contains(const ColumnType *outer, const ColumnType *inner)
{
	bool same_kind = outer->kind == inner->kind;

	switch (inner->kind)
	{
		case COLUMN_INTEGER:
		case COLUMN_DECIMAL:
			return contains_number(outer, inner);
		case COLUMN_CHAR:
		case COLUMN_VARCHAR:
		case COLUMN_TEXT:
			return same_kind ? outer->length >= inner->length
							 : contains_characters(outer, inner->length);
		case COLUMN_VARBINARY:
		case COLUMN_BLOB:
			return (outer->kind == COLUMN_VARBINARY || outer->kind == COLUMN_BLOB) &&
				   outer->length >= inner->length;
		case COLUMN_ENUM:
			return contains_labels(outer, inner);
		case COLUMN_DATE:
			return same_kind || outer->kind == COLUMN_DATETIME;
		case COLUMN_TIME:
		case COLUMN_DATETIME:
		case COLUMN_TIMESTAMP:
			return same_kind && outer->scale >= inner->scale;
		default:
			return strcmp(outer->spelling, inner->spelling) == 0;
	}
}

/* Nine digits take four bytes, on either side of the point. */
static int
decimal_bytes(int digits)
{
	return digits / 9 * 4 + (digits % 9 + 1) / 2;
}

int
column_type_key_bytes(const ColumnType *type)
{
	int fraction = (type->scale + 1) / 2;

	switch (type->kind)
	{
		case COLUMN_INTEGER:
		case COLUMN_BINARY:
		case COLUMN_VARBINARY:
			return (int) type->length;
		case COLUMN_DECIMAL:
			return decimal_bytes((int) type->length - type->scale) + decimal_bytes(type->scale);
		case COLUMN_FLOAT:
			return 4;
		case COLUMN_DOUBLE:
			return 8;
		case COLUMN_BIT:
			return ((int) type->length + 7) / 8;
		case COLUMN_CHAR:
		case COLUMN_VARCHAR:
			return (int) type->length * MAX_CHARACTER_BYTES;
		case COLUMN_ENUM:
			return list_length(type->labels) > 255 ? 2 : 1;
		case COLUMN_SET:
			return list_length(type->labels) > 32 ? 8 : (list_length(type->labels) + 7) / 8;
		case COLUMN_DATE:
			return 3;
		case COLUMN_TIME:
			return 3 + fraction;
		case COLUMN_DATETIME:
			return 5 + fraction;
		case COLUMN_TIMESTAMP:
			return 4 + fraction;
		case COLUMN_YEAR:
			return 1;
		case COLUMN_UUID:
			return 16;
		default:
			return -1;
	}
}

int
column_type_row_bytes(const ColumnType *type)
{
	int bytes = column_type_key_bytes(type);

	if (type->kind == COLUMN_VARCHAR || type->kind == COLUMN_VARBINARY)
		return bytes + (bytes > 255 ? 2 : 1);
	if (bytes >= 0)
		return bytes;

	/* The row holds a pointer and a length. */
	if (type->kind == COLUMN_JSON || type->length > 0xFFFFFF)
		return 12;
	return type->length > 0xFFFF ? 11 : type->length > 0xFF ? 10 : 9;
}
