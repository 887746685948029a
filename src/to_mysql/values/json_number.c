/*
 * json_number.c
 *		Spells a number so that MySQL's JSON type keeps it.
 *
 * MySQL keeps whole numbers of 64 bits, and makes a double of any other.  Its parser gathers the
 * digits in a double and then scales that by a power of ten, rounding at each step, so that one in
 * ten ordinary doubles arrives as its neighbour.  But many spellings name the same double, and each
 * is rounded differently.  We repeat the parser's arithmetic, and take the first spelling that is
 * right both by it and by exact arithmetic; so a server with a better parser reads the same value.
 * A few doubles in 100,000 have no such spelling, and the caller must get them past the parser.
 */
#include "postgres.h"

#include <float.h>
#include <math.h>

#include "miscadmin.h"

#include "to_mysql/values/json_number.h"

#define MAX_POWER DBL_MAX_10_EXP
#define MAX_EXACT_POWER 22
#define MANTISSA_DIGITS 19
#define MAX_ZEROS 40

/* The digits of mantissa, then zeros, then "e" and the exponent. */
typedef struct Spelling
{
	bool negative;
	uint64 mantissa;
	int zeros;
	int exponent;
} Spelling;

static double
power_of_ten(int power)
{
	static double powers[MAX_POWER + 1];

	if (powers[power] == 0)
	{
		Decimal number = {.ndigits = 1, .point = power + 1, .digits = "1"};

		powers[power] = decimal_to_double(&number);
	}
	return powers[power];
}

static double
scaled(double value, int power)
{
	if (power < -MAX_POWER)
		return 0;
	return power >= 0 ? value * power_of_ten(power) : value / power_of_ten(-power);
}

/* The magnitude that MySQL reads.  It gathers digits in an integer for as long as they fit. */
static double
as_mysql_reads(const Spelling *spelling)
{
	uint64 limit = spelling->negative ? (uint64) PG_INT64_MAX + 1 : PG_UINT64_MAX;
	uint64 whole = spelling->mantissa;
	int zeros = spelling->zeros;
	double value;

	for (; zeros > 0 && whole <= limit / 10; zeros--)
		whole *= 10;
	for (value = (double) whole; zeros > 0; zeros--)
		value *= 10;
	if (spelling->exponent < -MAX_POWER)
		return scaled(scaled(value, -MAX_POWER), spelling->exponent + MAX_POWER);
	return scaled(value, spelling->exponent);
}

static void
append_spelling(StringInfo out, const Spelling *spelling)
{
	appendStringInfo(out, "%s" UINT64_FORMAT, spelling->negative ? "-" : "", spelling->mantissa);
	for (int i = 0; i < spelling->zeros; i++)
		appendStringInfoChar(out, '0');
	appendStringInfo(out, "e%d", spelling->exponent);
}

static bool
try_spelling(StringInfo out, const Spelling *spelling, double value)
{
	int start = out->len;

	/* A negative mantissa past 63 bits would leave the integer one digit earlier. */
	if ((spelling->negative && spelling->mantissa > PG_INT64_MAX) ||
		as_mysql_reads(spelling) != fabs(value))
		return false;
	append_spelling(out, spelling);
	if (strtod(out->data + start, NULL) == value)
		return true;
	out->data[out->len = start] = '\0';
	return false;
}

/* The number has at most MANTISSA_DIGITS digits; zeros make them ndigits. */
static Spelling
spelling_of(const Decimal *number, int ndigits)
{
	Spelling spelling = {.negative = number->negative, .exponent = number->point - ndigits};

	for (int i = 0; i < ndigits; i++)
		spelling.mantissa =
			spelling.mantissa * 10 + (i < number->ndigits ? number->digits[i] - '0' : 0);
	return spelling;
}

/* Tries mantissas across the range that names the value, each with ever more zeros after it. */
static bool
try_longer_spellings(StringInfo out, double value, int ndigits)
{
	static const int eighths_of_ulp[] = {0, 2, -2, 3, -3};
	char text[32];
	Decimal digits;
	Spelling middle;
	double eighth;

	snprintf(text, sizeof(text), "%.*e", ndigits - 1, value);
	decimal_from_text(&digits, text);
	middle = spelling_of(&digits, ndigits);
	eighth =
		(double) middle.mantissa * ((fabs(value) - nextafter(fabs(value), 0)) / fabs(value)) / 8;
	for (int zeros = 0; zeros <= MAX_ZEROS; zeros++)
		for (size_t i = 0; i < lengthof(eighths_of_ulp); i++)
		{
			Spelling spelling = {middle.negative,
								 middle.mantissa + (uint64) (int64) (eighth * eighths_of_ulp[i]),
								 zeros, middle.exponent - zeros};

			if (try_spelling(out, &spelling, value))
				return true;
		}
	return false;
}

/* Returns false, having appended a stand-in, if no spelling gives the value. */
static bool
append_double(StringInfo out, double value)
{
	Decimal shortest;
	Spelling spelling;

	CHECK_FOR_INTERRUPTS();
	if (value == 0)
	{
		appendStringInfoString(out, "0.0");
		return true;
	}
	decimal_from_float(&shortest, value, false);
	spelling = spelling_of(&shortest, shortest.ndigits);
	if (try_spelling(out, &spelling, value) ||
		try_longer_spellings(out, value, MANTISSA_DIGITS - 1) ||
		try_longer_spellings(out, value, MANTISSA_DIGITS))
		return true;
	if (isinf(as_mysql_reads(&spelling)))
		appendStringInfoChar(out, '0');
	else
		append_spelling(out, &spelling);
	return false;
}

bool
json_number_append(StringInfo out, const Decimal *number, bool had_point, bool is_double,
				   double *unspelt)
{
	uint64 magnitude;
	double nearest;
	double stored;

	*unspelt = 0;
	if (decimal_magnitude(number, &magnitude) &&
		(!number->negative || magnitude <= (uint64) PG_INT64_MAX + 1))
	{
		decimal_append(out, number);
		if (had_point && number->point < DBL_DIG)
			appendStringInfoString(out, ".0");
		return true;
	}

	/* Here the parser divides one exact double by another, which is right. */
	if (number->ndigits <= DBL_DIG && number->point < number->ndigits &&
		number->ndigits - number->point <= MAX_EXACT_POWER)
	{
		decimal_append(out, number);
		return true;
	}
	nearest = decimal_to_double(number);
	stored = isinf(nearest) ? copysign(DBL_MAX, nearest) : nearest;
	if (!append_double(out, stored))
		*unspelt = stored;
	return is_double || decimal_survives_as_double(number, nearest);
}
