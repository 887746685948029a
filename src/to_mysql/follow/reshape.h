/*
 * reshape.h
 *		Takes one table, and its target table, from its old shape to a new one.
 */
#ifndef CDC_RESHAPE_H
#define CDC_RESHAPE_H

#include "to_mysql/follow/permission.h"

/* Does nothing if the shapes are equal.  It leaves the target table's name alone. */
extern void reshape_table(Table *table, const Shape *shape, ReshapeCause cause);

/* For DDL that cannot be followed exactly.  why follows "because". */
extern void reshape_by_copy(Table *table, const Shape *shape, const char *why);

extern bool reshape_same_columns(const Shape *a, const Shape *b);

/*
 * Takes from the shape what pg_upgrade changes with no change of meaning.  finish_upgrade has made
 * sure that rows and filter are the same.
 */
extern void reshape_after_upgrade(Table *table, const Shape *shape);

#endif
