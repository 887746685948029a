/*
 * indexes.h
 *		The plain indexes that the bridge keeps on its tables.
 */
#ifndef CDC_FROM_MYSQL_INDEXES_H
#define CDC_FROM_MYSQL_INDEXES_H

#include "from_mysql/tables/definition.h"

/*
 * Inside a transaction.  Builds those that the table lacks, and drops those that the bridge made
 * and no longer wants.  Without all, only those are wanted that a copy needs already.
 */
extern void target_match_indexes(const Definition *definition, Oid relid, bool all);

/* An expression of the column that is equal where MySQL's collation takes values for equal. */
extern char *target_comparable(const Field *field, const char *operand);

#endif
