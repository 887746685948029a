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

/* The OIDs of the composite types' and tables' relations whose fields the type's values have. */
extern List *type_relations(Oid type);

/*
 * Whether the text of each value can be turned into that value again, and without running anything
 * that a user wrote.  The type is below all domains.
 */
extern bool type_reads_back(Oid type);

#endif
