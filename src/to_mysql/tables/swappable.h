/*
 * swappable.h
 *		Decides whether a fresh copy may replace a table of the bridge's.
 */
#ifndef CDC_SWAPPABLE_H
#define CDC_SWAPPABLE_H

#include "mysql/inspect.h"
#include "to_mysql/schema/shape.h"

/* Whether a shadow can take the table's place with no loss.  The shape describes its columns. */
extern bool swappable_table(const Shape *shape, const TargetTable *live);

/* Whether it has a check, a column attribute or a table option that a shadow would lack. */
extern bool swappable_would_lose_parts(const TargetTable *live);

#endif
