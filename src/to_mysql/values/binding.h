/*
 * binding.h
 *		A shape, matched to the table that really stands at the target.
 */
#ifndef CDC_BINDING_H
#define CDC_BINDING_H

#include "to_mysql/values/bound_table.h"

/*
 * Made in the current memory context, inside a transaction.  Appends to problems all that would
 * lose or alter data, and returns NULL after errors.
 */
extern Binding *binding_create(const char *stream_name, const Shape *shape,
							   const TargetTable *target, const ServerInfo *server,
							   List **problems);

/* Whether the target table has no column, unique key, foreign key or trigger beyond the shape's. */
extern bool binding_target_is_plain(const Shape *shape, const TargetTable *target);

#endif
