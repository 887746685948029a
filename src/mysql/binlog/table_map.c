/*
 * table_map.c
 *		Takes a table map apart.
 */
#include <stdlib.h>
#include <string.h>

#include "mysql/binlog/scalars.h"
#include "mysql/binlog/table_map.h"

#define MAX_LABELS 65535
#define FIRST_MYSQL_WITH_YEAR_SIGN 80022

/* The fields of the optional metadata that are read. */
enum
{
	FIELD_SIGNEDNESS = 1,
	FIELD_DEFAULT_CHARSET,
	FIELD_COLUMN_CHARSET,
	FIELD_COLUMN_NAME,
	FIELD_SET_LABELS,
	FIELD_ENUM_LABELS,
	FIELD_LABEL_DEFAULT_CHARSET = 10,
	FIELD_LABEL_COLUMN_CHARSET
};

/* Most fields list only the columns of some types. */
#define ONLY(type) (1U << (type))
#define ALL_TYPES (~0U)
#define NUMBER_TYPES                                                                               \
	(ONLY(BINLOG_INTEGER) | ONLY(BINLOG_FLOAT) | ONLY(BINLOG_DOUBLE) | ONLY(BINLOG_DECIMAL))
#define STRING_TYPES                                                                               \
	(ONLY(BINLOG_CHAR) | ONLY(BINLOG_VARCHAR) | ONLY(BINLOG_BLOB) | ONLY(BINLOG_VECTOR))
#define LABEL_TYPES (ONLY(BINLOG_ENUM) | ONLY(BINLOG_SET))

#define foreach_column(column, table, types)                                                       \
	for (BinlogColumn * (column) = next_column(table, (table)->columns, types); (column) != NULL;  \
		 (column) = next_column(table, (column) + 1, types))

static BinlogColumn *
next_column(const BinlogTable *table, BinlogColumn *column, unsigned int types)
{
	for (; column < table->columns + table->ncolumns; column++)
		if ((types & ONLY(column->type)) != 0)
			return column;
	return NULL;
}

static uint8_t
take_between(ByteCursor *cursor, unsigned int lowest, unsigned int highest)
{
	uint64_t number = take_le(cursor, 1);

	if (number < lowest || number > highest)
		cursor_fail(cursor);
	return (uint8_t) number;
}

static BinlogColumn
string_column(BinlogType type, uint32_t max_bytes)
{
	return (BinlogColumn){.type = type, .max_bytes = max_bytes, .size = max_bytes > 255 ? 2 : 1};
}

/* CHAR, ENUM and SET share a code.  Two bits of a long CHAR's length hide in the real type. */
static BinlogColumn
fixed_column(ByteCursor *details)
{
	unsigned int real_type = take_le(details, 1);

	if (real_type == CODE_ENUM)
		return (BinlogColumn){.type = BINLOG_ENUM, .size = take_between(details, 1, 2)};
	if (real_type == CODE_SET)
		return (BinlogColumn){.type = BINLOG_SET, .size = take_between(details, 1, 8)};
	if ((real_type | 0x30) != CODE_STRING)
		cursor_fail(details);
	return string_column(BINLOG_CHAR, (~real_type & 0x30) << 4 | take_le(details, 1));
}

static BinlogColumn
decimal_column(ByteCursor *details)
{
	uint8_t precision = take_between(details, 1, BINLOG_MAX_PRECISION);

	return (BinlogColumn){.type = BINLOG_DECIMAL,
						  .precision = precision,
						  .scale = take_between(details, 0, precision)};
}

static BinlogColumn
bit_column(ByteCursor *details)
{
	uint8_t bits = take_between(details, 0, 7);
	uint8_t bytes = take_between(details, 0, bits > 0 ? 7 : 8);

	return (BinlogColumn){
		.type = BINLOG_BIT, .precision = bytes * 8 + bits, .size = bytes + (bits > 0)};
}

static BinlogColumn
blob_column(BinlogType type, ByteCursor *details)
{
	return (BinlogColumn){.type = type, .size = take_between(details, 1, 4)};
}

static BinlogColumn
time_column(BinlogType type, ByteCursor *details)
{
	return (BinlogColumn){.type = type, .scale = take_between(details, 0, 6)};
}

