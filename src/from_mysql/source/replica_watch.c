/*
 * replica_watch.c
 *		Adds a replica's own delay to the stream's.
 *
 * The end of a replica's binlog says nothing of its primary.  A replica that is stopped or cut off
 * is behind by an unknown amount, so the lag counts from when that was first seen.  A promoted
 * replica looks the same until its channels are removed.
 *
 * The primary is not ours to ask, so wait_for_sync takes a mark: what each channel has received.
 * Once that is applied, the replica has caught up if nothing more has come in the meantime, or if
 * the stream has read a transaction that is younger than the call.  Otherwise the replica is still
 * fetching a backlog, and a new mark is taken.
 */
#include "postgres.h"

#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "engine/stream.h"
#include "from_mysql/source/replica_gaps.h"
#include "from_mysql/source/replica_watch.h"
#include "from_mysql/source/source.h"

#define LOOK_INTERVAL_MS 1000
#define MARK_INTERVAL_MS 200
#define GRANT_INTERVAL_MS 3000

/* A replica that keeps receiving, and logs nothing for so long, is filtering it all out. */
#define FILTERING_MS 2000

#define UNIX_EPOCH ((TimestampTz) (UNIX_EPOCH_JDATE - POSTGRES_EPOCH_JDATE) * USECS_PER_DAY)

typedef struct SyncWait
{
	TimestampTz called_at;
	TimestampTz next_look;
	XLogRecPtr goal;
	List *mark; /* of ReplicaChannel without its filter, in TopMemoryContext */
	XLogRecPtr binlog_end;
	TimestampTz binlog_moved_at;
} SyncWait;

typedef struct ReplicaWatch
{
	TimestampTz checked_at;
	char *server; /* its binlog_server_identity; NULL before the first look */
	Connection *session; /* the control session, or a later one that has the privilege */
	TimestampTz denied_at; /* when a new session last lacked the privilege; or 0 */
	bool has_primary;
	TimestampTz latest_commit;
	SyncWait sync;
} ReplicaWatch;

static ReplicaWatch watch;

static void
note_lag(const ReplicaStatus *status)
{
	const char *keyword = replica_keyword(source_server());
	TimestampTz now = GetCurrentTimestamp();
	const char *unknown = NULL;
	int64 seconds = 0;
	TimestampTz since;
	ListCell *cell;

	foreach(cell, status->channels)
	{
		const ReplicaChannel *channel = lfirst(cell);

		if (!channel->is_running)
			unknown = psprintf("the source: it is a replica that is stopped or cut off; see SHOW "
							   "%1$s STATUS there. If it has been promoted and has applied its "
							   "relay log, run RESET %1$s ALL",
							   keyword);
		else if (primary_position_precedes(channel->applied, channel->received))
			seconds = Max(seconds, channel->seconds_behind);
	}
	if (status->sign >= SIGN_IDLE)
		unknown = psprintf("the source: it seems to be a replica, whose lag the account sees only "
						   "with the privilege %s",
						   replica_privilege(source_server()));
	since = now - seconds * USECS_PER_SEC;
	if (unknown != NULL && stream_status.source_behind_since != 0)
		since = Min(since, stream_status.source_behind_since);
	stream_status.source_behind_since = unknown != NULL || seconds > 0 ? since : 0;
	stream_set_waiting(WAIT_FOR_REPLICA, unknown == NULL && seconds > 0
											 ? "the source: it is a replica that lags behind"
											 : unknown);
}

/* A GRANT takes effect only in a new session. */
static void
try_new_session(ReplicaStatus *status)
{
	Connection *session = source_connect();

	*status = replica_read_status(session, false);
	watch.denied_at = status->is_denied ? GetCurrentTimestamp() : 0;
	if (status->is_denied)
		connection_close(session);
	else
		watch.session = session;
}

static ReplicaStatus
read_status(void)
{
	TimestampTz now = GetCurrentTimestamp();
	ReplicaStatus status;

	if (watch.server == NULL)
	{
		watch.session = source_control();
		watch.server = MemoryContextStrdup(TopMemoryContext, binlog_server_identity(watch.session));
	}
	status = replica_read_status(watch.session, watch.denied_at != 0);
	if (status.is_denied && watch.denied_at == 0)
		watch.denied_at = now;
	if (status.sign >= SIGN_IDLE &&
		TimestampDifferenceExceeds(watch.denied_at, now, GRANT_INTERVAL_MS))
		try_new_session(&status);
	status.allows_filters = stream_config->options.allow_replica_filters;
	return status;
}

