/*
 * replica_watch.c
 *		Adds a replica's own delay to the stream's, and stops the stream where changes get lost.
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

#include "core/problem.h"
#include "engine/stream.h"
#include "from_mysql/apply/binlog_batches.h"
#include "from_mysql/source/replica.h"
#include "from_mysql/source/replica_watch.h"
#include "from_mysql/source/source.h"
#include "from_mysql/tables/lifecycle.h"

#define LOOK_INTERVAL_MS 1000
#define MARK_INTERVAL_MS 200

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
	bool is_denied; /* a GRANT takes effect only in the next session */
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

static ReplicaStatus
look(void)
{
	ReplicaStatus status = replica_inspect(source_control(), watch.is_denied);

	watch.is_denied = status.is_denied;
	watch.has_primary = replica_has_primary(&status);
	note_lag(&status);
	return status;
}

/* Has the tables copied again, unless the stream has yet to read anything from this server. */
static void
restart_tables(List *tables)
{
	int count = 0;
	ListCell *cell;

	if (strcmp(binlog_state()->server, binlog_server_identity(source_control())) != 0)
		return;
	state_transaction_begin();
	foreach(cell, tables)
	{
		table_restart(lfirst(cell), "MySQL has been a replica whose binlog lacks its changes");
		tables_pause_after(++count);
	}
	state_transaction_commit();
	tables_report(true);
}

/* The server may have been a replica for a while, and be none now, unseen by any worker. */
static void
check_unlogged_gtids(const ReplicaStatus *status)
{
	Position *position = binlog_state();
	const char *before = position->unlogged_gtids;
	const char *now = status->replicated_gtids;

	if (before != NULL && now[0] != '\0' && strcmp(before, now) != 0)
		restart_tables(tables_all());
	if (status->logs_updates ? before == NULL : before != NULL && strcmp(before, now) == 0)
		return;
	registry_set_text(&position->unlogged_gtids, status->logs_updates ? NULL : now);
	batcher_request_commit();
}

/* The tables may already have missed changes, so mending the server alone would not do. */
static void
require_all_changes(const ReplicaStatus *status)
{
	List *problems = NIL;
	bool is_logged = replica_check_logging(status, &problems);
	List *missed = NIL;
	ListCell *cell;

	watch.checked_at = GetCurrentTimestamp();
	replica_check_table(status, source_scope->database, NULL, &problems);
	foreach(cell, replica_has_primary(status) ? tables_all() : NIL)
	{
		const Definition *definition = ((const SourceTable *) lfirst(cell))->definition;

		if (!is_logged || !replica_check_table(status,
											   definition->database ? definition->database
																	: source_scope->database,
											   definition->name, &problems))
			missed = lappend(missed, lfirst(cell));
	}
	if (missed != NIL)
		restart_tables(missed);
	problems_raise(problems);
	check_unlogged_gtids(status);
}

void
replica_watch_step(void)
{
	ReplicaStatus status;

	if (!TimestampDifferenceExceeds(watch.checked_at, GetCurrentTimestamp(), LOOK_INTERVAL_MS))
		return;
	status = look();
	require_all_changes(&status);
}

bool
replica_watch_allows_writes(void)
{
	ReplicaStatus status = look();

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
	require_all_changes(&status);
	if (source_ask_end() != sync->binlog_end)
		sync->binlog_moved_at = now;
	sync->binlog_end = source_end.lsn;
	if (!replica_has_primary(&status) ||
		(!status.is_denied && has_caught_up(sync, status.channels, now)))
		sync->goal = sync->binlog_end;
	return sync->goal;
}
