/*
 * number.c
 *		Literals for MySQL's integer, decimal and floating-point columns.
 */
#include "postgres.h"

#include <float.h>
#include <math.h>

#include "catalog/pg_type.h"
#include "common/shortest_dec.h"
#include "utils/builtins.h"
#include "utils/varbit.h"

#include "to_mysql/values/decimal.h"
#include "to_mysql/values/encoder.h"

#define EXCESS_DIGITS "a number with so many digits"
#define NEGATIVE "a negative number"
#define FIRST_YEAR 1901
#define LAST_YEAR 2155

static inline int64
read_integer(SourceKind kind, Datum value)
{
	switch (kind)
	{
		case SOURCE_BOOL:
			return DatumGetBool(value);
		case SOURCE_INT2:
			return DatumGetInt16(value);
		case SOURCE_INT4:
			return DatumGetInt32(value);
		case SOURCE_OID:
			return DatumGetObjectId(value);
		default:
			return DatumGetInt64(value);
	}
}

static inline double
read_float(SourceKind kind, Datum value)
{
	return kind == SOURCE_FLOAT4 ? DatumGetFloat4(value) : DatumGetFloat8(value);
}

static NumberClass
read_decimal(SourceKind kind, Datum value, Decimal *number)
{
	char text[MAXINT8LEN + 1];

	switch (kind)
	{
		case SOURCE_NUMERIC:
			return decimal_from_numeric(number, value);
		case SOURCE_MONEY:
			return decimal_from_numeric(number, DirectFunctionCall1(cash_numeric, value));
		case SOURCE_FLOAT4:
		case SOURCE_FLOAT8:
			return decimal_from_float(number, read_float(kind, value), kind == SOURCE_FLOAT4);
		default:
			pg_lltoa(read_integer(kind, value), text);
			decimal_from_text(number, text);
			return NUMBER_FINITE;
	}
}

static const char *
append_limit(const ValueEncoder *encoder, bool lowest, StringInfo out)
{
	if (lowest)
		appendStringInfo(out, INT64_FORMAT, encoder->min);
	else
		appendStringInfo(out, UINT64_FORMAT, encoder->max);
	return OUT_OF_RANGE;
}

static const char *
put_integer(ValueEncoder *encoder, Datum value, StringInfo out)
{
	int64 number = read_integer(encoder->source.kind, value);

	if (number < encoder->min || (number > 0 && (uint64) number > encoder->max))
		return append_limit(encoder, number < encoder->min, out);
	enlargeStringInfo(out, MAXINT8LEN + 1);
	out->len += pg_lltoa(number, out->data + out->len);
	return NULL;
}

static const char *
put_whole_number(ValueEncoder *encoder, Datum value, StringInfo out)
{
	Decimal number;
	NumberClass class = read_decimal(encoder->source.kind, value, &number);
	bool rounded = decimal_round(&number, 0);
	uint64 magnitude;

	if (class == NUMBER_NAN)
		return "NaN";
	if (class == NUMBER_INFINITE)
	{
		append_limit(encoder, number.negative, out);
		return "infinity";
	}
	if (!decimal_magnitude(&number, &magnitude))
		return append_limit(encoder, number.negative, out);
	if (number.negative ? encoder->min >= 0 || magnitude > 0 - (uint64) encoder->min
						: encoder->min > 0 && magnitude < (uint64) encoder->min)
		return append_limit(encoder, true, out);
	if (!number.negative && magnitude > encoder->max)
		return append_limit(encoder, false, out);
	decimal_append(out, &number);
	return rounded ? "a fraction" : NULL;
}

static const char *
put_decimal(ValueEncoder *encoder, Datum value, StringInfo out)
{
	const ColumnType *type = encoder->type;
	int whole_digits = (int) type->length - type->scale;
	Decimal number;
	NumberClass class = read_decimal(encoder->source.kind, value, &number);
	const char *fault = NULL;

	if (class == NUMBER_NAN)
		return "NaN";
	if (number.negative && type->is_unsigned)
	{
		appendStringInfoChar(out, '0');
		return NEGATIVE;
	}
	if (decimal_round(&number, type->scale))
		fault = "a number with so many decimal places";
	if (class == NUMBER_INFINITE || number.point > whole_digits)
	{
		fault = class == NUMBER_INFINITE ? "infinity" : OUT_OF_RANGE;
		number.point = whole_digits;
		number.ndigits = (int) type->length;
		memset(number.digits, '9', number.ndigits);
	}
	decimal_append(out, &number);
	return fault;
}

