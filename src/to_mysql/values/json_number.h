/*
 * json_number.h
 *		Spells a number so that MySQL's JSON type keeps it.
 */
#ifndef CDC_JSON_NUMBER_H
#define CDC_JSON_NUMBER_H

#include "to_mysql/values/decimal.h"

/*
 * Appends the number, or the nearest that MySQL keeps, and returns whether it is exact.  A whole
 * number that had a point or an exponent keeps ".0" where it can.  With is_double, the number only
 * names a double, for which MySQL may print other digits.
 *
 * Where no spelling will do, it appends a stand-in and puts the double into unspelt; else zero.
 */
extern bool json_number_append(StringInfo out, const Decimal *number, bool had_point,
							   bool is_double, double *unspelt);

#endif
