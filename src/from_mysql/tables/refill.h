/*
 * refill.h
 *		Gives a target the rows of its shadow, with the values that it has in columns of its own.
 */
#ifndef CDC_FROM_MYSQL_REFILL_H
#define CDC_FROM_MYSQL_REFILL_H

#include "from_mysql/tables/registry.h"

typedef struct Refill Refill;

/* In one transaction.  Between the two, the caller empties the target, and may alter it. */
extern Refill *refill_begin(const SourceTable *table);
extern void refill_finish(const Refill *refill);

#endif
