/*
 * dispatcher.c
 *		Runs sealed batches on the sink's connections, as commit_order.h says.
 *
 * commit_order.c decides which step may start where, and does no I/O.  The sink runs steps, and
 * knows nothing of their order.  This file carries the decisions one way and the outcomes back.
 */
#include "postgres.h"

#include "common/pg_prng.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "engine/batcher.h"
#include "engine/dispatcher.h"
#include "engine/stream.h"

#define POLL_MS 100

/* What one of the sink's connections is doing. */
typedef struct RunningStep
{
	bool is_running;
	Step step;
	TimestampTz since;
} RunningStep;

struct Dispatcher
{
	const Sink *sink;
	MemoryContext pump_context;
	CommitOrder *order;
	int nconnections;
	RunningStep steps[ORDER_MAX_CONNECTIONS];
	bool is_pumping;

	/* The oldest unfinished batch when it was last watched, and when its first step began. */
	int64 watched_batch;
	TimestampTz watched_since;
};

Dispatcher *
dispatcher_create(const Sink *sink)
{
	Dispatcher *dispatcher = palloc0(sizeof(Dispatcher));

	dispatcher->sink = sink;
	dispatcher->pump_context =
		AllocSetContextCreate(CurrentMemoryContext, "cdc_bridge dispatcher", ALLOCSET_SMALL_SIZES);
	dispatcher->order = palloc0(commit_order_size());
	return dispatcher;
}

bool
dispatcher_has_room(const Dispatcher *dispatcher)
{
	return commit_order_has_room(dispatcher->order);
}

void
dispatcher_add(Dispatcher *dispatcher, Batch *batch)
{
	bool has_early_part = dispatcher->sink->prepare(batch);
	int nconnections = 0;

	if (batcher_unfinished() == NIL && batch->is_first_piece)
		nconnections = dispatcher->sink->choose_connections(batch);
	if (nconnections > 0)
	{
		Assert(nconnections <= ORDER_MAX_CONNECTIONS);
		dispatcher->nconnections = nconnections;
		commit_order_init(dispatcher->order, nconnections,
						  stream_config->options.transaction_retries, batch->number,
						  pg_prng_uint64(&pg_global_prng_state));
	}
	Assert(dispatcher->nconnections > 0);
	commit_order_add(dispatcher->order, has_early_part, batch->continues);
}

static void
collect(Dispatcher *dispatcher, int connection)
{
	StepStatus status = dispatcher->sink->poll(connection);

	if (status.has_moved)
		commit_order_note_statement(dispatcher->order, connection, GetCurrentTimestamp());
	if (!status.has_ended)
		return;
	Assert(dispatcher->steps[connection].step.kind != STEP_ISOLATE ||
		   status.outcome != OUTCOME_REJECTED);
	dispatcher->steps[connection].is_running = false;
	commit_order_finish(dispatcher->order, connection, status.outcome, GetCurrentTimestamp());
}

static void
start(Dispatcher *dispatcher, const Step *step)
{
	RunningStep *running = &dispatcher->steps[step->connection];

	Assert(step->connection < dispatcher->nconnections && !running->is_running);
	dispatcher->sink->submit(step, batcher_batch(step->batch));
	*running = (RunningStep){.is_running = true, .step = *step, .since = GetCurrentTimestamp()};
	if (dispatcher->sink->has_ended(step->connection))
		collect(dispatcher, step->connection);
}

/* waiting_on keeps its words through the pauses between a batch's attempts. */
static void
watch_oldest_batch(Dispatcher *dispatcher)
{
	int64 oldest = commit_order_finished(dispatcher->order) + 1;

	if (dispatcher->watched_batch != oldest)
		stream_set_waiting(WAIT_FOR_BATCH, NULL);
	for (int i = 0; i < dispatcher->nconnections; i++)
	{
		const RunningStep *running = &dispatcher->steps[i];

		if (!running->is_running || running->step.batch != oldest ||
			running->step.kind == STEP_ROLLBACK)
			continue;
		if (dispatcher->watched_batch != oldest)
			dispatcher->watched_since = running->since;
		dispatcher->watched_batch = oldest;
		dispatcher->sink->watch(i, dispatcher->watched_since);
	}
}

void
dispatcher_pump(Dispatcher *dispatcher)
{
	MemoryContext caller;
	Step step;

	/* A sink may wait within a step, and waiting pumps. */
	if (dispatcher->is_pumping || batcher_unfinished() == NIL)
		return;
	dispatcher->is_pumping = true;
	caller = MemoryContextSwitchTo(dispatcher->pump_context);
	for (int i = 0; i < dispatcher->nconnections; i++)
		if (dispatcher->steps[i].is_running)
			collect(dispatcher, i);
	while (commit_order_next(dispatcher->order, GetCurrentTimestamp(), &step))
		start(dispatcher, &step);
	batcher_finish(commit_order_finished(dispatcher->order));
	watch_oldest_batch(dispatcher);
	MemoryContextSwitchTo(caller);
	MemoryContextReset(dispatcher->pump_context);
	dispatcher->is_pumping = false;
}

bool
dispatcher_needs_pump(const Dispatcher *dispatcher)
{
	for (int i = 0; i < dispatcher->nconnections; i++)
		if (dispatcher->steps[i].is_running && dispatcher->sink->has_ended(i))
			return true;
	return false;
}

long
dispatcher_timeout(const Dispatcher *dispatcher)
{
	TimestampTz now = GetCurrentTimestamp();
	TimestampTz latest = TimestampTzPlusMilliseconds(now, POLL_MS);

	if (dispatcher_needs_pump(dispatcher))
		return 0;
	return TimestampDifferenceMilliseconds(now,
										   Min(commit_order_deadline(dispatcher->order), latest));
}
