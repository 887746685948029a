/*
 * apply_connections.c
 *		Runs sealed batches on the apply connections, as commit_order says.
 */
#include "postgres.h"

#include "common/pg_prng.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "to_mysql/apply/apply_connections.h"
#include "to_mysql/apply/isolate.h"
#include "to_mysql/target/rejected.h"
#include "to_mysql/target/sessions.h"

#define POLL_MS 100

/* The scripts of a job, by position; those that a step leaves out are empty. */
enum
{
	SCRIPT_GUARD,
	SCRIPT_EARLY,
	SCRIPT_LATE,
	SCRIPT_RECORDS,
	SCRIPT_ENDING
};

typedef struct Lane
{
	Connection *connection;
	Guard *guard;
	bool running;
	bool arming; /* the job is the guard's, and the step's own is still to come */
	Step step;
	TimestampTz since;
	uint64 statements_seen;
} Lane;

static CommitOrder *order;
static Lane lanes[ORDER_MAX_CONNECTIONS];
static MemoryContext pump_context;
static Failure last_conflict;

static void
prepare_sessions(void)
{
	for (int i = 0; i < stream_config->options.workers; i++)
		session_prepare(i);
}

void
lanes_start(GuardTest is_same_table)
{
	prepare_sessions();
	for (int i = 0; i < stream_config->options.workers; i++)
		lanes[i].guard = guard_create(i, is_same_table);
	pump_context =
		AllocSetContextCreate(TopMemoryContext, "cdc_bridge lanes", ALLOCSET_SMALL_SIZES);
	order = MemoryContextAllocZero(TopMemoryContext, commit_order_size());
	commit_order_init(order, stream_config->options.workers,
					  stream_config->options.transaction_retries, 1,
					  pg_prng_uint64(&pg_global_prng_state));
}

bool
lanes_have_room(void)
{
	return commit_order_has_room(order);
}

void
lanes_add(Batch *batch)
{
	Delivery *delivery = batch->payload;

	writer_init(&delivery->record_statements);
	commit_order_add(order, delivery->early.sql.len > 0, batch->continues);
}

static void
submit_scripts(Lane *lane, const Batch *batch)
{
	Delivery *delivery = batch->payload;
	StepKind kind = lane->step.kind;
	Script scripts[SCRIPT_ENDING + 1] = {[SCRIPT_GUARD] = guard_script(lane->guard)};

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
	connection_submit(lane->connection, scripts, lengthof(scripts));
}

static void
start_step(const Step *step)
{
	Lane *lane = &lanes[step->connection];
	const Batch *batch = batcher_batch(step->batch);
	Delivery *delivery = batch->payload;
	const char *undo = batch->is_first_piece ? "ROLLBACK" : "ROLLBACK TO SAVEPOINT piece";

	lane->connection = session_get(step->connection);
	if (step->kind == STEP_GIVE_UP)
		connection_raise(lane->connection, &last_conflict, "apply changes");

	delivery->isolated_records = NIL;
	if (step->kind == STEP_ISOLATE &&
		!isolate_batch(lane->connection, undo, batch, &delivery->isolated_records))
	{
		last_conflict = *connection_failure(lane->connection);
		commit_order_finish(order, step->connection, OUTCOME_CONFLICT, GetCurrentTimestamp());
		return;
	}
	lane->step = *step;
	lane->running = true;
	lane->since = GetCurrentTimestamp();
	if (step->kind == STEP_ROLLBACK)
		connection_submit_query(lane->connection, "ROLLBACK");
	else if (guard_begin(lane->guard, lane->connection, batch, step->kind))
		lane->arming = true;
	else
		submit_scripts(lane, batch);
}

/* After a job has ended: returns true if it has started another for the same step. */
static bool
continue_step(Lane *lane)
{
	const Failure *failure = connection_failure(lane->connection);

	if (lane->arming)
	{
		lane->arming = false;
		if (!guard_finish_arming(lane->guard, lane->connection))
			return false;
		submit_scripts(lane, batcher_batch(lane->step.batch));
		return true;
	}
	if (failure == NULL || failure->script != SCRIPT_GUARD || lane->step.kind == STEP_ROLLBACK ||
		failure->kind == FAILURE_CONNECTION || failure->kind == FAILURE_CONFLICT)
		return false;
	guard_rearm(lane->guard, lane->connection);
	lane->arming = true;
	return true;
}

static StepOutcome
outcome_of(const Lane *lane)
{
	const Failure *failure = connection_failure(lane->connection);

	if (failure == NULL)
		return OUTCOME_DONE;
	if (failure->kind == FAILURE_CONNECTION || lane->step.kind == STEP_ROLLBACK)
		connection_raise(lane->connection, failure, "apply changes");
	if (failure->kind == FAILURE_CONFLICT)
	{
		last_conflict = *failure;
		return OUTCOME_CONFLICT;
	}
	if (failure->script < SCRIPT_RECORDS)
		return OUTCOME_REJECTED;

	/* The next worker reads the row again, and says what has become of it. */
	if (failure->kind == FAILURE_ROW_COUNT)
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("the stream's watermark at the target was changed by someone else"));
	connection_raise(lane->connection, failure, "store the watermark");
	pg_unreachable();
}

static void
collect_steps(TimestampTz now)
{
	for (int i = 0; i < stream_config->options.workers; i++)
	{
		Lane *lane = &lanes[i];

		if (!lane->running)
			continue;
		if (connection_statements_done(lane->connection) != lane->statements_seen)
		{
			lane->statements_seen = connection_statements_done(lane->connection);
			commit_order_note_statement(order, i, now);
		}
		if (!connection_busy(lane->connection) && !continue_step(lane))
		{
			lane->running = false;
			commit_order_finish(order, i, outcome_of(lane), now);
		}
	}
}

/* Keeps the last words through the pauses between a head's attempts. */
static void
watch_head(void)
{
	static int64 watched_batch;
	static TimestampTz watched_since;
	int64 head = commit_order_finished(order) + 1;

	if (watched_batch != head)
		stream_set_waiting(WAIT_FOR_BATCH, NULL);
	for (int i = 0; i < stream_config->options.workers; i++)
		if (lanes[i].running && lanes[i].step.batch == head && lanes[i].step.kind != STEP_ROLLBACK)
		{
			if (watched_batch != head)
				watched_since = lanes[i].since;
			watched_batch = head;
			session_watch(lanes[i].connection, WAIT_FOR_BATCH, watched_since, NULL);
		}
}

void
lanes_pump(void)
{
	static bool pumping;
	MemoryContext caller;
	Step step;

	/* Opening a session and error isolation both wait, and waiting pumps. */
	if (pumping || batcher_unfinished() == NIL)
		return;
	pumping = true;
	caller = MemoryContextSwitchTo(pump_context);

	prepare_sessions();
	collect_steps(GetCurrentTimestamp());
	while (commit_order_next(order, GetCurrentTimestamp(), &step))
		start_step(&step);
	batcher_finish(commit_order_finished(order));
	watch_head();

	MemoryContextSwitchTo(caller);
	MemoryContextReset(pump_context);
	pumping = false;
}

bool
lanes_need_pump(void)
{
	for (int i = 0; i < stream_config->options.workers; i++)
		if (lanes[i].running && !connection_busy(lanes[i].connection))
			return true;
	return false;
}

long
lanes_timeout(void)
{
	TimestampTz now = GetCurrentTimestamp();
	TimestampTz latest = TimestampTzPlusMilliseconds(now, POLL_MS);

	if (lanes_need_pump())
		return 0;
	return TimestampDifferenceMilliseconds(now, Min(commit_order_deadline(order), latest));
}