/* Once its filters are accepted, a channel into other databases is no concern of the stream. */
static void
drop_other_channels(ReplicaStatus *status)
{
	if (status->channels != NIL && replica_gaps_accepted(status, watch.server))
		status->channels = replica_channels_into(status->channels, source_scope->database, NULL);
}

static ReplicaStatus
look(void)
{
	ReplicaStatus status = read_status();

	watch.checked_at = GetCurrentTimestamp();
	replica_gaps_check(&status, watch.server);
	drop_other_channels(&status);
	watch.has_primary = replica_has_primary(&status);
	note_lag(&status);
	return status;
}

void
replica_watch_step(void)
{
	if (TimestampDifferenceExceeds(watch.checked_at, GetCurrentTimestamp(), LOOK_INTERVAL_MS))
		look();
}

bool
replica_watch_allows_writes(void)
{
	ReplicaStatus status = read_status();

	drop_other_channels(&status);
	return !replica_forbids_writes(&status);
}

/* A MariaDB replica keeps its primary's time in the event's header. */
TimestampTz
replica_watch_note_commit(const BinlogEvent *event)
{
	int64 time = watch.has_primary ? event->group.original_commit_time : 0;

	if (time == 0)
		time = event->group.commit_time;
	if (time == 0)
		time = event->timestamp * USECS_PER_SEC;
	return watch.latest_commit = UNIX_EPOCH + time;
}

void
replica_watch_begin_sync(void)
{
	list_free_deep(watch.sync.mark);
	watch.sync = (SyncWait){.called_at = GetCurrentTimestamp(), .goal = PG_UINT64_MAX};
}

static void
take_mark(SyncWait *sync, List *channels)
{
	MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);
	ListCell *cell;

	list_free_deep(sync->mark);
	sync->mark = NIL;
	foreach(cell, channels)
	{
		const ReplicaChannel *channel = lfirst(cell);
		ReplicaChannel *marked = palloc(sizeof(ReplicaChannel));

		*marked = (ReplicaChannel){.is_running = channel->is_running,
								   .primary_id = channel->primary_id,
								   .received = channel->received};
		sync->mark = lappend(sync->mark, marked);
	}
	MemoryContextSwitchTo(caller);
}

static bool
has_caught_up(SyncWait *sync, List *channels, TimestampTz now)
{
	bool is_same = list_length(channels) == list_length(sync->mark);
	bool is_applied = true;
	bool is_quiet = true;

	for (int i = 0; is_same && i < list_length(channels); i++)
	{
		const ReplicaChannel *channel = list_nth(channels, i);
		const ReplicaChannel *marked = list_nth(sync->mark, i);

		is_same =
			channel->is_running && marked->is_running && channel->primary_id == marked->primary_id;
		is_applied &= !primary_position_precedes(channel->applied, marked->received);
		is_quiet &= !primary_position_precedes(marked->received, channel->received);
	}
	if (is_same && !is_applied)
		return false;
	if (is_same && (is_quiet || watch.latest_commit >= sync->called_at ||
					TimestampDifferenceExceeds(sync->binlog_moved_at, now, FILTERING_MS)))
		return true;
	if (!is_same)
		sync->binlog_moved_at = now;
	take_mark(sync, channels);
	return false;
}

XLogRecPtr
replica_watch_sync_goal(void)
{
	SyncWait *sync = &watch.sync;
	TimestampTz now = GetCurrentTimestamp();
	ReplicaStatus status;

	if (sync->goal != PG_UINT64_MAX || now < sync->next_look)
		return sync->goal;
	sync->next_look = TimestampTzPlusMilliseconds(now, MARK_INTERVAL_MS);
	status = look();
	if (source_ask_end() != sync->binlog_end)
		sync->binlog_moved_at = now;
	sync->binlog_end = source_end.lsn;
	if (!replica_has_primary(&status) ||
		(!status.is_denied && has_caught_up(sync, status.channels, now)))
		sync->goal = sync->binlog_end;
	return sync->goal;
}
