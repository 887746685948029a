/*
 * owner.c
 *		The owner's row at the target: who may write, in which epoch, and when it was last heard of.
 *
 * The servers that hold a stream share nothing but its target, so that is where they agree.  The
 * row is apart from the watermark and only ever written by single statements, so a frozen owner
 * cannot hold a lock on it, and a long batch does not make a live one look silent.  Silence is
 * measured by the target's clock alone.
 *
 * A server is in one of three states.  In each look at the row, may_take chooses between them.
 *
 * - Waiting: the row is of the server that this one was promoted from, and that one has checked in
 *   within checkin_interval.  This server writes nothing, and looks again.
 * - Owner: the row was missing, this server's own, or its predecessor's and silent; or the user
 *   called take_over.  This server has raised the epoch, and checks in four times in each interval.
 * - Deposed: the row is a stranger's, or its owner has long outlived this server's promotion.  The
 *   worker ends, and the stream stands by.
 *
 * Nothing rests on timing, though.  A taker raises the epoch here first, then ends every session
 * of the stream, and only then reads the watermark.  A session that opens later sees the epoch and
 * gives up, and each commit names its epoch.
 *
 * For example, primary A owns the stream in epoch 7, and freezes with batch 100 open at the target.
 * Its standby B is promoted, and waits until A has been silent for an interval.  B then sets the
 * epoch to 8, by an UPDATE that matches only if epoch and check-in time are still those that B saw.
 * B ends A's sessions, which rolls batch 100 back, reads the watermark of batch 99, and goes on
 * from there.  When A thaws, its sessions are gone, and its check-in for epoch 7 matches no row.
 * A's next worker finds B's row, and is deposed.
 */
#include "postgres.h"

#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "core/retry.h"
#include "engine/stream.h"
#include "mysql/errors.h"
#include "mysql/quote.h"
#include "to_mysql/target/bookkeeping.h"
#include "to_mysql/target/owner.h"
#include "to_mysql/target/sessions.h"

#define FORGET_TIMEOUT_MS 2000
#define CHECKINS_PER_INTERVAL 4
#define HANDOVER_INTERVALS 5 /* how long the old primary may live on in a failover */
#define LOOK_MS 200
#define MAX_TAKES 10
#define CHECKED_IN "TIMESTAMPDIFF(MICROSECOND, '2000-01-01', checked_in_at)"

typedef struct OwnerRow
{
	int64 epoch; /* 0 if there is no row */
	const char *claim;
	const char *server_json;
	JsonbContainer *server;
	XLogRecPtr read_lsn; /* how far it had read its WAL at its last check-in */
	int64 checked_in_at; /* this and the next two are in microseconds */
	int64 silence;
	int64 interval;
	bool connected;
	TimestampTz asked_at; /* by this server's clock: no later than silence was measured */
} OwnerRow;

typedef struct Owner
{
	/* Of the row that owner_await_turn saw last. */
	int64 epoch;
	int64 checked_in_at;
	Turn turn;
	Retry takes; /* owner_take fails if the row has changed since */

	Connection *check_in_session; /* set once this worker has taken the stream */
	TimestampTz check_in_sent_at;
	bool is_checking_in;
} Owner;

static Owner owner = {.takes = {.max_attempts = MAX_TAKES}};

static int64
number_at(const ResultSet *result, int column)
{
	const char *cell = result_cell(result, 0, column);

	return cell ? strtoi64(cell, NULL, 10) : 0;
}

static OwnerRow
read_row(Connection *connection, const char *stream_id)
{
	TimestampTz asked_at = GetCurrentTimestamp();
	const ResultSet *result = connection_try_query(
		connection, psprintf("SELECT epoch, claim, server, read_lsn, " CHECKED_IN ","
							 " TIMESTAMPDIFF(MICROSECOND, checked_in_at, NOW(6)), checkin_interval,"
							 " IS_USED_LOCK(%s) FROM " OWNER_TABLE " WHERE stream_id = '%s'",
							 session_lock_name(stream_id, SESSION_CONTROL), stream_id));

	if (result == NULL || result->nrows == 0 || result_cell(result, 0, 1) == NULL ||
		result_cell(result, 0, 2) == NULL)
		return (OwnerRow){0};
	return (OwnerRow){.epoch = number_at(result, 0),
					  .claim = result_cell(result, 0, 1),
					  .server_json = result_cell(result, 0, 2),
					  .server = json_parse(result_cell(result, 0, 2)),
					  .read_lsn = (XLogRecPtr) number_at(result, 3),
					  .checked_in_at = number_at(result, 4),
					  .silence = number_at(result, 5),
					  .interval = number_at(result, 6),
					  .connected = number_at(result, 7) != 0,
					  .asked_at = asked_at};
}

/*
 * A snapshot of the owner's disk may look like the owner in all else.  But the owner has read WAL
 * since, which the snapshot did not have when it started.
 */
