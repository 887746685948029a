/*
 * sync.c
 *		Waiting on a worker: wait_for_sync, and leaving a call for it.
 *
 * The caller posts a WAL position and draws a ticket.  The worker answers through its queue of
 * reports, so by the time the supervisor releases the ticket the status tables are current too.
 */
#include "postgres.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "miscadmin.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "core/wal.h"
#include "runtime/catalog.h"
#include "runtime/prerequisites.h"
#include "runtime/runtime.h"
#include "runtime/shared.h"

#define LOOK_INTERVAL USECS_PER_SEC
#define NOTICE_INTERVAL (3 * USECS_PER_SEC)

typedef struct Request
{
	const char *stream_name;
	char *slot_name;
	int64 revision; /* the definition as the call found it */
	XLogRecPtr lsn;
	uint64 serial; /* of the entry that it is posted in */
	uint64 ticket;
} Request;

static void *
query_state(void *arg)
{
	const Request *request = arg;

	return catalog_first(catalog_query_with(
		CATALOG_LATEST,
		"SELECT f.slot_name, s.revision, f.state, f.waiting_on, f.last_error, f.hint,"
		" f.is_anothers, f.owner,"
		" t.error_code, t.error, t.error_detail,"
		" f.direction, pg_size_pretty(f.reported_lag_bytes) AS reported_lag,"
		" pg_size_pretty(greatest($2::pg_lsn - f.current_lsn, 0)) AS local_lag,"
		" pg_backend_pid() = ANY (pg_blocking_pids(CASE WHEN $3::boolean THEN f.pid END))"
		" AS blocked"
		" FROM cdc_bridge.stream_facts f JOIN cdc_bridge.streams s USING (name)"
		" LEFT JOIN cdc_bridge.stream_states t ON t.stream = s.name WHERE s.name = $1",
		request->stream_name, catalog_lsn(request->lsn),
		catalog_int(TransactionIdIsValid(GetTopTransactionIdIfAny()))));
}

static void *
query_copy(void *arg)
{
	const Request *request = arg;

	return catalog_first(catalog_query_with(
		CATALOG_LATEST,
		"SELECT count(*) AS tables, count(*) FILTER (WHERE state = 'streaming') AS done,"
		" sum(rows_copied) AS rows FROM cdc_bridge.table_states WHERE stream = $1",
		request->stream_name));
}

static bool
is_in_state(JsonbContainer *row, const char *state)
{
	return strcmp(json_get_string(row, "state"), state) == 0;
}

static void
raise_failure(const Request *request, JsonbContainer *row)
{
	const char *detail = json_get_string(row, "error_detail");
	const char *hint = json_get_string(row, "hint");

	ereport(
		ERROR, errcode((int) json_get_int(row, "error_code")),
		errmsg("stream \"%s\" has failed: %s", request->stream_name, json_get_string(row, "error")),
		detail && superuser_arg(GetOuterUserId()) ? errdetail("%s", detail) : 0,
		hint ? errhint("%s", hint) : 0);
}

void
runtime_refuse_cut_over(const char *stream_name)
{
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("stream \"%s\" has been cut over", stream_name),
			errdetail("It has ended for good, and its target belongs to the application."),
			errhint("To free its name: SELECT cdc_bridge.drop_stream(%s);",
					quote_literal_cstr(stream_name)));
}

/* Throws if waiting is of no use. */
static void
check_state(const Request *request, JsonbContainer *row)
{
	const char *name = request->stream_name;

	if (row == NULL || (request->slot_name != NULL &&
						strcmp(json_get_string(row, "slot_name"), request->slot_name) != 0))
		catalog_refuse_unknown(name);
	if (shared_holds_stream_lock(json_get_string(row, "slot_name")))
		ereport(ERROR, errcode(ERRCODE_ACTIVE_SQL_TRANSACTION),
				errmsg("cannot wait for stream \"%s\" in the transaction that changed it", name),
				errhint("Commit first, and call wait_for_sync in a statement of its own."));
	if (is_in_state(row, "failed"))
		raise_failure(request, row);
	if (is_in_state(row, "cut_over"))
		runtime_refuse_cut_over(name);
	if (json_get_bool(row, "is_anothers") && is_in_state(row, "standby"))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("stream \"%s\" is owned by another server, %s", name,
					   json_get_string(row, "owner")),
				errhint("%s", json_get_string(row, "hint")));
	if (is_in_state(row, "stopped"))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("stream \"%s\" is stopped", name),
				errhint("SELECT cdc_bridge.start_stream(%s);", quote_literal_cstr(name)));
	if (json_get_bool(row, "blocked"))
		ereport(ERROR, errcode(ERRCODE_ACTIVE_SQL_TRANSACTION),
				errmsg("stream \"%s\" is waiting for this transaction to end", name),
				errhint("Commit first, and call wait_for_sync in a statement of its own."));
}

static char *
describe_progress(Request *request, JsonbContainer *row)
{
	const char *waiting_on = json_get_string(row, "waiting_on");
	const char *error = json_get_string(row, "last_error");
	StringInfoData text;

	initStringInfo(&text);
	appendStringInfoString(&text, json_get_string(row, "state"));
	if (is_in_state(row, "copying"))
	{
		JsonbContainer *copy = catalog_peek(query_copy, request);

		appendStringInfo(&text, ", %lld of %lld tables done, %lld rows copied",
						 (long long) json_get_int(copy, "done"),
						 (long long) json_get_int(copy, "tables"),
						 (long long) json_get_int(copy, "rows"));
	}
	else if (is_in_state(row, "streaming"))
	{
		const Direction *direction = catalog_direction(json_get_string(row, "direction"));

		appendStringInfo(&text, ", %s of %s to go",
						 json_get_string(row, direction->supervisor ? "local_lag" : "reported_lag"),
						 direction->source->log_name);
	}
	if (waiting_on != NULL)
		appendStringInfo(&text, ", waiting on %s", waiting_on);
	if (error != NULL)
		appendStringInfo(&text, "; last error: %s", error);
	return text.data;
}

