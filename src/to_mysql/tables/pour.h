/*
 * pour.h
 *		Replaces the rows of a target table that must stay with those of its shadow.
 */
#ifndef CDC_POUR_H
#define CDC_POUR_H

#include "to_mysql/tables/table.h"

/* Outside a transaction.  Throws if the table that stays cannot take the rows. */
extern const Binding *pour_bind(const Table *table, const TargetTable *live);

/*
 * With no batch under way: adds the statements to the open one, and returns the names of the tables
 * to drop once that has committed.  Leaves the table pending if its shadow is of no use.
 */
extern List *pour_in(Table *table);

#endif
