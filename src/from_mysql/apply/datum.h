/*
 * datum.h
 *		Makes a value of a Row into one of the type that its target column has.
 */
#ifndef CDC_FROM_MYSQL_DATUM_H
#define CDC_FROM_MYSQL_DATUM_H

#include "access/tupdesc.h"
#include "fmgr.h"

#include "from_mysql/tables/definition.h"

typedef struct Conversion
{
	Datum (*convert)(struct Conversion *conversion, const char *value, uint32 length);
	const Field *field;
	int attribute; /* from 0 */
	Oid type;
	int32 typmod;
	bool is_domain; /* which may refuse NULL */
	bool is_computed; /* a generated column, which takes no value */

	/* Private. */
	Oid base_type;
	FmgrInfo input;
	Oid input_parameter;
	bool may_round;
} Conversion;

/* Inside a transaction.  convert throws on a value that the type refuses or would round. */
extern void conversion_prepare(Conversion *conversion, const Field *field, TupleDesc descriptor,
							   int attribute);

/* Throws if the column's domain refuses NULL. */
extern void conversion_check_null(Conversion *conversion);

#endif
