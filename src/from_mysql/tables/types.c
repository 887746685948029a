/*
 * types.c
 *		Gives each MySQL type the plainest PostgreSQL type that holds all its values.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"

#include "from_mysql/tables/types.h"
#include "mysql/column_type.h"

/* A B-tree entry holds 2,704 bytes. */
#define MAX_INDEXED_BYTES 2600

/* The types that column_type_parse does not know, because nothing is ever written into them. */
static const struct
{
	const char *prefix;
	TypeMapping mapping;
} other_types[] = {
	{"inet4", {VALUE_INET4, "inet", 0, true}},        {"inet6", {VALUE_INET6, "inet", 0, true}},
	{"geom", {VALUE_BYTES, "bytea", 0, false}},       {"point", {VALUE_BYTES, "bytea", 0, false}},
	{"linestring", {VALUE_BYTES, "bytea", 0, false}}, {"polygon", {VALUE_BYTES, "bytea", 0, false}},
	{"multi", {VALUE_BYTES, "bytea", 0, false}},      {"vector", {VALUE_BYTES, "bytea", 0, false}},
};

static const char *
integer_type(const ColumnType *type)
{
	int64 bits = type->length * 8 + type->is_unsigned;

	if (bits <= 16)
		return "smallint";
	if (bits <= 32)
		return "integer";
	return bits <= 64 ? "bigint" : "numeric(20,0)";
}

static TypeMapping
short_type(ValueKind kind, const char *target_type)
{
	return (TypeMapping){.kind = kind, .target_type = target_type, .fits_index = true};
}

/* In SQL_ASCII a length counts bytes. */
static TypeMapping
character_type(int length)
{
	bool bounded = length > 0 && GetDatabaseEncoding() != PG_SQL_ASCII;

	return (TypeMapping){.kind = VALUE_TEXT,
						 .target_type =
							 bounded ? psprintf("character varying(%d)", length) : "text",
						 .fits_index = length * MAX_MULTIBYTE_CHAR_LEN <= MAX_INDEXED_BYTES};
}

static TypeMapping
map_parsed(const ColumnType *type, bool mariadb)
{
	int length = (int) type->length;

	switch (type->kind)
	{
		case COLUMN_INTEGER:
			return short_type(VALUE_INTEGER, integer_type(type));
		case COLUMN_YEAR:
			return short_type(VALUE_INTEGER, "smallint");
		case COLUMN_DECIMAL:
			return short_type(VALUE_DECIMAL, psprintf("numeric(%d,%d)", length, type->scale));
		case COLUMN_FLOAT:
			return short_type(VALUE_FLOAT, "real");
		case COLUMN_DOUBLE:
			return short_type(VALUE_DOUBLE, "double precision");
		case COLUMN_BIT:
			return (TypeMapping){VALUE_BITS, psprintf("bit(%d)", length), length, true};
		case COLUMN_CHAR:
		case COLUMN_VARCHAR:
			return character_type(length);
		case COLUMN_TEXT:
			return (TypeMapping){.kind = VALUE_TEXT, .target_type = "text"};
		case COLUMN_ENUM:
		case COLUMN_SET:
			return short_type(VALUE_LABELS, "text");
		case COLUMN_BINARY:
			return (TypeMapping){VALUE_BYTES, "bytea", length, true};
		case COLUMN_VARBINARY:
		case COLUMN_BLOB:
			return (TypeMapping){VALUE_BYTES, "bytea", 0, type->length <= MAX_INDEXED_BYTES};
		case COLUMN_JSON:
			/* MariaDB's is text, whose spaces, order and repeated keys are part of the value. */
			return (TypeMapping){.kind = VALUE_JSON, .target_type = mariadb ? "json" : "jsonb"};
		case COLUMN_DATE:
			return short_type(VALUE_DATE, "date");
		case COLUMN_TIME:
			return short_type(VALUE_TIME, "interval");
		case COLUMN_DATETIME:
			return short_type(VALUE_DATETIME, "timestamp without time zone");
		case COLUMN_TIMESTAMP:
			return short_type(VALUE_DATETIME, "timestamp with time zone");
		case COLUMN_UUID:
			return short_type(VALUE_UUID, "uuid");
	}
	pg_unreachable();
}

TypeMapping
type_mapping(const char *source_type, bool mariadb, bool tinyint1_as_boolean)
{
	const ColumnType *type = column_type_parse(source_type);

	if (tinyint1_as_boolean && (pg_strncasecmp(source_type, "tinyint(1)", 10) == 0 ||
								pg_strncasecmp(source_type, "bool", 4) == 0))
		return short_type(VALUE_FLAG, "boolean");
	if (type != NULL)
		return map_parsed(type, mariadb);
	for (size_t i = 0; i < lengthof(other_types); i++)
		if (pg_strncasecmp(source_type, other_types[i].prefix, strlen(other_types[i].prefix)) == 0)
			return other_types[i].mapping;
	return (TypeMapping){.kind = VALUE_UNKNOWN, .target_type = "text"};
}
