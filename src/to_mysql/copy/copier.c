/*
 * copier.c
 *		The process that reads tables for a stream worker, and the worker's line to it.
 *
 * A process that decodes hides its snapshots from VACUUM, so it cannot read tables itself.  The
 * copier answers one request at a time, knows nothing of the target, and ends with its queues.
 *
 * The worker's other commits hide a hung copier from the supervisor, so the worker watches it.  A
 * chunk may take any time, as it does over many dead rows; what counts is that pages are read.
 */
#include "postgres.h"

#include "access/xact.h"
#include "executor/instrument.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "postmaster/bgworker.h"
#include "storage/ipc.h"
#include "utils/memutils.h"
#include "utils/timeout.h"
#include "utils/timestamp.h"

#include "core/background.h"
#include "core/queue_pair.h"
#include "engine/stream.h"
#include "to_mysql/copy/copier.h"
#include "to_mysql/copy/scan.h"
#include "to_mysql/values/encode.h"

#define REPLY_QUEUE_BYTES ((Size) 4 * 1024 * 1024)
#define EFFORT_MS 200
#define SILENCE_MS 2000

extern PGDLLEXPORT void cdc_bridge_copier_main(Datum argument);

static QueuePair *line;
static BackgroundWorkerHandle *process;
static TimestampTz heard_at; /* in the worker: the request, or the copier's latest effort */
static volatile sig_atomic_t is_sending; /* in the copier */

static void
terminate_copier(dsm_segment *detached, Datum argument)
{
	background_terminate(process);
}

static bool
register_copier(void)
{
	BackgroundWorker worker;

	background_describe(&worker, "copier", "cdc_bridge_copier_main");
	worker.bgw_main_arg = UInt32GetDatum(dsm_segment_handle(line->segment));
	snprintf(worker.bgw_name, BGW_MAXLEN, "cdc_bridge copier for %s", stream_config->slot_name);
	memcpy(worker.bgw_extra, &MyDatabaseId, sizeof(Oid));
	return RegisterDynamicBackgroundWorker(&worker, &process);
}

static bool
start_copier(void)
{
	MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);

	line = queue_pair_create(REPLY_QUEUE_BYTES);
	dsm_pin_mapping(line->segment);
	if (register_copier())
	{
		on_dsm_detach(line->segment, terminate_copier, 0);
		shm_mq_set_handle(line->out, process);
		shm_mq_set_handle(line->in, process);
	}
	else
	{
		queue_pair_close(line);
		line = NULL;
	}
	MemoryContextSwitchTo(caller);
	return line != NULL;
}

static void
require_attached(shm_mq_result result)
{
	if (result == SHM_MQ_DETACHED)
		ereport(ERROR, errcode(ERRCODE_ADMIN_SHUTDOWN), errmsg("the stream's copier has ended"));
}

bool
copier_ask(const char *request)
{
	if (line == NULL && !start_copier())
		return false;
	require_attached(shm_mq_send(line->out, strlen(request) + 1, request, false, true));
	heard_at = GetCurrentTimestamp();
	return true;
}

static void
watch_copier(void)
{
	static uint32 known_effort;
	uint32 effort = pg_atomic_read_u32(line->effort);
	TimestampTz now = GetCurrentTimestamp();

	if (effort != known_effort)
	{
		known_effort = effort;
		heard_at = now;
		stream_status.effort++;
		stream_set_waiting(WAIT_FOR_COPIER, NULL);
	}
	if (!TimestampDifferenceExceeds(heard_at, now, SILENCE_MS))
		return;
	stream_set_waiting(WAIT_FOR_COPIER, "the copier, which does not respond");
	if (now - heard_at > stream_config->options.stall_threshold)
		ereport(ERROR, errcode(ERRCODE_QUERY_CANCELED),
				errmsg("the stream's copier did not respond within stall_threshold"),
				errhint("It is replaced, and the copy goes on by itself."));
}

