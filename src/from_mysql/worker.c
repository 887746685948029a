/*
 * worker.c
 *		The main loop of a worker that reads from MySQL.
 *
 * It decodes no WAL, so it may write.  Like the other direction's it never recovers from an error:
 * it ends, and its successor reads all state from the catalog.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "core/background.h"
#include "core/origin_filter.h"
#include "core/query.h"
#include "engine/stream.h"
#include "from_mysql/apply/relay.h"
#include "from_mysql/apply/syncpoints.h"
#include "from_mysql/copy/copy.h"
#include "from_mysql/from_mysql.h"
#include "from_mysql/read/reader.h"
#include "from_mysql/source/heartbeat.h"
#include "from_mysql/source/replica_watch.h"
#include "from_mysql/source/source.h"
#include "from_mysql/source/visible.h"
#include "from_mysql/tables/ancestors.h"
#include "from_mysql/tables/lifecycle.h"
#include "from_mysql/verify/observer.h"
#include "mysql/quote.h"

#define IDLE_POLL_MS 500
#define BUSY_POLL_MS 10

/* With nothing to apply, the position is still stored this often. */
#define STORE_MS 1000

/* Until then, a table whose CREATE TABLE lies before the stream's position may be missing. */
static bool are_tables_listed;

static RepOriginId
load_state(Position *position)
{
	MemoryContext caller = CurrentMemoryContext;
	const char *database =
		result_cell(connection_query(source_control(), ORIGIN_DATABASE_QUERY), 0, 0);
	const ResultSet *writers =
		connection_try_query(source_control(), "SELECT stream_id FROM " ORIGIN_TABLE);
	RepOriginId origin;

	StartTransactionCommand();
	stream_status.epoch = position_claim(stream_config->name, position);
	registry_load(stream_config->name, source_scope->database, source_server()->folds_table_names);
	origin = origin_create(database, stream_config->id);
	if (position->generation != stream_config->generation)
		origin_drop_others(database, stream_config->id);
	for (int row = 0; writers != NULL && row < writers->nrows; row++)
		if (result_cell(writers, row, 0) != NULL &&
			origin_is_own_stream(result_cell(writers, row, 0)))
			origin_link(stream_config->id, result_cell(writers, row, 0));
	CommitTransactionCommand();
	MemoryContextSwitchTo(caller);
	return origin;
}

static void
start(void)
{
	MemoryContext caller = CurrentMemoryContext;
	const Scope *scope;
	Position position;
	RepOriginId origin;
	bool is_new_generation;

	stream_status.has_work = true;
	stream_status.source_behind_since = status_source_behind_since();
	StartTransactionCommand();
	MemoryContextSwitchTo(TopMemoryContext);
	utf8_prepare();
	scope = scope_load(stream_config);
	CommitTransactionCommand();
	MemoryContextSwitchTo(caller);

	source_start(scope);
	origin = load_state(&position);
	job_prepare_process(origin);
	is_new_generation = position.generation != stream_config->generation;
	if (position.server == NULL || (is_new_generation && stream_config->generation > 1))
		binlog_start_at_end(source_control(), &position);
	position.identity = source_url()->server;
	relay_start(&position, origin);
	visible_start();
	are_tables_listed = visible_up_to_start();
	tables_reconcile(is_new_generation);
	ancestors_update();
	registry_report(true);
	replica_watch_step();
	binlog_reader_start();
}

static void
complete_tables(void)
{
	if (are_tables_listed || !visible_up_to_start())
		return;
	tables_add_missed();
	ancestors_update();
	are_tables_listed = true;
}

static void
keep_position_stored(void)
{
	static TimestampTz last_stored;
	TimestampTz now = GetCurrentTimestamp();

	if (batcher_is_idle() && stream_status.applied_lsn < relay_position()->lsn &&
		TimestampDifferenceExceeds(last_stored, now, STORE_MS))
	{
		batcher_request_commit();
		last_stored = now;
	}
}

static XLogRecPtr
begin_sync(void)
{
	replica_watch_begin_sync();
	return InvalidXLogRecPtr;
}

/* Returns whether a call of wait_for_sync is waiting. */
static bool
serve_sync_request(void)
{
	XLogRecPtr goal;

	if (!stream_sync_is_awaited(begin_sync, &goal))
		return false;
	goal = replica_watch_sync_goal();
	if (relay_position()->lsn < goal || !are_tables_listed || !binlog_copy_is_done())
		return true;
	if (stream_status.applied_lsn < goal)
		relay_store();
	relay_pump();
	registry_report(true);
	stream_release_sync();
	return false;
}

static void
serve_call(Callee *callee)
{
	if (strcmp(json_get_string(callee->request.json, "kind"), "syncpoint") == 0)
		binlog_syncpoints_serve(callee);
	else
		binlog_observer_serve(callee);
}

static void
note_phase(void)
{
	stream_status.phase = binlog_copy_is_done() ? PHASE_STREAMING : PHASE_COPYING;
}

void
from_mysql_run(const StreamConfig *config)
{
	MemoryContext round =
		AllocSetContextCreate(TopMemoryContext, "cdc_bridge round", ALLOCSET_DEFAULT_SIZES);
	XLogRecPtr until = InvalidXLogRecPtr;

	stream_config = config;
	MemoryContextSwitchTo(round);
	start();
	for (;;)
	{
		bool busy = status_flush_reports() > 0;
		bool more;

		MemoryContextReset(round);
		background_process_interrupts();
		more = binlog_reader_read(until);
		note_phase();
		source_poll();
		if (binlog_reader_is_between_groups())
		{
			replica_watch_step();
			complete_tables();
			until = binlog_observer_limit() ? PG_UINT64_MAX : binlog_copy_step();
			note_phase();
			binlog_syncpoints_step();
			busy |= calls_serve(serve_call);
			if (binlog_observer_limit() != InvalidXLogRecPtr)
				until = binlog_observer_limit();
			busy |= serve_sync_request();
			keep_position_stored();
		}
		batcher_flush_if_idle(!more);
		relay_pump();
		registry_report(false);
		beat_step();
		if (until > relay_position()->lsn ? !more : binlog_observer_limit() != InvalidXLogRecPtr)
			relay_sleep(
				Min(busy || !binlog_copy_is_done() ? BUSY_POLL_MS : IDLE_POLL_MS, beat_timeout()));
	}
}
