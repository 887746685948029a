/*
 * wal_source.c
 *		This server's WAL as the source of a stream.
 */
#include "postgres.h"

#include "utils/pg_lsn.h"
#include "utils/timestamp.h"

#include "engine/pipeline.h"
#include "engine/stream.h"
#include "to_mysql/copy/copy.h"
#include "to_mysql/decode/reader.h"
#include "to_mysql/follow/follow.h"
#include "to_mysql/wal_source.h"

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

static bool
is_settled(void)
{
	return follow_due_at() == InvalidXLogRecPtr;
}

static void
step(void)
{
	copy_step();
	pipeline_advance(reader_position());
}

static TimestampTz
caught_up_at(void)
{
	TimestampTz now = GetCurrentTimestamp();

	return reader_is_caught_up() ? now : 0;
}

static XLogRecPtr
find_end(XLogRecPtr wal_end)
{
	return wal_end;
}

static XLogRecPtr
sync_goal(XLogRecPtr wal_end, bool is_new)
{
	return wal_end;
}

static void
end_round(bool more, long timeout_ms)
{
	reader_confirm(stream_status.applied_lsn);
	if (more)
		return;
	status_wake_on_commit(true);
	if (!reader_has_input())
		pipeline_sleep(Min(timeout_ms, reader_timeout()));
	status_wake_on_commit(false);
}

static XLogRecPtr
parse_position(const char **text)
{
	bool is_malformed;
	XLogRecPtr lsn = pg_lsn_in_internal(*text, &is_malformed);

	if (is_malformed)
		return InvalidXLogRecPtr;
	*text = psprintf("%X/%X", LSN_FORMAT_ARGS(lsn));
	return lsn;
}

const Source wal_source = {.log_name = "WAL",
						   .parse_position = parse_position,
						   .example_position = "0/16B3748",
						   .read = decode_some,
						   .is_settled = is_settled,
						   .step = step,
						   .caught_up_at = caught_up_at,
						   .find_end = find_end,
						   .sync_goal = sync_goal,
						   .end_round = end_round};
