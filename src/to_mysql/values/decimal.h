/*
 * decimal.h
 *		A decimal number on the stack, which every exact number passes through to be judged.
 */
#ifndef CDC_DECIMAL_H
#define CDC_DECIMAL_H

#include "lib/stringinfo.h"

/* More than any MySQL type holds.  Of a longer number, the last digit stands for all the rest. */
#define DECIMAL_DIGITS 96

/* The value is 0.digits times ten to the power of point.  No zero begins or ends the digits. */
typedef struct Decimal
{
	bool negative; /* never of zero */
	int ndigits;
	int point;
	char digits[DECIMAL_DIGITS];
} Decimal;

typedef enum NumberClass
{
	NUMBER_FINITE,
	NUMBER_INFINITE, /* with the sign in the Decimal */
	NUMBER_NAN
} NumberClass;

/* The text is a valid JSON number.  Returns where it ends. */
extern const char *decimal_from_text(Decimal *number, const char *text);
extern NumberClass decimal_from_numeric(Decimal *number, Datum numeric);

/* The fewest digits that read back as this value, as a real if single is set. */
extern NumberClass decimal_from_float(Decimal *number, double value, bool single);

/* The nearest double, which may be zero or infinite. */
extern double decimal_to_double(const Decimal *number);

/* Whether MySQL prints these very digits for value, which is the double nearest to them. */
extern bool decimal_survives_as_double(const Decimal *number, double value);

/* Rounds half away from zero.  Returns whether that changed the number. */
extern bool decimal_round(Decimal *number, int scale);

/* False if the number has a fraction, or is past 64 bits.  The sign is left out. */
extern bool decimal_magnitude(const Decimal *number, uint64 *magnitude);

extern bool decimal_equal(const Decimal *a, const Decimal *b);

/* Without an exponent. */
extern void decimal_append(StringInfo out, const Decimal *number);

#endif
