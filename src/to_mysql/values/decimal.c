/*
 * decimal.c
 *		Reads, rounds and writes decimal numbers without allocating.
 */
#include "postgres.h"

#include <float.h>
#include <math.h>

#include "common/int.h"
#include "common/shortest_dec.h"
#include "fmgr.h"

#include "compat.h"
#include "to_mysql/values/decimal.h"

/* The stored form of numeric, which pg_upgrade keeps the same in every version. */
#define STORED_FORM_MASK 0xC000
#define STORED_NEGATIVE 0x4000
#define STORED_SHORT 0x8000
#define STORED_SPECIAL 0xC000
#define STORED_NAN 0xC000
#define STORED_MINUS_INFINITY 0xF000
#define STORED_SHORT_NEGATIVE 0x2000
#define STORED_SHORT_WEIGHT_SIGN 0x0040
#define STORED_SHORT_WEIGHT_MASK 0x003F
#define STORED_GROUP_DIGITS 4

/* Far past every range, and far from overflow when the length of a text is added. */
#define MAX_EXPONENT 10000000

static inline void
start(Decimal *number, bool negative, int point)
{
	number->negative = negative;
	number->ndigits = 0;
	number->point = point;
}

static inline void
add_digit(Decimal *number, int digit)
{
	if (digit == 0 && number->ndigits == 0)
		number->point--;
	else if (number->ndigits < DECIMAL_DIGITS)
		number->digits[number->ndigits++] = (char) ('0' + digit);
	else if (digit != 0)
		number->digits[DECIMAL_DIGITS - 1] = '1';
}

static inline void
finish(Decimal *number)
{
	while (number->ndigits > 0 && number->digits[number->ndigits - 1] == '0')
		number->ndigits--;
	if (number->ndigits == 0)
		start(number, false, 0);
}

const char *
decimal_from_text(Decimal *number, const char *text)
{
	start(number, *text == '-', 0);
	for (text += number->negative; isdigit((unsigned char) *text); text++)
	{
		number->point++;
		add_digit(number, *text - '0');
	}
	if (*text == '.')
		for (text++; isdigit((unsigned char) *text); text++)
			add_digit(number, *text - '0');
	if (*text == 'e' || *text == 'E')
	{
		char *end;
		long exponent = strtol(text + 1, &end, 10);

		number->point += (int) Max(Min(exponent, MAX_EXPONENT), -MAX_EXPONENT);
		text = end;
	}
	finish(number);
	return text;
}

static inline uint16
take_word(const char **at)
{
	uint16 word;

	memcpy(&word, *at, sizeof(word));
	*at += sizeof(word);
	return word;
}

NumberClass
decimal_from_numeric(Decimal *number, Datum numeric)
{
	const struct varlena *stored = PG_DETOAST_DATUM_PACKED(numeric);
	const char *at = VARDATA_ANY(stored);
	const char *end = at + VARSIZE_ANY_EXHDR(stored);
	uint16 header = take_word(&at);
	bool negative;
	int weight;

	if ((header & STORED_FORM_MASK) == STORED_SPECIAL)
	{
		start(number, header == STORED_MINUS_INFINITY, 0);
		return header == STORED_NAN ? NUMBER_NAN : NUMBER_INFINITE;
	}
	if ((header & STORED_FORM_MASK) == STORED_SHORT)
	{
		negative = (header & STORED_SHORT_NEGATIVE) != 0;
		weight = (header & STORED_SHORT_WEIGHT_MASK) - (header & STORED_SHORT_WEIGHT_SIGN);
	}
	else
	{
		negative = (header & STORED_FORM_MASK) == STORED_NEGATIVE;
		weight = (int16) take_word(&at);
	}
	start(number, negative, (weight + 1) * STORED_GROUP_DIGITS);
	while (at < end)
	{
		int group = take_word(&at);

		add_digit(number, group / 1000);
		add_digit(number, group / 100 % 10);
		add_digit(number, group / 10 % 10);
		add_digit(number, group % 10);
	}
	finish(number);
	return NUMBER_FINITE;
}

NumberClass
decimal_from_float(Decimal *number, double value, bool single)
{
	char text[DOUBLE_SHORTEST_DECIMAL_LEN];

	if (!isfinite(value))
	{
		start(number, value < 0, 0);
		return isnan(value) ? NUMBER_NAN : NUMBER_INFINITE;
	}
	if (single)
		float_to_shortest_decimal_buf((float) value, text);
	else
		double_to_shortest_decimal_buf(value, text);
	decimal_from_text(number, text);
	return NUMBER_FINITE;
}

double
decimal_to_double(const Decimal *number)
{
	char text[DECIMAL_DIGITS + 16];

	snprintf(text, sizeof(text), "%s0%.*se%d", number->negative ? "-" : "", number->ndigits,
			 number->digits, number->point - number->ndigits);
	return strtod(text, NULL);
}

bool
decimal_survives_as_double(const Decimal *number, double value)
{
	Decimal printed;

	if (number->ndigits <= DBL_DIG && isnormal(value))
		return true;
	if (decimal_from_float(&printed, value, false) != NUMBER_FINITE ||
		!decimal_equal(&printed, number))
		return false;

	/* Unlike PostgreSQL, MySQL also takes fewer digits that lie halfway to the next double. */
	if (printed.ndigits <= DBL_DIG)
		return true;
	decimal_round(&printed, printed.ndigits - 1 - printed.point);
	return decimal_to_double(&printed) != value;
}

bool
decimal_round(Decimal *number, int scale)
{
	int keep = number->point + scale;
	bool up;

	if (keep >= number->ndigits)
		return false;
	up = keep >= 0 && number->digits[keep] >= '5';
	while (up && keep > 0 && number->digits[keep - 1] == '9')
		keep--;
	number->ndigits = Max(keep, 0);
	if (up && keep > 0)
		number->digits[keep - 1]++;
	else if (up)
	{
		add_digit(number, 1);
		number->point++;
	}
	finish(number);
	return true;
}

bool
decimal_magnitude(const Decimal *number, uint64 *magnitude)
{
	*magnitude = 0;
	for (int i = 0; i < number->point; i++)
		if (pg_mul_u64_overflow(*magnitude, 10, magnitude) ||
			pg_add_u64_overflow(*magnitude, i < number->ndigits ? number->digits[i] - '0' : 0,
								magnitude))
			return false;
	return number->ndigits <= number->point;
}

bool
decimal_equal(const Decimal *a, const Decimal *b)
{
	return a->negative == b->negative && a->point == b->point && a->ndigits == b->ndigits &&
		   memcmp(a->digits, b->digits, a->ndigits) == 0;
}

void
decimal_append(StringInfo out, const Decimal *number)
{
	char *at;

	enlargeStringInfo(out, abs(number->point) + number->ndigits + 3);
	at = out->data + out->len;
	if (number->negative)
		*at++ = '-';
	if (number->point <= 0)
		*at++ = '0';
	for (int i = Min(number->point, 0); i < Max(number->point, number->ndigits); i++)
	{
		if (i == number->point)
			*at++ = '.';
		*at++ = (char) (i >= 0 && i < number->ndigits ? number->digits[i] : '0');
	}
	*at = '\0';
	out->len = (int) (at - out->data);
}