static bool
is_older_self(const OwnerRow *row, const Ownership *ownership)
{
	return server_kinship_of_files(row->server) == KIN_SELF && !server_is_this_run(row->server) &&
		   row->read_lsn > ownership->wal_at_start;
}

static Kinship
kinship_to(const OwnerRow *row, const Ownership *ownership)
{
	if (strcmp(row->claim, ownership->claim) != 0 || is_older_self(row, ownership))
		return KIN_STRANGER;
	return server_kinship_of_files(row->server);
}

bool
owner_is_this_server(Connection *connection, const StreamConfig *config)
{
	OwnerRow row = read_row(connection, config->id);

	return row.epoch != 0 && kinship_to(&row, &config->ownership) == KIN_SELF;
}

static void
report(const char *kind, const char *server_json, XLogRecPtr forked_lsn)
{
	StringInfoData json;

	initStringInfo(&json);
	json_open(&json, NULL, '{');
	json_put_string(&json, "kind", kind);
	json_put_string(&json, "claim", stream_config->ownership.claim);
	json_put_bool(&json, "seized", stream_config->ownership.seizing);
	json_put_raw(&json, "server", server_json);
	json_put_lsn(&json, "forked_lsn", forked_lsn);
	json_close(&json, '}');
	status_report(json.data);
}

static void
stand_down(const OwnerRow *row)
{
	const Ownership *ownership = &stream_config->ownership;
	XLogRecPtr forked_lsn = InvalidXLogRecPtr;

	if (ownership->kinship == KIN_SUCCESSOR)
		forked_lsn = server_timeline().start;
	else if (is_older_self(row, ownership))
		forked_lsn = ownership->wal_at_start;
	ereport(LOG, errmsg("cdc_bridge stream \"%s\" is owned by %s, so this server stands by",
						stream_config->name, json_get_string(row->server, "name")));
	report("deposed", row->server_json, forked_lsn);
	status_end_quietly();
}

/* Whether the row is of the cluster that pg_upgrade made this one from. */
static bool
is_handed_over(const OwnerRow *row)
{
	const Ownership *ownership = &stream_config->ownership;

	return ownership->resumed_lsn != InvalidXLogRecPtr &&
		   strcmp(row->claim, ownership->former_claim) == 0;
}

/*
 * In a failover the old primary is gone, or soon is.  If it has checked in long after this server's
 * promotion, this server is a staging copy, even if the owner has fallen silent since.  The two
 * clocks need not agree, because only lengths of time are compared.
 */
static bool
has_outlived_promotion(const OwnerRow *row, int64 interval)
{
	int64 since_promotion = row->asked_at - server_promoted_at(row->server);

	return since_promotion - row->silence > HANDOVER_INTERVALS * interval;
}

/* Sets owner.turn if it returns true. */
static bool
may_take(const OwnerRow *row)
{
	bool has_checked_in = owner.epoch != 0 && row->checked_in_at != owner.checked_in_at;
	int64 interval = Max(row->interval, stream_config->options.checkin_interval);
	bool silent = row->silence >= interval;
	Kinship kinship;

	owner.turn = row->epoch == 0 ? TURN_VACANT : TURN_OWN;
	if (row->epoch == 0 || stream_config->ownership.seizing || is_handed_over(row))
		return true;
	kinship = kinship_to(row, &stream_config->ownership);

	/* A session from before a restart soon closes.  One that checks in is another server's. */
	if (kinship == KIN_SELF && (server_is_this_run(row->server) || !row->connected || silent))
		return true;

	if (kinship == KIN_STRANGER ||
		(kinship == KIN_SUCCESSOR && has_outlived_promotion(row, interval)))
		stand_down(row);

	/* Nor may a resync lie in wait, to overwrite the target at the owner's next restart. */
	if (has_checked_in && kinship == KIN_SUCCESSOR && !stream_config->generation_begun)
		stand_down(row);
	owner.turn = TURN_SUCCESSION;
	return silent;
}

/* A database or table that is missing has no owner. */
static OwnerRow
look(void)
{
	Connection *control = session_get(SESSION_CONTROL);
	OwnerRow row = read_row(control, stream_config->id);
	const Failure *failure = connection_failure(control);

	if (failure != NULL && failure->code != ERROR_NO_DATABASE_CHOSEN &&
		failure->code != ERROR_NO_SUCH_TABLE)
		connection_raise(control, failure, "read the stream's owner");
	return row;
}

