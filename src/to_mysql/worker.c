/*
 * worker.c
 *		The stream worker's main loop.
 *
 * The worker never recovers from an error: it ends, and its successor reads all state from the
 * target.  So there is one way to resume, and every restart tests it.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "postmaster/interrupt.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "engine/report.h"
#include "mysql/quote.h"
#include "to_mysql/apply/pipeline.h"
#include "to_mysql/apply/syncpoints.h"
#include "to_mysql/copy/copy.h"
#include "to_mysql/decode/reader.h"
#include "to_mysql/follow/follow.h"
#include "to_mysql/tables/min_rows.h"
#include "to_mysql/tables/placement.h"
#include "to_mysql/tables/table_report.h"
#include "to_mysql/tables/table_store.h"
#include "to_mysql/tables/table_target.h"
#include "to_mysql/tables/target_record.h"
#include "to_mysql/target/owner.h"
#include "to_mysql/target/rejected.h"
#include "to_mysql/target/sessions.h"
#include "to_mysql/to_mysql.h"
#include "to_mysql/transaction.h"
#include "to_mysql/verify/observer.h"

/* With nothing to apply, the watermark is still stored after this much WAL or this long. */
#define IDLE_WAL_BYTES (16 * 1024 * 1024)
#define IDLE_MS 10000

/* How soon to look again at what does not wake the worker by itself. */
#define BUSY_POLL_MS 10

static void
write_state(Writer *ending)
{
	table_store_write(ending);
	syncpoints_write(ending);
}

static void
connect_to_target(void)
{
	static bool connected;
	MemoryContext context = CurrentMemoryContext;

	if (connected)
		return;
	StartTransactionCommand();
	utf8_prepare();
	encode_pin_settings(GUC_ACTION_SET);
	CommitTransactionCommand();
	MemoryContextSwitchTo(context);
	sessions_start();
	connected = true;
}

void
to_mysql_await_turn(const StreamConfig *config)
{
	stream_config = config;
	connect_to_target();
	do
		(void) owner_await_turn();
	while (config->ownership.seizing && !owner_take());
}

static void
start(void)
{
	static const PipelineHooks hooks = {.filled = min_rows_count,
										.sealing = write_state,
										.finished = table_report_count,
										.is_same_table = target_record_holds};
	XLogRecPtr slot_lsn;
	Watermark watermark;
	bool fresh;

	stream_status.has_work = true;
	slot_lsn = reader_acquire_slot();
	connect_to_target();
	watermark = watermark_claim(slot_lsn, &fresh);
	pipeline_start(&watermark, &hooks);
	syncpoints_start();
	transaction_start();
	table_store_load(fresh);
	tables_locate();
	follow_start(fresh);
	target_records_start();
	reader_start(watermark.lsn, &transaction_callbacks);
}

/* Returns whether there is more to read. */
static bool
decode_some(void)
{
	XLogRecPtr due = follow_due_at();
	bool more;

	if (due != InvalidXLogRecPtr && reader_position() >= due && reader_can_open_catalogs())
	{
		reader_open_catalogs();
		follow_catch_up();
		reader_close_catalogs();
		due = follow_due_at();
	}
	more =
		reader_decode(due != InvalidXLogRecPtr ? Max(due, reader_position() + 1) : PG_UINT64_MAX);
	if (more && batcher_is_idle())
		stream_status.effort++;
	pipeline_advance(reader_position());
	due = follow_due_at();
	return more ||
		   (due != InvalidXLogRecPtr && reader_position() >= due && reader_can_open_catalogs());
}

static void
keep_watermark_current(void)
{
	static uint64 commits_seen;
	static TimestampTz last_commit;
	TimestampTz now = GetCurrentTimestamp();

	if (stream_status.commits != commits_seen)
		last_commit = now;
	commits_seen = stream_status.commits;

	/* The first commit shows that the target can be written. */
	if (stream_status.commits == 0 && batcher_is_idle())
		batcher_request_commit();
	pipeline_store_past(status_beat_lsn());
	pipeline_store_past(
		stream_status.applied_lsn +
		(TimestampDifferenceExceeds(last_commit, now, IDLE_MS) ? 1 : IDLE_WAL_BYTES));
}

static void
report_generation(void)
{
	static bool reported;

	if (reported || stream_config->generation_begun || stream_status.commits == 0)
		return;
	report_number("generation", "generation", stream_config->generation);
	reported = true;
}

static bool
phases_are_committed(void)
{
	ListCell *cell;

	foreach(cell, tables_all())
		if (((Table *) lfirst(cell))->changed_batch > pipeline_committed_batch())
			return false;
	return true;
}

/* Returns whether a call of wait_for_sync is waiting. */
static bool
serve_sync_request(bool records_forwarded)
{
	XLogRecPtr goal;

	if (!stream_sync_is_awaited(NULL, &goal))
		return false;
	pipeline_store_past(goal);
	if (stream_status.applied_lsn < goal || stream_status.commits == 0 || tables_busy() != NIL ||
		!records_forwarded || pipeline_has_uncommitted_pieces() || !phases_are_committed())
		return true;
	table_report_send(true);
	stream_release_sync();
	return true;
}

static WorkerPhase
current_phase(void)
{
	ListCell *cell;

	foreach(cell, tables_busy())
		if (((Table *) lfirst(cell))->phase != TABLE_STREAMING)
			return PHASE_COPYING;
	return PHASE_STREAMING;
}

static void
serve_call(Callee *callee)
{
	if (strcmp(json_get_string(callee->request.json, "kind"), "syncpoint") == 0)
		syncpoints_serve(callee);
	else
		observer_serve(callee);
}

/* All that needs the set of tables to be settled.  Returns whether to look again soon. */
static bool
attend_to_tables(void)
{
	bool records_forwarded;
	bool called;
	bool syncing;

	copy_step();
	pipeline_advance(reader_position());
	placement_step();
	target_records_step();
	stream_status.phase = current_phase();
	syncpoints_step(reader_is_caught_up);
	called = calls_serve(serve_call);
	records_forwarded = rejected_forward();
	keep_watermark_current();
	report_generation();
	syncing = serve_sync_request(records_forwarded);
	table_report_send(false);
	return syncing || called || !records_forwarded || tables_busy() != NIL;
}

void
to_mysql_run(const StreamConfig *config)
{
	MemoryContext round =
		AllocSetContextCreate(TopMemoryContext, "cdc_bridge round", ALLOCSET_DEFAULT_SIZES);

	stream_config = config;
	MemoryContextSwitchTo(round);
	start();
	for (;;)
	{
		bool more;
		bool busy;

		MemoryContextReset(round);
		CHECK_FOR_INTERRUPTS();
		if (ConfigReloadPending)
		{
			ConfigReloadPending = false;
			ProcessConfigFile(PGC_SIGHUP);
		}

		more = decode_some();
		busy = follow_due_at() == InvalidXLogRecPtr && attend_to_tables();
		busy |= status_flush_reports() > 0;
		pipeline_pump();
		batcher_flush_if_idle(!more);
		reader_confirm(stream_status.applied_lsn);
		if (more)
			continue;

		status_wake_on_commit(true);
		if (!reader_has_input())
			pipeline_sleep(busy ? BUSY_POLL_MS : reader_timeout());
		status_wake_on_commit(false);
	}
}
