/*
 * guard.h
 *		Confirms, in a batch's own transaction, that its target tables are the ones that were bound.
 */
#ifndef CDC_GUARD_H
#define CDC_GUARD_H

#include "engine/batch.h"
#include "engine/commit_order.h"
#include "to_mysql/apply/run.h"

/* What the stream knows of a table.  A hook may use no connection but the one that it is given. */
typedef struct GuardHooks
{
	/* A further test of a table whose definition is as it was bound.  Its metadata lock is held. */
	bool (*is_same_table)(const BoundTable *target, const TargetTable *now);

	/* Whether the table must have a row. */
	bool (*promises_rows)(const BoundTable *target);

	/* A change has missed its row, or found its key taken.  May throw. */
	void (*note_misfit)(Connection *connection, const BoundTable *target);
} GuardHooks;

/* There is one for each apply connection. */
typedef struct Guard Guard;

extern Guard *guard_create(int connection_number, const GuardHooks *hooks);

/*
 * The PREPARE of a statement that fails once the table has changed.  The session's collation must
 * be binary for the PREPARE, and not for the EXECUTE.
 */
extern char *guard_preparation(const char *statement_name, const char *sql_table);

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
