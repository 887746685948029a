/*
 * cascade_analysis.h
 *		Which tables a cascade may reach, and whether it can be followed there.
 */
#ifndef CDC_FROM_MYSQL_READ_CASCADE_ANALYSIS_H
#define CDC_FROM_MYSQL_READ_CASCADE_ANALYSIS_H

#include "from_mysql/apply/ops.h"

/* is_exact is false for a table whose rows can no longer be known. */
typedef void (*CascadeVisitor)(SourceTable *table, bool is_exact, void *argument);

/* Visits the active tables on its way, the first included.  The change is a cascade or a doubt. */
extern void cascade_visit(const Change *change, CascadeVisitor visit, void *argument);

#endif
