/*
 * partitions.h
 *		Follows rows that come and go with whole relations, for which the WAL has no row changes.
 */
#ifndef CDC_PARTITIONS_H
#define CDC_PARTITIONS_H

#include "to_mysql/tables/table.h"

/* Removes the rows of these leaves of the table's shape from the target. */
extern void partitions_empty(Table *table, List *relids);

/* Follows the difference between the leaves of the old shape and those of the table's. */
extern void partitions_follow(Table *table, const Shape *old);

#endif