static void
post(Request *request, StreamEntry *entry)
{
	StatusChannel *channel = &entry->channel;

	if (request->lsn > pg_atomic_read_u64(&channel->sync_lsn))
		pg_atomic_write_u64(&channel->sync_lsn, request->lsn);
	request->ticket = pg_atomic_add_fetch_u64(&channel->sync_ticket, 1);
	request->serial = entry->serial;
	shared_wake_worker(entry);
}

/* Posts the request, as soon as the stream has a worker for its definition. */
static bool
is_released(Request *request)
{
	StreamEntry *entry;
	bool released = false;

	LWLockAcquire(shared->lock, LW_EXCLUSIVE);
	entry = shared_find_stream(request->slot_name);
	if (entry != NULL && entry->serial == request->serial)
		released = pg_atomic_read_u64(&entry->channel.released_ticket) >= request->ticket;
	else if (entry != NULL && entry->supervised && entry->revision >= request->revision)
		post(request, entry);
	LWLockRelease(shared->lock);
	return released;
}

static void
sleep_unless_news(uint32 known_news, TimestampTz until)
{
	ConditionVariablePrepareToSleep(&shared->news);
	if (pg_atomic_read_u32(&shared->news_count) == known_news)
		ConditionVariableTimedSleep(&shared->news,
									TimestampDifferenceMilliseconds(GetCurrentTimestamp(), until),
									PG_WAIT_EXTENSION);
	ConditionVariableCancelSleep();
	CHECK_FOR_INTERRUPTS();
}

static void
raise_timeout(Request *request, JsonbContainer *row)
{
	const char *hint = json_get_string(row, "hint");

	ereport(ERROR, errcode(ERRCODE_QUERY_CANCELED),
			errmsg("timeout while waiting for stream \"%s\"", request->stream_name),
			errdetail("It is %s.", describe_progress(request, row)),
			errhint("%s", hint ? hint : "The stream goes on. Call wait_for_sync again."));
}

static void
wait_for_release(Request *request, TimestampTz deadline)
{
	TimestampTz next_notice = GetCurrentTimestamp() + NOTICE_INTERVAL;

	for (;;)
	{
		uint32 news = pg_atomic_read_u32(&shared->news_count);
		JsonbContainer *row;
		TimestampTz now;

		if (is_released(request))
			return;
		row = catalog_peek(query_state, request);
		check_state(request, row);
		now = GetCurrentTimestamp();
		if (now >= deadline)
			raise_timeout(request, row);
		if (now >= next_notice)
		{
			ereport(NOTICE, errmsg("stream \"%s\" is %s", request->stream_name,
								   describe_progress(request, row)));
			next_notice = now + NOTICE_INTERVAL;
		}
		MemoryContextReset(CurrentMemoryContext);
		sleep_unless_news(news, Min(deadline, now + LOOK_INTERVAL));
	}
}

void
runtime_wait_for_sync(const char *stream_name, int64 timeout)
{
	TimestampTz now = GetCurrentTimestamp();
	Request request = {.stream_name = stream_name};
	MemoryContext scratch;
	MemoryContext previous;
	JsonbContainer *row;

	prerequisites_require_preloaded();
	PreventCommandDuringRecovery("wait_for_sync()");
	request.lsn = wal_flush_inserted();
	row = catalog_peek(query_state, &request);
	check_state(&request, row);
	request.slot_name = json_get_string(row, "slot_name");
	request.revision = json_get_int(row, "revision");

	/* A definition that was restored from a dump has woken no one. */
	if (is_in_state(row, "starting"))
		shared_wake_supervisor();
	scratch = AllocSetContextCreate(CurrentMemoryContext, "wait_for_sync", ALLOCSET_DEFAULT_SIZES);
	previous = MemoryContextSwitchTo(scratch);
	wait_for_release(&request, timeout > DT_NOEND - now ? DT_NOEND : now + timeout);
	MemoryContextSwitchTo(previous);
	MemoryContextDelete(scratch);
}

static bool
post_call(const char *stream_name, uint32 handle)
{
	Request request = {.stream_name = stream_name};
	JsonbContainer *row = catalog_peek(query_state, &request);
	uint32 vacant = DSM_HANDLE_INVALID;
	StreamEntry *entry;
	bool posted;

	check_state(&request, row);
	LWLockAcquire(shared->lock, LW_SHARED);
	entry = shared_find_stream(json_get_string(row, "slot_name"));
	posted = entry != NULL && entry->revision >= json_get_int(row, "revision") &&
			 pg_atomic_compare_exchange_u32(&entry->channel.caller, &vacant, handle);
	if (posted)
		shared_wake_worker(entry);
	LWLockRelease(shared->lock);
	return posted;
}

static void *
read_config(void *name)
{
	return catalog_load_config(name);
}

static StreamConfig *
peek_config(const char *name)
{
	return catalog_peek(read_config, pstrdup(name));
}

Caller
runtime_caller(const char *stream_name)
{
	return (Caller){.stream_name = stream_name, .post = post_call, .load_config = peek_config};
}
