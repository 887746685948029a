/*
 * guard.h
 *		Confirms, in a batch's own transaction, that its target tables are the ones that were bound.
 */
#ifndef CDC_GUARD_H
#define CDC_GUARD_H

#include "engine/batch.h"
#include "engine/commit_order.h"
#include "to_mysql/apply/run.h"

/*
 * A further test of a table whose definition is as it was bound.  The connection holds the table's
 * metadata lock, and is the only one that the test may use.
 */
typedef bool (*GuardTest)(Connection *connection, const BoundTable *target, const TargetTable *now);

/* There is one for each apply connection. */
typedef struct Guard Guard;

extern Guard *guard_create(int connection_number, GuardTest is_same_table);

/*
 * Takes up the tables that the step writes.  Returns true if it has started a job on the
 * connection to arm some of them.  guard_finish_arming must follow when that job has ended.
 */
extern bool guard_begin(Guard *guard, Connection *connection, const Batch *batch, StepKind kind);

/* After guard_script has failed: starts a job to arm all of the step's tables anew. */
extern void guard_rearm(Guard *guard, Connection *connection);

/* Throws if a table has changed.  Returns false after a deadlock or a lock wait timeout. */
extern bool guard_finish_arming(Guard *guard, Connection *connection);

/* What must succeed before the step's own statements.  It is valid until the next call here. */
extern Script guard_script(const Guard *guard);

/* Ends the worker, so that the next one judges what has become of the target table. */
extern void guard_refuse(const char *target_name) __attribute__((noreturn));

#endif
