/*
 * heartbeat.c
 *		Writes beats on a session of their own, so that a locked table holds up nothing else.
 *
 * A beat that fails is reported once, and the stream goes on.  The server is asked before each
 * statement whether it is a replica: a write there would be a GTID that its primary lacks, and
 * could collide with the primary's own heartbeat table.
 */
#include "postgres.h"

#include <limits.h>

#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "core/attempt.h"
#include "engine/stream.h"
#include "from_mysql/source/heartbeat.h"
#include "from_mysql/source/replica.h"
#include "from_mysql/source/replica_watch.h"
#include "from_mysql/source/source.h"
#include "mysql/errors.h"
#include "mysql/quote.h"

#define FORGET_TIMEOUT_MS 2000
#define PLACE_COLUMNS(prefix)                                                                      \
	prefix "_binlog_filename VARCHAR(512), " prefix                                                \
		   "_next_event_position BIGINT UNSIGNED, " prefix "_timestamp DATETIME(6)"

typedef enum BeatJob
{
	JOB_NONE,
	JOB_CONNECT,
	JOB_CREATE,
	JOB_WRITE
} BeatJob;

/* A position, and when it last moved. */
typedef struct Mark
{
	XLogRecPtr lsn;
	TimestampTz moved_at;
} Mark;

typedef struct Heartbeat
{
	Connection *connection; /* NULL before the first beat, and after a failure */
	BeatJob job; /* that the connection is running */
	TimestampTz due;
	bool is_failing;
	Mark received;
	Mark flushed;
} Heartbeat;

static Heartbeat beat;

static void
update_mark(Mark *mark, XLogRecPtr lsn, TimestampTz now)
{
	if (mark->lsn != lsn)
		*mark = (Mark){lsn, now};
}

static char *
mark_values(const Mark *mark)
{
	return psprintf("%s, " UINT64_FORMAT ", '2000-01-01' + INTERVAL " INT64_FORMAT " MICROSECOND",
					quoted_string(position_file(mark->lsn)), position_offset(mark->lsn),
					mark->moved_at);
}

static void
submit(BeatJob next)
{
	const char *table = quoted_name(stream_config->options.heartbeat_table);

	Assert(beat.job == JOB_NONE && beat.connection != NULL);
	if (!replica_watch_allows_writes())
		return;
	beat.job = next;
	connection_submit_query(
		beat.connection,
		next == JOB_CREATE
			? psprintf("CREATE TABLE IF NOT EXISTS %s (server_id INT UNSIGNED NOT NULL PRIMARY KEY,"
					   " update_timestamp DATETIME(6), " PLACE_COLUMNS(
						   "received") ", " PLACE_COLUMNS("flushed") ")",
					   table)
			: psprintf("REPLACE INTO %s (server_id, update_timestamp, received_binlog_filename,"
					   " received_next_event_position, received_timestamp, flushed_binlog_filename,"
					   " flushed_next_event_position, flushed_timestamp)"
					   " VALUES (%u, UTC_TIMESTAMP(6), %s, %s)",
					   table, source_replica_id(stream_config), mark_values(&beat.received),
					   mark_values(&beat.flushed)));
}

static void
note_failure(const Failure *failure)
{
	const char *reason = connection_explain(beat.connection, failure).reason;

	if (!beat.is_failing)
	{
		ereport(
			WARNING,
			errmsg("heartbeat of cdc_bridge stream \"%s\" failed: %s", stream_config->name, reason),
			errhint("The stream goes on. Let the account write the table, or set the option "
					"heartbeat_interval to 0."));
		stream_event("heartbeat_failed", stream_config->options.heartbeat_table, "error", reason);
	}
	beat.is_failing = true;
	connection_close(beat.connection);
	beat.connection = NULL;
}

static void
finish_job(void)
{
	const Failure *failure = connection_failure(beat.connection);
	BeatJob finished = beat.job;

	beat.job = JOB_NONE;
	if (failure != NULL && finished == JOB_WRITE && failure->code == ERROR_NO_SUCH_TABLE)
		submit(JOB_CREATE);
	else if (failure != NULL)
		note_failure(failure);
	else if (finished != JOB_WRITE)
		submit(JOB_WRITE);
	else
		beat.is_failing = false;
}

void
beat_step(void)
{
	TimestampTz now = GetCurrentTimestamp();
	MemoryContext caller;

	update_mark(&beat.received, stream_status.received_lsn, now);
	update_mark(&beat.flushed, stream_status.applied_lsn, now);
	if (beat.job != JOB_NONE && !connection_busy(beat.connection))
		finish_job();
	if (stream_config->options.heartbeat_interval == 0 || beat.job != JOB_NONE || now < beat.due)
		return;
	beat.due = now + stream_config->options.heartbeat_interval;
	if (beat.connection != NULL)
	{
		submit(JOB_WRITE);
		return;
	}
	if (!replica_watch_allows_writes())
		return;
	caller = MemoryContextSwitchTo(TopMemoryContext);
	beat.connection = connection_start(source_url(), 0, 0);
	MemoryContextSwitchTo(caller);
	beat.job = JOB_CONNECT;
}

long
beat_timeout(void)
{
	if (stream_config->options.heartbeat_interval == 0 || beat.job != JOB_NONE)
		return INT_MAX;
	return TimestampDifferenceMilliseconds(GetCurrentTimestamp(), beat.due);
}

static void *
delete_row(void *argument)
{
	const StreamConfig *config = argument;
	Connection *last = connection_open(url_parse(config->url), 0, FORGET_TIMEOUT_MS);
	ReplicaStatus status = replica_inspect(last, config);

	if (!replica_forbids_writes(&status))
		connection_try_query(last, psprintf("DELETE FROM %s WHERE server_id = %u",
											quoted_name(config->options.heartbeat_table),
											source_replica_id(config)));
	connection_close(last);
	return argument;
}

void
beat_forget(const StreamConfig *config)
{
	List *problems = NIL;

	attempt(delete_row, unconstify(StreamConfig *, config), "url", &problems);
}
