/*
 * binlog_source.c
 *		MySQL's binlog as the source of a stream.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "engine/pipeline.h"
#include "engine/stream.h"
#include "from_mysql/binlog_source.h"
#include "from_mysql/copy/copy.h"
#include "from_mysql/read/reader.h"
#include "from_mysql/source/heartbeat.h"
#include "from_mysql/source/replica_watch.h"
#include "from_mysql/source/source.h"
#include "from_mysql/source/visible.h"
#include "from_mysql/tables/ancestors.h"
#include "from_mysql/tables/lifecycle.h"
#include "from_mysql/tables/target_watch.h"
#include "from_mysql/verify/observer.h"
#include "from_mysql/source/position.h"
#include "from_mysql/apply/binlog_batches.h"

#define IDLE_POLL_MS 500
#define SILENCE_MS 1000

typedef struct BinlogSource
{
	BinlogReader *reader;
	/* Until this is set, a table whose CREATE TABLE lies before the stream's position may be
	 * missing. */
	bool are_tables_listed;

	XLogRecPtr copy_limit; /* the copy needs reading to stop at this position */

	/* Since when the binlog has been known to hold more, while the stream stood at that position.
	 */
	TimestampTz starved_since;
	XLogRecPtr starved_at;
} BinlogSource;

static BinlogSource state;

void
binlog_source_start(bool is_new_generation)
{
	stream_status.received_lsn = pipeline_position()->lsn;
	visible_start();
	state.are_tables_listed = visible_up_to_start();
	tables_reconcile(is_new_generation);
	ancestors_update();
	tables_report(true);
	replica_watch_step();
	state.reader = binlog_reader_start();
}

/* A session that verifies holds the stream, and meanwhile the copy takes no turn. */
static XLogRecPtr
read_limit(void)
{
	XLogRecPtr held_at = binlog_observer_limit();

	return held_at != InvalidXLogRecPtr ? held_at : state.copy_limit;
}

static bool
is_settled(void)
{
	return binlog_reader_is_between_groups(state.reader);
}

static bool
read_some(void)
{
	bool more = binlog_reader_read(state.reader, read_limit());

	source_poll();
	return more;
}

static void
step(void)
{
	replica_watch_step();
	target_watch_step(false);
	if (!state.are_tables_listed && visible_up_to_start())
	{
		tables_add_missed();
		ancestors_update();
		state.are_tables_listed = true;
	}
	state.copy_limit = binlog_observer_limit() ? PG_UINT64_MAX : binlog_copy_step();
}

static TimestampTz
caught_up_at(void)
{
	return pipeline_position()->lsn >= source_end.lsn ? source_end.asked_at : 0;
}

static XLogRecPtr
find_end(XLogRecPtr wal_end)
{
	return source_ask_end();
}

static XLogRecPtr
sync_goal(XLogRecPtr wal_end, bool is_new)
{
	XLogRecPtr goal;

	if (is_new)
		replica_watch_begin_sync();
	target_watch_step(is_new);
	goal = replica_watch_sync_goal();
	return state.are_tables_listed ? goal : PG_UINT64_MAX;
}

static void
update_status(void)
{
	XLogRecPtr lsn = pipeline_position()->lsn;
	bool is_silent;

	if (lsn >= source_end.lsn)
		state.starved_since = 0;
	else if (state.starved_since == 0 || state.starved_at != lsn)
		state.starved_since = GetCurrentTimestamp();
	state.starved_at = lsn;
	if (stream_status.oldest_unapplied == 0)
		stream_status.oldest_unapplied = state.starved_since;
	stream_status.has_work |= state.starved_since != 0;
	is_silent = batcher_is_idle() && state.starved_since != 0 &&
				TimestampDifferenceExceeds(state.starved_since, GetCurrentTimestamp(), SILENCE_MS);
	stream_set_waiting(WAIT_FOR_SOURCE,
					   is_silent ? "the source: MySQL is still to send more of its binlog" : NULL);
}

static void
end_round(bool more, long timeout_ms)
{
	beat_step();
	if (read_limit() > pipeline_position()->lsn ? !more
												: binlog_observer_limit() != InvalidXLogRecPtr)
		pipeline_sleep(Min(Min(timeout_ms, IDLE_POLL_MS), beat_timeout()));
}

static XLogRecPtr
parse_position(const char **text)
{
	return position_parse(*text);
}

static void
save_position(StringInfo saved, XLogRecPtr lsn)
{
	position_save(saved, binlog_state(), lsn);
}

static void
load_position(JsonbContainer *saved)
{
	position_load(saved, binlog_state());
}

const Source binlog_source = {.log_name = "binlog",
							  .parse_position = parse_position,
							  .example_position = "binlog.000012:3456",
							  .save_position = save_position,
							  .load_position = load_position,
							  .read = read_some,
							  .is_settled = is_settled,
							  .step = step,
							  .caught_up_at = caught_up_at,
							  .find_end = find_end,
							  .sync_goal = sync_goal,
							  .update_status = update_status,
							  .end_round = end_round};
