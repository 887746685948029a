/*
 * column_type.c
 *		Parses MySQL's column types, and knows their sizes.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "utils/builtins.h"

#include "core/text.h"
#include "mysql/binlog/lexer.h"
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
	{"BOOL|BOOLEAN", "TINYINT(1)", COLUMN_INTEGER, 1, -1},
	{"TINYINT", "TINYINT", COLUMN_INTEGER, 1, 255},
	{"SMALLINT|INT2", "SMALLINT", COLUMN_INTEGER, 2, 255},
	{"MEDIUMINT", "MEDIUMINT", COLUMN_INTEGER, 3, 255},
	{"INT|INTEGER|INT4", "INT", COLUMN_INTEGER, 4, 255},
	{"BIGINT|INT8", "BIGINT", COLUMN_INTEGER, 8, 255},
	{"DECIMAL|DEC|FIXED|NUMERIC", "DECIMAL", COLUMN_DECIMAL, 10, 65},
	{"FLOAT", "FLOAT", COLUMN_FLOAT, 0, 255},
	{"FLOAT4", "FLOAT", COLUMN_FLOAT, 0, -1},
	{"DOUBLE PRECISION|DOUBLE|REAL", "DOUBLE", COLUMN_DOUBLE, 0, 255},
	{"FLOAT8", "DOUBLE", COLUMN_DOUBLE, 0, -1},
	{"BIT", "BIT", COLUMN_BIT, 1, 64},
	{"CHARACTER VARYING|CHAR VARYING|VARCHAR", "VARCHAR", COLUMN_VARCHAR, 0, 65535},
	{"CHARACTER|CHAR", "CHAR", COLUMN_CHAR, 1, 255},
	{"TINYTEXT", "TINYTEXT", COLUMN_TEXT, 0xFF, -1},
	{"TEXT", "TEXT", COLUMN_TEXT, 0xFFFF, -1},
	{"MEDIUMTEXT", "MEDIUMTEXT", COLUMN_TEXT, 0xFFFFFF, -1},
	{"LONGTEXT", "LONGTEXT", COLUMN_TEXT, 0xFFFFFFFF, -1},
	{"BINARY", "BINARY", COLUMN_BINARY, 1, 255},
	{"VARBINARY", "VARBINARY", COLUMN_VARBINARY, 0, 65535},
	{"TINYBLOB", "TINYBLOB", COLUMN_BLOB, 0xFF, -1},
	{"BLOB", "BLOB", COLUMN_BLOB, 0xFFFF, -1},
	{"MEDIUMBLOB", "MEDIUMBLOB", COLUMN_BLOB, 0xFFFFFF, -1},
	{"LONGBLOB", "LONGBLOB", COLUMN_BLOB, 0xFFFFFFFF, -1},
	{"ENUM", "ENUM", COLUMN_ENUM, 0, -1},
	{"SET", "SET", COLUMN_SET, 0, -1},
	{"JSON", "JSON", COLUMN_JSON, 0, -1},
	{"DATE", "DATE", COLUMN_DATE, 0, -1},
	{"TIME", "TIME", COLUMN_TIME, 0, 6},
	{"DATETIME", "DATETIME", COLUMN_DATETIME, 0, 6},
	{"TIMESTAMP", "TIMESTAMP", COLUMN_TIMESTAMP, 0, 6},
	{"YEAR", "YEAR", COLUMN_YEAR, 0, 4},
	{"UUID", "UUID", COLUMN_UUID, 0, -1},
};

static bool
take_number(Lexer *lexer, int *number)
{
	size_t digits = strspn(lexer->token.start, "0123456789");

	if (digits == 0 || digits > MAX_SIZE_DIGITS || lexer->token.start + digits != lexer->token.end)
		return false;
	*number = pg_strtoint32(lex_name(lexer));
	return true;
}

/* Reads "(size)" or "(size, scale)", if either is there. */
static bool
take_sizes(Lexer *lexer, int *size, int *scale)
{
	return !lex_accept(lexer, "(") ||
		   (take_number(lexer, size) && (!lex_accept(lexer, ",") || take_number(lexer, scale)) &&
			lex_accept(lexer, ")"));
}

/* The servers print a label with these three escapes in any sql_mode.  Other backslashes stay. */
static char *
unescape_label(char *label)
{
	char *end = label;

	for (const char *at = label; *at != '\0'; at++)
	{
		bool is_escape = at[0] == '\\' && at[1] != '\0' && strchr("\\nr", at[1]) != NULL;

		at += is_escape;
		*end++ = (char) (is_escape && *at == 'n' ? '\n' : is_escape && *at == 'r' ? '\r' : *at);
	}
	*end = '\0';
	return label;
}

static bool
take_labels(Lexer *lexer, ColumnType *type, StringInfo spelling)
{
	while (lex_accept(lexer, type->labels == NIL ? "(" : ","))
	{
		if (lexer->token.kind != TOKEN_STRING)
			return false;
		appendStringInfoString(spelling, type->labels == NIL ? "('" : ",'");
		type->labels = lappend(type->labels, unescape_label(unconstify(char *, lex_name(lexer))));
		for (const char *c = llast(type->labels); *c != '\0'; c++)
		{
			if (*c == '\'' || *c == '\\')
				appendStringInfoChar(spelling, *c);
			appendStringInfoChar(spelling, *c);
		}
		appendStringInfoChar(spelling, '\'');
	}
	appendStringInfoChar(spelling, ')');
	return type->labels != NIL && lex_accept(lexer, ")");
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

ColumnType *
column_type_parse(const char *text)
{
	Lexer lexer = lex_string(text, false, palloc);
	const TypeName *name = NULL;
	ColumnType *type;
	StringInfoData spelling;
	int size = -1;
	int scale = -1;

	for (size_t i = 0; i < lengthof(type_names) && name == NULL; i++)
		if (lex_accept(&lexer, type_names[i].words))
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
		if (!take_labels(&lexer, type, &spelling))
			return NULL;
	}
	else if (!take_sizes(&lexer, &size, &scale) || size > name->max_size ||
			 !set_sizes(type, size, scale, &spelling))
		return NULL;
	if (type->kind <= COLUMN_DOUBLE && !lex_accept(&lexer, "SIGNED"))
		type->is_unsigned = lex_accept(&lexer, "UNSIGNED ZEROFILL|UNSIGNED|ZEROFILL");
	if (type->is_unsigned)
		appendStringInfoString(&spelling, " UNSIGNED");
	type->spelling = pstrdup(spelling.data);
	pfree(spelling.data);
	return *lexer.token.start == '\0' ? type : NULL;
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
contains_labels(const ColumnType *outer, const ColumnType *inner)
{
	ListCell *cell;

	foreach(cell, inner->labels)
		if (outer->kind == COLUMN_ENUM ? !lists_text(outer->labels, lfirst(cell))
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
