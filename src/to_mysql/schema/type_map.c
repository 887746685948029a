/*
 * type_map.c
 *		The type table.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "utils/lsyscache.h"
#include "utils/pg_locale.h"

#include "compat.h"
#include "to_mysql/schema/type_map.h"

#define MAX_DECIMAL_DIGITS 65
#define MAX_DECIMAL_SCALE 30
#define MONEY_DIGITS 19
#define MAX_MONEY_SCALE 10 /* PostgreSQL takes any more for two */
#define MAX_VARCHAR_CHARACTERS 16383

/* A NULL spelling stands for text of that many characters. */
static const struct
{
	Oid type;
	MappedType mapped;
} fixed_types[] = {
	{BOOLOID, {"TINYINT(1)", 0, false}},
	{INT2OID, {"SMALLINT", 0, false}},
	{INT4OID, {"INT", 0, false}},
	{INT8OID, {"BIGINT", 0, false}},
	{FLOAT4OID, {"FLOAT", 0, true}},
	{FLOAT8OID, {"DOUBLE", 0, true}},
	{BYTEAOID, {"LONGBLOB", 0, false}},
	{DATEOID, {"DATE", 0, true}},
	{TIMEOID, {"TIME(6)", 0, false}},
	{TIMESTAMPOID, {"DATETIME(6)", 0, true}},
	{TIMESTAMPTZOID, {"DATETIME(6)", 0, true}},
	{UUIDOID, {"CHAR(36)", 36, false}},
	{JSONBOID, {"JSON", 0, true}},
	{CHAROID, {NULL, 4, false}},
	{NAMEOID, {NULL, NAMEDATALEN - 1, false}},
	{OIDOID, {NULL, 10, false}},
	{INETOID, {NULL, 49, false}},
	{CIDROID, {NULL, 49, false}},
	{MACADDROID, {NULL, 17, false}},
	{MACADDR8OID, {NULL, 23, false}},
	{PG_LSNOID, {NULL, 17, false}},
	{TIMETZOID, {NULL, 24, false}},
	{INTERVALOID, {NULL, 80, false}},
};

const char *
type_map_text(int64 characters)
{
	return characters <= 0xFFFF / 4     ? "TEXT"
		   : characters <= 0xFFFFFF / 4 ? "MEDIUMTEXT"
										: "LONGTEXT";
}

static MappedType
as_text(int64 characters)
{
	return (MappedType){characters <= MAX_VARCHAR_CHARACTERS
							? psprintf("VARCHAR(%d)", (int) characters)
							: type_map_text(characters),
						characters, false};
}

static MappedType
map_numeric(int32 typmod)
{
	/* The scale is a signed number of 11 bits, and may lie outside the precision on either side. */
	int precision = ((typmod - VARHDRSZ) >> 16) & 0xFFFF;
	int scale = (((typmod - VARHDRSZ) & 0x7FF) ^ 0x400) - 0x400;
	int before_point = Max(precision - scale, 0);
	int after_point = Max(scale, 0);

	if (before_point + after_point > MAX_DECIMAL_DIGITS || after_point > MAX_DECIMAL_SCALE)
		return as_text(before_point + after_point + (int) strlen("-0."));
	return (MappedType){psprintf("DECIMAL(%d,%d)", before_point + after_point, after_point), 0,
						true};
}

static MappedType
map_money(void)
{
	int places = (unsigned char) PGLC_localeconv()->frac_digits;
	int scale = places > 2 && places <= MAX_MONEY_SCALE ? places : 2;

	return (MappedType){psprintf("DECIMAL(%d,%d)", MONEY_DIGITS + scale, scale), 0, true};
}

MappedType
type_map(const ShapeColumn *column)
{
	Oid type = column->type;

	for (size_t i = 0; i < lengthof(fixed_types); i++)
		if (fixed_types[i].type == type)
			return fixed_types[i].mapped.spelling != NULL
					   ? fixed_types[i].mapped
					   : as_text(fixed_types[i].mapped.characters);
	if (type == MONEYOID)
		return map_money();
	if (type == NUMERICOID)
		return column->typmod >= VARHDRSZ ? map_numeric(column->typmod)
										  : (MappedType){"DECIMAL(65,30)", 0, true};
	if ((type == VARCHAROID || type == BPCHAROID) && column->typmod > VARHDRSZ)
		return as_text(column->typmod - VARHDRSZ);
	if ((type == BITOID || type == VARBITOID) && column->typmod > 0)
		return as_text(column->typmod);
	if (type_is_array(type))
		return (MappedType){"JSON", 0, true};
	return as_text(type_is_enum(type) ? NAMEDATALEN - 1 : UNBOUNDED);
}

bool
type_map_holds_text(const ColumnType *type, int64 characters)
{
	return (type->kind == COLUMN_VARCHAR && type->length >= characters) ||
		   (type->kind == COLUMN_TEXT && type->length / 4 >= characters);
}

bool
type_map_can_be_unfit(const ShapeColumn *column)
{
	MappedType mapped = type_map(column);

	/* Other encodings have characters that Unicode lacks. */
	if (mapped.has_unfit_values || (mapped.characters > 0 && GetDatabaseEncoding() != PG_UTF8))
		return true;
	if (strcmp(mapped.spelling, column->target_type) == 0)
		return false;
	return mapped.characters == 0 ||
		   !type_map_holds_text(column_type_parse(column->target_type), mapped.characters);
}
