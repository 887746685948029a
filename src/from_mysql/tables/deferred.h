/*
 * deferred.h
 *		Checks the deferrable unique and exclusion constraints of rows that have been written.
 */
#ifndef CDC_FROM_MYSQL_DEFERRED_H
#define CDC_FROM_MYSQL_DEFERRED_H

#include "executor/spi.h"
#include "lib/stringinfo.h"

/* The first columns of a result that deferred_add reads. */
#define ROW_PLACE "tableoid, ctid"
#define ROW_PLACE_COLUMNS 2

/* Appends the place of each row of the result to a buffer. */
extern void deferred_add(StringInfo places, const SPITupleTable *rows);

/* These throw at a violation, as the server would at a commit. */
extern void deferred_check(const StringInfoData *places);
extern void deferred_check_table(Oid relid);

#endif