Turn
owner_await_turn(void)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "cdc_bridge owner", ALLOCSET_SMALL_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);

	for (;;)
	{
		OwnerRow row = look();
		bool ready = may_take(&row);

		owner.epoch = row.epoch;
		owner.checked_in_at = row.checked_in_at;
		if (ready)
			break;
		stream_status.phase = PHASE_STANDBY;
		stream_set_waiting(WAIT_FOR_SOURCE,
						   psprintf("the owner, %s, which last checked in %d s ago",
									json_get_string(row.server, "name"),
									(int) (row.silence / USECS_PER_SEC)));
		stream_publish();
		MemoryContextReset(scratch);

		/* The query's own wake-up would end the first sleep at once. */
		connection_sleep(0);
		connection_sleep(LOOK_MS);
	}
	stream_status.phase = PHASE_STARTING;
	stream_set_waiting(WAIT_FOR_SOURCE, NULL);
	stream_publish();
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
	return owner.turn;
}

static bool
raise_epoch(const char *server_json)
{
	const char *values =
		psprintf("epoch = " INT64_FORMAT ", claim = '%s', server = %s, read_lsn = " UINT64_FORMAT
				 ", checked_in_at = NOW(6), checkin_interval = " INT64_FORMAT,
				 owner.epoch + 1, stream_config->ownership.claim, quoted_string(server_json),
				 stream_config->ownership.wal_at_start, stream_config->options.checkin_interval);
	const char *sql;

	Assert((owner.epoch == 0) == (owner.turn == TURN_VACANT));
	if (owner.epoch == 0)
		sql = psprintf("INSERT IGNORE INTO " OWNER_TABLE " SET stream_id = '%s', %s",
					   stream_config->id, values);
	else
		sql = psprintf("UPDATE " OWNER_TABLE
					   " SET %s WHERE stream_id = '%s' AND epoch = " INT64_FORMAT,
					   values, stream_config->id, owner.epoch);
	if (owner.turn == TURN_SUCCESSION)
		sql = psprintf("%s AND " CHECKED_IN " = " INT64_FORMAT, sql, owner.checked_in_at);
	return target_query(sql)->matched_rows == 1;
}

/* Being kept waiting by a lock is no reason to stop: a taker would have to wait too. */
static void
finish_check_in(Connection *connection)
{
	const Failure *failure = connection_failure(connection);

	if (failure != NULL && failure->kind != FAILURE_CONFLICT)
		connection_raise(connection, failure, "check in at the target");
	if (failure == NULL && connection_result(connection)->matched_rows != 1)
		sessions_refuse_replaced();
}

/* Never waits. */
static void
check_in(void)
{
	Connection *connection = owner.check_in_session;
	TimestampTz now = GetCurrentTimestamp();
	char *sql;

	if (connection_busy(connection))
		return;
	if (owner.is_checking_in)
		finish_check_in(connection);
	owner.is_checking_in = false;
	if (now >= owner.check_in_sent_at &&
		now - owner.check_in_sent_at <
			stream_config->options.checkin_interval / CHECKINS_PER_INTERVAL)
		return;

	sql = psprintf("UPDATE " OWNER_TABLE
				   " SET checked_in_at = NOW(6), read_lsn = GREATEST(read_lsn, " UINT64_FORMAT
				   ") WHERE stream_id = '%s' AND epoch = " INT64_FORMAT,
				   stream_status.received_lsn, stream_config->id, stream_status.epoch);
	connection_submit_query(connection, sql);
	pfree(sql);
	owner.check_in_sent_at = now;
	owner.is_checking_in = true;
}

bool
owner_take(void)
{
	const char *server_json = server_describe();

	sessions_create_database();
	bookkeeping_prepare();
	if (!raise_epoch(server_json))
	{
		if (!retry_after_pause(&owner.takes))
			ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
					errmsg("could not record this server as the stream's owner at the target"),
					errhint("See what else changes or guards table " OWNER_TABLE " there."));
		return false;
	}
	stream_status.epoch = owner.epoch + 1;
	report("owned", server_json, InvalidXLogRecPtr);

	/* The rollback of an earlier worker's batch may outlast checkin_interval. */
	owner.check_in_session = session_start_unfenced();
	stream_publish_hook = check_in;
	sessions_evict_predecessors();
	return true;
}

bool
owner_has_taken(void)
{
	return owner.check_in_session != NULL;
}

void
owner_forget(const StreamConfig *config)
{
	Connection *connection;
	const Failure *failure;

	if (config->ownership.kinship != KIN_SELF)
		return;
	connection = connection_start(url_parse(config->url), 0, FORGET_TIMEOUT_MS);
	if (connection_wait(connection) == NULL && owner_is_this_server(connection, config))
		bookkeeping_remove(connection, config);
	failure = connection_failure(connection);

	/* A missing database or table means that there is nothing to remove. */
	if (failure != NULL && failure->kind != FAILURE_OTHER)
		ereport(
			WARNING, errcode(ERRCODE_CONNECTION_FAILURE),
			errmsg("could not remove the bookkeeping of stream \"%s\" from MySQL", config->name),
			errdetail("%s", string_from_utf8(failure->message)),
			errhint("It does no harm.  To remove it, delete the rows with stream_id '%s' from "
					"the tables named _cdc_bridge_*.",
					config->id));
	connection_close(connection);
}
