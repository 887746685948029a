/*
 * compat.h
 *		Every difference between the supported PostgreSQL versions, 15 to 18.
 */
#ifndef CDC_COMPAT_H
#define CDC_COMPAT_H

#if PG_VERSION_NUM < 150000
#error "cdc_bridge needs PostgreSQL 15 or later"
#endif

#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#endif

/* Processes and shared memory */

/* Catalogs */

#if PG_VERSION_NUM >= 180000
#include "access/htup_details.h"
#include "catalog/pg_constraint.h"
#endif

/* From 18 on, a NOT NULL constraint may be NOT VALID, and its column may then hold NULLs. */
static inline bool
compat_not_null_is_valid(Oid relid pg_attribute_unused(), int16 attnum pg_attribute_unused())
{
#if PG_VERSION_NUM >= 180000
	HeapTuple tuple = findNotNullConstraintAttnum(relid, attnum);

	return tuple != NULL && ((Form_pg_constraint) GETSTRUCT(tuple))->convalidated;
#else
	return true;
#endif
}

#if PG_VERSION_NUM < 180000
#define ATTRIBUTE_GENERATED_VIRTUAL 'v'
#endif

/* Values */

/* Decoding and scans */

#endif
