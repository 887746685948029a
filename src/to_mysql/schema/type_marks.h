/*
 * type_marks.h
 *		Notices changes to a type that make stored values read differently.
 */
#ifndef CDC_TYPE_MARKS_H
#define CDC_TYPE_MARKS_H

#include "nodes/pg_list.h"

/* Of char *, sorted: see ShapeColumn. */
extern List *type_marks_read(Oid type);

extern bool type_marks_lost(List *old, List *new);

#endif
