/*
 * loop.c
 *		The stream worker's main loop.
 *
 * Each round reads a little of the source's log, and then attends to all that must happen between
 * transactions: the copy, syncpoints, and the SQL functions that are waiting for the worker.
 *
 * The worker never recovers from an error.  It ends, and its successor reads all state from the
 * sink.  So there is one way to resume, and every restart tests it.
 */
#include "postgres.h"

#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "core/background.h"
#include "engine/loop.h"
#include "engine/observer.h"
#include "engine/pipeline.h"
#include "engine/stream.h"
#include "engine/syncpoints.h"
#include "engine/tables.h"

/* With nothing to apply, the checkpoint is still stored after this much of the log. */
#define IDLE_LOG_BYTES (16 * 1024 * 1024)

/* How soon to look again at what does not wake the worker by itself. */
#define BUSY_POLL_MS 10

typedef struct Loop
{
	const Source *source;
	const Sink *sink;
	uint64 commits_seen;
	TimestampTz last_commit;
	bool has_reported_generation;
	SyncpointReport syncpoint_report;
	List *callees;

	/* The call of wait_for_sync that is being served, if its ticket is above the released one. */
	uint64 sync_ticket;
	uint64 released_ticket;
	XLogRecPtr sync_wal_end;
} Loop;

static void
keep_checkpoint_current(Loop *loop)
{
	TimestampTz now = GetCurrentTimestamp();
	bool is_due;

	if (stream_status.commits != loop->commits_seen)
		loop->last_commit = now;
	loop->commits_seen = stream_status.commits;
	is_due = TimestampDifferenceExceeds(loop->last_commit, now, loop->sink->checkpoint_ms);

	/* The first commit shows that the target can be written. */
	if (stream_status.commits == 0 && batcher_is_idle())
		batcher_request_commit();
	pipeline_store_past(status_beat_lsn());
	pipeline_store_past(stream_status.applied_lsn + (is_due ? 1 : IDLE_LOG_BYTES));
}

static void
report_generation(Loop *loop)
{
	if (loop->has_reported_generation || stream_config->generation_begun ||
		stream_status.commits == 0)
		return;
	report_number("generation", "generation", stream_config->generation);
	loop->has_reported_generation = true;
}

/* Returns whether a call of wait_for_sync is still waiting.  A newer call waits for its turn. */
static bool
serve_sync(Loop *loop, bool sink_is_busy)
{
	bool is_new = loop->sync_ticket <= loop->released_ticket;
	XLogRecPtr goal;

	if (is_new)
		loop->sync_ticket = status_sync_request(&loop->sync_wal_end);
	if (loop->sync_ticket <= loop->released_ticket)
		return false;
	goal = loop->source->sync_goal(loop->sync_wal_end, is_new);
	if (stream_status.applied_lsn < goal && pipeline_position()->lsn >= goal && batcher_is_idle())
		pipeline_store();
	if (stream_status.applied_lsn < goal || stream_status.commits == 0 || sink_is_busy ||
		batcher_has_uncommitted_pieces() || !tables_are_committed())
		return true;
	pipeline_publish();
	tables_report(true);
	report_number("synced", "ticket", (int64) loop->sync_ticket);
	loop->released_ticket = loop->sync_ticket;

	/* Another call may have come meanwhile. */
	return true;
}

static void
serve_call(Callee *callee)
{
	if (callee->kind == CALL_SYNCPOINT)
		syncpoints_serve(callee);
	else
		observer_serve(callee);
}

static void
note_phase(void)
{
	stream_status.phase = tables_are_copied() ? PHASE_STREAMING : PHASE_COPYING;
}

/* Returns whether to look again soon. */
static bool
attend_between_transactions(Loop *loop)
{
	bool sink_is_busy;
	bool is_called;

	note_phase();
	loop->source->step();
	loop->sink->step();
	note_phase();
	syncpoints_step(&loop->syncpoint_report);
	is_called = calls_serve(&loop->callees, serve_call);
	keep_checkpoint_current(loop);
	sink_is_busy = loop->sink->settle != NULL && !loop->sink->settle();
	report_generation(loop);
	is_called |= serve_sync(loop, sink_is_busy);
	tables_report(false);
	return is_called || sink_is_busy || tables_busy() != NIL;
}

void
loop_run(const StreamConfig *config)
{
	const Direction *direction = config->direction;
	MemoryContext round =
		AllocSetContextCreate(TopMemoryContext, "cdc_bridge round", ALLOCSET_DEFAULT_SIZES);
	Loop loop = {
		.source = direction->source, .sink = direction->sink, .syncpoint_report.total = -1};

	stream_config = config;
	stream_status.has_work = true;
	MemoryContextSwitchTo(round);
	direction->start();
	for (;;)
	{
		bool more;
		bool is_busy;

		MemoryContextReset(round);
		background_process_interrupts();
		more = loop.source->read();
		is_busy = loop.source->is_settled() && attend_between_transactions(&loop);
		is_busy |= status_flush_reports() > 0;
		pipeline_pump();
		batcher_flush_if_idle(!more);
		loop.source->end_round(more, is_busy ? BUSY_POLL_MS : LONG_MAX);
	}
}