static BinlogColumn
column_of(int code, ByteCursor *details, BinlogError *unreadable)
{
	switch (code)
	{
		case CODE_TINY:
			return (BinlogColumn){.type = BINLOG_INTEGER, .size = 1};
		case CODE_SHORT:
			return (BinlogColumn){.type = BINLOG_INTEGER, .size = 2};
		case CODE_INT24:
			return (BinlogColumn){.type = BINLOG_INTEGER, .size = 3};
		case CODE_LONG:
			return (BinlogColumn){.type = BINLOG_INTEGER, .size = 4};
		case CODE_LONGLONG:
			return (BinlogColumn){.type = BINLOG_INTEGER, .size = 8};
		case CODE_FLOAT:
			return (BinlogColumn){.type = BINLOG_FLOAT, .size = take_between(details, 4, 4)};
		case CODE_DOUBLE:
			return (BinlogColumn){.type = BINLOG_DOUBLE, .size = take_between(details, 8, 8)};
		case CODE_DECIMAL:
			return decimal_column(details);
		case CODE_BIT:
			return bit_column(details);
		case CODE_YEAR:
			return (BinlogColumn){.type = BINLOG_YEAR};
		case CODE_DATE:
		case CODE_NEWDATE:
			return (BinlogColumn){.type = BINLOG_DATE};
		case CODE_TIME2:
			return time_column(BINLOG_TIME, details);
		case CODE_DATETIME2:
			return time_column(BINLOG_DATETIME, details);
		case CODE_TIMESTAMP2:
			return time_column(BINLOG_TIMESTAMP, details);
		case CODE_STRING:
			return fixed_column(details);
		case CODE_VARCHAR:
		case CODE_VARCHAR_COMPRESSED:
			return string_column(BINLOG_VARCHAR, take_le(details, 2));
		case CODE_BLOB:
		case CODE_BLOB_COMPRESSED:
			return blob_column(BINLOG_BLOB, details);
		case CODE_JSON:
			return blob_column(BINLOG_JSON, details);
		case CODE_GEOMETRY:
			return blob_column(BINLOG_GEOMETRY, details);
		case CODE_VECTOR:
			return blob_column(BINLOG_VECTOR, details);
		case CODE_TIME:
		case CODE_DATETIME:
		case CODE_TIMESTAMP:
			/* The map does not tell how long such values are. */
			binlog_fail(
				unreadable, BINLOG_INEXACT, "mysql56_temporal_format = ON",
				"a column has the old format for times, until ALTER TABLE ... FORCE is run");
			break;
		default:
			binlog_fail(unreadable, BINLOG_UNSUPPORTED, NULL, "a column has the unknown type %d",
						code);
	}
	return (BinlogColumn){0};
}

/* One bit for each column, the highest first. */
static bool
next_flag(ByteCursor *field, int *count, uint8_t *byte)
{
	*byte = (*count)++ % 8 == 0 ? (int) take_le(field, 1) : *byte << 1;
	return (*byte & 0x80) != 0;
}

/* A collation for all, and then the exceptions in rising order. */
static void
read_default_collation(BinlogTable *table, ByteCursor *field, unsigned int types)
{
	uint32_t usual = take_packed(field);
	uint64_t index = 0;

	foreach_column(column, table, types)
	{
		ByteCursor ahead = *field;

		column->collation = usual;
		if (ahead.left > 0 && take_packed(&ahead) == index)
		{
			*field = ahead;
			column->collation = take_packed(field);
		}
		index++;
	}
}

/* Returns false if memory is lacking; likewise the next. */
static bool
read_labels(BinlogTable *table, ByteCursor *field, BinlogType type)
{
	foreach_column(column, table, ONLY(type))
	{
		uint64_t count = take_packed(field);

		if (count > field->left || count > MAX_LABELS || column->labels != NULL)
		{
			cursor_fail(field);
			break;
		}
		if ((column->labels = calloc(count + 1, sizeof(ByteSpan))) == NULL)
			return false;
		table->memory += count * sizeof(ByteSpan);
		while (column->nlabels < (int) count)
			column->labels[column->nlabels++] = take_span(field, take_packed(field));
	}
	return true;
}

