/*
 * reach.h
 *		Which tables a cascade may reach, and whether it can be followed there.
 */
#ifndef CDC_FROM_MYSQL_REACH_H
#define CDC_FROM_MYSQL_REACH_H

#include "from_mysql/apply/ops.h"

/* is_exact is false for a table whose rows can no longer be known. */
typedef void (*ReachVisitor)(SourceTable *table, bool is_exact);

/* Visits the active tables on its way, the first included.  The change is a cascade or a doubt. */
extern void reach_visit(const Change *change, ReachVisitor visit);

#endif
