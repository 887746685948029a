/*
 * own_parts.h
 *		Keeps what the user has added to a table of the bridge's, other than indexes.
 */
#ifndef CDC_OWN_PARTS_H
#define CDC_OWN_PARTS_H

#include "to_mysql/tables/table.h"

/* Gives the shadow the defaults and the remark of the table that it is about to replace. */
extern void own_parts_carry(const Table *table, const TargetTable *live);

/*
 * The ALTER TABLE from the table's shape to the new one, with the clauses that make the user's
 * expressions follow renamed columns.  statement may be NULL.
 */
extern const char *own_parts_follow(const Table *table, const Shape *new, const TargetTable *target,
									const char *statement);

/* Throws if the new shape needs the name of a column in which the user has values. */
extern void own_parts_refuse_clash(Table *table, const Shape *new);

#endif
