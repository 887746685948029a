/*
 * apply_connections.c
 *		Runs the steps of batches on the sessions at MySQL.
 */
#include "postgres.h"

#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "to_mysql/apply/apply_connections.h"
#include "to_mysql/apply/isolate.h"
#include "to_mysql/target/rejected.h"
#include "to_mysql/target/sessions.h"

/* The scripts of a job, by position; those that a step leaves out are empty. */
enum
{
	SCRIPT_GUARD,
	SCRIPT_EARLY,
	SCRIPT_LATE,
	SCRIPT_RECORDS,
	SCRIPT_ENDING
};

typedef struct ApplyConnection
{
	Connection *connection;
	Guard *guard;
	Step step;
	bool arming; /* the job is the guard's, and the step's own is still to come */
	bool has_conflicted; /* while errors were isolated, so the step has no job */
	uint64 statements_seen;
} ApplyConnection;

typedef struct ApplyConnections
{
	ApplyConnection connections[ORDER_MAX_CONNECTIONS];
	const GuardHooks *hooks;
	Failure last_conflict;
} ApplyConnections;

static ApplyConnections *pool;

static void
prepare_sessions(void)
{
	for (int i = 0; i < stream_config->options.workers; i++)
		session_prepare(i);
}

void
apply_connections_start(const GuardHooks *hooks)
{
	pool = MemoryContextAllocZero(TopMemoryContext, sizeof(ApplyConnections));
	pool->hooks = hooks;
	prepare_sessions();
	for (int i = 0; i < stream_config->options.workers; i++)
		pool->connections[i].guard = guard_create(i, hooks);
}

int
apply_connections_choose(const Batch *batch)
{
	return batch->number == 1 ? stream_config->options.workers : 0;
}

static void
submit_scripts(ApplyConnection *apply, const Batch *batch)
{
	Delivery *delivery = batch->payload;
	StepKind kind = apply->step.kind;
	Script scripts[SCRIPT_ENDING + 1] = {[SCRIPT_GUARD] = guard_script(apply->guard)};

	if (kind == STEP_EARLY || kind == STEP_WHOLE)
		scripts[SCRIPT_EARLY] = writer_script(&delivery->early);
	if (kind == STEP_LATE || kind == STEP_WHOLE)
		scripts[SCRIPT_LATE] = writer_script(&delivery->late);
	if (kind != STEP_EARLY)
	{
		writer_reset(&delivery->record_statements);
		rejected_write(&delivery->record_statements, batch->records);
		rejected_write(&delivery->record_statements, delivery->isolated_records);
		scripts[SCRIPT_RECORDS] = writer_script(&delivery->record_statements);
		scripts[SCRIPT_ENDING] = writer_script(&delivery->ending);
	}
	connection_submit(apply->connection, scripts, lengthof(scripts));
}

void
apply_connections_submit(const Step *step, const Batch *batch)
{
	ApplyConnection *apply = &pool->connections[step->connection];
	Delivery *delivery = batch->payload;
	const char *undo = batch->is_first_piece ? "ROLLBACK" : "ROLLBACK TO SAVEPOINT piece";

	apply->connection = session_get(step->connection);
	if (step->kind == STEP_GIVE_UP)
		connection_raise(apply->connection, &pool->last_conflict, "apply changes");

	delivery->isolated_records = NIL;
	apply->step = *step;
	apply->has_conflicted =
		step->kind == STEP_ISOLATE &&
		!isolate_batch(apply->connection, pool->hooks, undo, batch, &delivery->isolated_records);
	if (apply->has_conflicted)
		pool->last_conflict = *connection_failure(apply->connection);
	else if (step->kind == STEP_ROLLBACK)
		connection_submit_query(apply->connection, "ROLLBACK");
	else if (guard_begin(apply->guard, apply->connection, batch, step->kind))
		apply->arming = true;
	else
		submit_scripts(apply, batch);
}

/* After a job has ended: returns true if it has started another for the same step. */
static bool
continue_step(ApplyConnection *apply)
{
	const Failure *failure = connection_failure(apply->connection);

	if (apply->arming)
	{
		apply->arming = false;
		if (!guard_finish_arming(apply->guard, apply->connection))
			return false;
		submit_scripts(apply, batcher_batch(apply->step.batch));
		return true;
	}
	if (failure == NULL || failure->script != SCRIPT_GUARD || apply->step.kind == STEP_ROLLBACK ||
		failure->kind == FAILURE_CONNECTION || failure->kind == FAILURE_CONFLICT)
		return false;
	guard_rearm(apply->guard, apply->connection);
	apply->arming = true;
	return true;
}

static StepOutcome
outcome_of(const ApplyConnection *apply)
{
	const Failure *failure = connection_failure(apply->connection);

	if (failure == NULL)
		return OUTCOME_DONE;
	if (failure->kind == FAILURE_CONNECTION || apply->step.kind == STEP_ROLLBACK)
		connection_raise(apply->connection, failure, "apply changes");
	if (failure->kind == FAILURE_CONFLICT)
	{
		pool->last_conflict = *failure;
		return OUTCOME_CONFLICT;
	}
	if (failure->script < SCRIPT_RECORDS)
		return OUTCOME_REJECTED;

	/* The next worker reads the row again, and says what has become of it. */
	if (failure->kind == FAILURE_ROW_COUNT)
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("the stream's watermark at the target was changed by someone else"));
	connection_raise(apply->connection, failure, "store the watermark");
	pg_unreachable();
}

StepStatus
apply_connections_poll(int number)
{
	ApplyConnection *apply = &pool->connections[number];
	uint64 statements = connection_statements_done(apply->connection);
	StepStatus status = {.has_moved = statements != apply->statements_seen};

	apply->statements_seen = statements;
	if (apply->has_conflicted)
		return (StepStatus){.has_ended = true, .outcome = OUTCOME_CONFLICT};
	status.has_ended = !connection_busy(apply->connection) && !continue_step(apply);
	if (status.has_ended)
		status.outcome = outcome_of(apply);
	return status;
}

bool
apply_connections_have_ended(int number)
{
	return !connection_busy(pool->connections[number].connection);
}

void
apply_connections_watch(int number, TimestampTz since)
{
	prepare_sessions();
	session_watch(pool->connections[number].connection, WAIT_FOR_BATCH, since, NULL);
}
