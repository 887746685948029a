/*
 * permission.h
 *		Whether the bridge may run DDL on a target table, and how it asks the user to.
 */
#ifndef CDC_PERMISSION_H
#define CDC_PERMISSION_H

#include "to_mysql/tables/table.h"

typedef enum ReshapeCause
{
	RESHAPE_DDL, /* the source changed */
	RESHAPE_DEFINITION /* the user changed the stream, which on_ddl does not hold back */
} ReshapeCause;

extern bool permission_to_alter(const Table *table, const TargetTable *target, ReshapeCause cause);

/* Whether the user has been asked to run this statement (UTF-8), and has started the stream since.
 */
extern bool permission_was_asked(const Table *table, const char *statement);

/*
 * Commits all that precedes the change, so that the user can make it, and fails the stream.
 * statement may be NULL.  why_copy is set if the table must be copied again afterwards.
 */
extern void permission_ask(Table *table, const char *statement, const char *why_copy);

/* The same, for a statement whose wording depends on the target.  request identifies it. */
extern void permission_ask_as(Table *table, const char *request, const char *statement,
							  const char *why_copy);

#endif