/*
 * MySQL reads every such literal as a double, and compares a FLOAT as one.  So a real is written
 * with the digits of the double that equals it: its own shortest digits would not match in a WHERE,
 * and those of the largest real would overflow.
 */
static const char *
append_float(const ColumnType *type, double number, StringInfo out)
{
	double limit = type->kind == COLUMN_FLOAT ? FLT_MAX : DBL_MAX;
	double stored = number;
	const char *fault = NULL;

	if (isnan(number))
		return "NaN";
	if (number < 0 && type->is_unsigned)
	{
		stored = 0;
		fault = NEGATIVE;
	}
	else if (fabs(number) > limit)
	{
		stored = copysign(limit, number);
		fault = isinf(number) ? "infinity" : OUT_OF_RANGE;
	}
	else if (type->kind == COLUMN_FLOAT)
	{
		stored = (float) number;
		fault = stored == number ? NULL : EXCESS_DIGITS;
	}
	enlargeStringInfo(out, DOUBLE_SHORTEST_DECIMAL_LEN);
	out->len += double_to_shortest_decimal_buf(stored == 0 ? 0 : stored, out->data + out->len);
	return fault;
}

static const char *
put_float(ValueEncoder *encoder, Datum value, StringInfo out)
{
	return append_float(encoder->type, read_float(encoder->source.kind, value), out);
}

/* An exact number fits a floating-point column that gives its digits back. */
static const char *
put_decimal_as_float(ValueEncoder *encoder, Datum value, StringInfo out)
{
	Decimal number;
	Decimal stored;
	NumberClass class = read_decimal(encoder->source.kind, value, &number);
	double nearest = decimal_to_double(&number);
	bool exact;
	const char *fault;

	if (class == NUMBER_NAN)
		return "NaN";
	if (class == NUMBER_INFINITE)
		return append_float(encoder->type, number.negative ? -INFINITY : INFINITY, out);
	if (encoder->type->kind == COLUMN_FLOAT && fabs(nearest) <= FLT_MAX)
	{
		nearest = (float) nearest;
		decimal_from_float(&stored, nearest, true);
		exact = decimal_equal(&stored, &number);
	}
	else
		exact = decimal_survives_as_double(&number, nearest);
	fault = append_float(encoder->type, nearest, out);
	if (isinf(nearest))
		return OUT_OF_RANGE;
	return fault != NULL || exact ? fault : EXCESS_DIGITS;
}

static const char *
put_bits(ValueEncoder *encoder, Datum value, StringInfo out)
{
	VarBit *bits = DatumGetVarBitP(value);
	uint64 number = 0;

	if (VARBITLEN(bits) != encoder->type->length)
		return "a bit string of this length";
	for (size_t i = 0; i < VARBITBYTES(bits); i++)
		number = number << BITS_PER_BYTE | VARBITS(bits)[i];
	appendStringInfo(out, UINT64_FORMAT, number >> VARBITPAD(bits));
	return NULL;
}

static void
set_limits(ValueEncoder *encoder)
{
	const ColumnType *type = encoder->type;
	int bits = (int) (type->kind == COLUMN_BIT ? type->length : type->length * BITS_PER_BYTE);

	if (type->kind == COLUMN_YEAR)
	{
		encoder->min = FIRST_YEAR;
		encoder->max = LAST_YEAR;
		return;
	}
	encoder->min = 0;
	encoder->max = PG_UINT64_MAX >> (64 - bits);
	if (type->kind == COLUMN_INTEGER && !type->is_unsigned)
	{
		encoder->max >>= 1;
		encoder->min = -(int64) encoder->max - 1;
	}
}

PutValue
number_choose(ValueEncoder *encoder)
{
	SourceKind source = encoder->source.kind;

	if (encoder->source.type == BITOID && encoder->type->kind == COLUMN_BIT)
		return put_bits;
	if (source > SOURCE_MONEY)
		return NULL;
	switch (encoder->type->kind)
	{
		case COLUMN_INTEGER:
		case COLUMN_BIT:
		case COLUMN_YEAR:
			set_limits(encoder);
			return source <= SOURCE_OID ? put_integer : put_whole_number;
		case COLUMN_DECIMAL:
			return put_decimal;
		case COLUMN_FLOAT:
		case COLUMN_DOUBLE:
			if (encoder->type->length > 0)
				return NULL;
			return source == SOURCE_FLOAT4 || source == SOURCE_FLOAT8 ? put_float
																	  : put_decimal_as_float;
		default:
			return NULL;
	}
}