const Chunk *
copier_poll(void)
{
	Size size;
	void *reply;
	shm_mq_result result = shm_mq_receive(line->in, &size, &reply, true);

	require_attached(result);
	if (result == SHM_MQ_WOULD_BLOCK)
		watch_copier();
	return result == SHM_MQ_SUCCESS ? reply : NULL;
}

void
copier_stop(void)
{
	if (line == NULL)
		return;

	/* It ends by itself, and quietly, when it finds the queues gone. */
	cancel_on_dsm_detach(line->segment, terminate_copier, 0);
	queue_pair_close(line);
	pfree(process);
	line = NULL;
}

/* A signal handler.  While the reply is sent, the worker sets the pace. */
static void
show_effort(void)
{
	static int64 known_pages;
	int64 pages = pgBufferUsage.shared_blks_hit + pgBufferUsage.shared_blks_read;

	if (pages != known_pages || is_sending)
		pg_atomic_write_u32(line->effort, pg_atomic_read_u32(line->effort) + 1);
	known_pages = pages;
}

static void
stop_timeouts(dsm_segment *detached, Datum argument)
{
	disable_all_timeouts(false);
}

static void
send_reply(ScanReply *reply)
{
	static const char padding[MAXIMUM_ALIGNOF];
	const shm_mq_iovec parts[] = {
		{(const char *) &reply->chunk, sizeof(Chunk)},
		{(const char *) reply->running, reply->chunk.nrunning * sizeof(TransactionId)},
		{reply->text, reply->chunk.text_size},
		{reply->tuples.data, reply->tuples.len}};
	shm_mq_iovec padded[2 * lengthof(parts)];

	for (size_t i = 0; i < lengthof(parts); i++)
	{
		padded[2 * i] = parts[i];
		padded[2 * i + 1] = (shm_mq_iovec){padding, MAXALIGN(parts[i].len) - parts[i].len};
	}
	if (shm_mq_sendv(line->out, padded, lengthof(padded), false, true) != SHM_MQ_SUCCESS)
		proc_exit(0);
}

/* Only the worker can tell whether an error matters, so it is not logged here. */
static void
answer(const char *request)
{
	MemoryContext context = CurrentMemoryContext;
	ScanReply *reply = palloc0(sizeof(ScanReply));

	PG_TRY();
	{
		scan_chunk(request, reply);
	}
	PG_CATCH();
	{
		const ErrorData *error;

		MemoryContextSwitchTo(context);
		error = CopyErrorData();
		FlushErrorState();
		scan_abort();
		MemoryContextSwitchTo(context);
		scan_fail(reply, error->sqlerrcode, error->message);
	}
	PG_END_TRY();
	is_sending = true;
	send_reply(reply);
	is_sending = false;
}

void
cdc_bridge_copier_main(Datum argument)
{
	MemoryContext context =
		AllocSetContextCreate(TopMemoryContext, "cdc_bridge chunk", ALLOCSET_DEFAULT_SIZES);
	Oid database;
	Size size;
	void *request;

	background_handle_signals();
	line = queue_pair_attach(DatumGetUInt32(argument));
	if (line == NULL)
		return;
	memcpy(&database, MyBgworkerEntry->bgw_extra, sizeof(Oid));
	background_connect(database);
	StartTransactionCommand();
	encode_pin_settings(GUC_ACTION_SET);
	CommitTransactionCommand();
	on_dsm_detach(line->segment, stop_timeouts, 0);
	enable_timeout_every(RegisterTimeout(USER_TIMEOUT, show_effort), GetCurrentTimestamp(),
						 EFFORT_MS);

	while (shm_mq_receive(line->in, &size, &request, false) == SHM_MQ_SUCCESS)
	{
		MemoryContextSwitchTo(context);
		answer(request);
		MemoryContextSwitchTo(TopMemoryContext);
		MemoryContextReset(context);
		pgstat_report_activity(STATE_IDLE, NULL);
	}
	proc_exit(0);
}
