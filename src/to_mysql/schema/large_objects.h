/*
 * large_objects.h
 *		Finds the columns that refer to large objects, of which only the numbers are streamed.
 */
#ifndef CDC_LARGE_OBJECTS_H
#define CDC_LARGE_OBJECTS_H

#include "to_mysql/schema/shape.h"

/* Whether the column's values are OIDs or arrays of them.  The other functions need that. */
extern bool large_objects_possible(const ShapeColumn *column);

/* By its type or a trigger; and by one of its values.  Both work under a historic snapshot. */
extern bool large_objects_declared(const Shape *shape, const ShapeColumn *column);
extern bool large_objects_in_value(const ShapeColumn *column, Datum value);

/* Appends the warning for a column that is one. */
extern void large_objects_warn(const Shape *shape, const ShapeColumn *column, List **problems);

/* Appends it for each column of each Shape that is declared so, or so used in its first rows. */
extern void large_objects_check(List *shapes, List **problems);

#endif