static bool
read_field(BinlogTable *table, int kind, ByteCursor *field, BinlogWriter writer)
{
	bool year_has_sign = writer.mariadb || writer.version >= FIRST_MYSQL_WITH_YEAR_SIGN;
	unsigned int numbers = NUMBER_TYPES | (year_has_sign ? ONLY(BINLOG_YEAR) : 0);
	unsigned int strings = STRING_TYPES | (writer.mariadb ? ONLY(BINLOG_GEOMETRY) : 0);
	int count = 0;
	uint8_t byte = 0;

	table->has_names |= kind == FIELD_COLUMN_NAME;
	switch (kind)
	{
		case FIELD_SIGNEDNESS:
			foreach_column(column, table, numbers)
				column->is_unsigned = next_flag(field, &count, &byte);
			break;
		case FIELD_DEFAULT_CHARSET:
		case FIELD_LABEL_DEFAULT_CHARSET:
			read_default_collation(table, field,
								   kind == FIELD_DEFAULT_CHARSET ? strings : LABEL_TYPES);
			break;
		case FIELD_COLUMN_CHARSET:
		case FIELD_LABEL_COLUMN_CHARSET:
			foreach_column(column, table, kind == FIELD_COLUMN_CHARSET ? strings : LABEL_TYPES)
				column->collation = take_packed(field);
			break;
		case FIELD_COLUMN_NAME:
			foreach_column(column, table, ALL_TYPES)
				column->name = take_span(field, take_packed(field));
			break;
		case FIELD_SET_LABELS:
		case FIELD_ENUM_LABELS:
			return read_labels(table, field, kind == FIELD_SET_LABELS ? BINLOG_SET : BINLOG_ENUM);
		default:
			take_part(field, field->left);
	}
	return true;
}

static bool
read_metadata(BinlogTable *table, ByteCursor *body, BinlogWriter writer, BinlogError *error)
{
	bool seen[256] = {false};

	while (body->left > 0)
	{
		int kind = (int) take_le(body, 1);
		ByteCursor field = take_part(body, take_packed(body));

		if (!read_field(table, kind, &field, writer))
			return binlog_no_room(error, "a table map");
		if (field.overrun || field.left > 0 || seen[kind])
			return binlog_malformed(error, "metadata of a table map");
		seen[kind] = true;
	}
	return true;
}

static const char *
take_name(ByteCursor *body)
{
	ByteSpan name = take_span(body, take_packed(body));

	if (take_le(body, 1) != 0)
		cursor_fail(body);
	return name.data;
}

static bool
read_table(BinlogTable *table, BinlogWriter writer, BinlogError *error)
{
	ByteCursor body = cursor_over(table->source.data, table->source.length);

	take_part(&body, 8); /* the id and flags */
	table->database = take_name(&body);
	table->name = take_name(&body);

	ByteCursor codes = take_part(&body, take_packed(&body));
	ByteCursor details = take_part(&body, take_packed(&body));

	take_part(&body, (codes.left + 7) / 8); /* which columns may be NULL */
	if (body.overrun || codes.left == 0 || codes.left > BINLOG_MAX_COLUMNS)
		return binlog_malformed(error, "table map");
	if ((table->columns = calloc(codes.left, sizeof(BinlogColumn))) == NULL)
		return binlog_no_room(error, "a table map");
	table->ncolumns = (int) codes.left;
	table->memory += codes.left * sizeof(BinlogColumn);
	for (int i = 0; i < table->ncolumns; i++)
	{
		BinlogColumn *column = &table->columns[i];
		int code = codes.at[i];

		*column = column_of(code, &details, &table->unreadable);
		if (table->unreadable.cause != 0)
			return true;
		column->compressed = code == CODE_BLOB_COMPRESSED || code == CODE_VARCHAR_COMPRESSED;
	}
	if (details.overrun || details.left > 0)
		return binlog_malformed(error, "column of a table map");
	return read_metadata(table, &body, writer, error);
}

BinlogTable *
binlog_table_parse(ByteSpan body, BinlogWriter writer, BinlogError *error)
{
	BinlogTable *table = calloc(1, sizeof(BinlogTable) + body.length);

	if (table == NULL)
	{
		binlog_no_room(error, "a table map");
		return NULL;
	}
	table->source = (ByteSpan){memcpy(table + 1, body.data, body.length), body.length};
	table->memory = sizeof(BinlogTable) + body.length;
	if (read_table(table, writer, error))
		return table;
	binlog_table_free(table);
	return NULL;
}

void
binlog_table_free(BinlogTable *table)
{
	for (int i = 0; i < table->ncolumns; i++)
		free(table->columns[i].labels);
	free(table->columns);
	free(table);
}
