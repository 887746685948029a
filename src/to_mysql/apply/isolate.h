/*
 * isolate.h
 *		Finds the changes for which the target rejected a batch.
 */
#ifndef CDC_TO_MYSQL_APPLY_ISOLATE_H
#define CDC_TO_MYSQL_APPLY_ISOLATE_H

#include "engine/batch.h"
#include "mysql/connection.h"
#include "to_mysql/apply/guard.h"

/*
 * Runs undo, then applies the batch's changes in the source's order, and waits for that.  A change
 * that is rejected fails the stream or, with on_error = skip, is appended to *records.  Returns
 * false after a deadlock or a lock wait timeout.
 */
extern bool isolate_batch(Connection *connection, const GuardHooks *hooks, const char *undo,
						  const Batch *batch, List **records);

#endif
