/*
 * own_indexes.h
 *		Gives a shadow table the indexes that the user added to the table that it will replace.
 */
#ifndef CDC_OWN_INDEXES_H
#define CDC_OWN_INDEXES_H

#include "to_mysql/tables/table.h"

/* The ALTER TABLE, in UTF-8, that adds the next of them; NULL once the shadow has them all. */
extern char *own_indexes_next(const Table *table, const TargetTable *live);

/* The ColumnRenamer from the table that a shadow replaces to the shadow.  Its argument is the
 * Table. */
extern const char *own_successor(const void *table, const char *name);

#endif
