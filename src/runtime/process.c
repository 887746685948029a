/*
 * process.c
 *		Starts a stream's worker, takes in its reports, and learns why it ended.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/proc.h"

#include "core/background.h"
#include "core/crash.h"
#include "runtime/prerequisites.h"
#include "runtime/stream.h"
#include "runtime/worker.h"

#define QUEUE_SIZE ((Size) 256 * 1024)
#define MAX_QUIET_RESTARTS 5

static void
refuse_for_lack_of_process(void)
{
	ereport(ERROR, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED), errmsg(NO_PROCESS_MESSAGE),
			errhint("%s", prerequisites_process_hint()));
}

/* Returns false while an earlier supervisor's worker is still on its way out. */
static bool
claim_entry(Supervised *stream)
{
	bool taken;

	LWLockAcquire(shared->lock, LW_EXCLUSIVE);
	taken = shared_find_stream(stream->slot_name) != NULL;
	if (!taken && (stream->entry = shared_claim_stream(stream->slot_name)) != NULL)
	{
		status_channel_write(&stream->entry->channel, &stream->progress.seen);
		stream->entry->assessment = stream->progress.assessment;
	}
	LWLockRelease(shared->lock);
	if (!taken && stream->entry == NULL)
		refuse_for_lack_of_process();
	return !taken;
}

void
process_release_entry(Supervised *stream)
{
	Assert(stream->worker.handle == NULL);
	if (stream->entry == NULL)
		return;
	LWLockAcquire(shared->lock, LW_EXCLUSIVE);
	stream->entry->supervised = false;
	LWLockRelease(shared->lock);
	stream->entry = NULL;
	shared_announce_news();
}

static uint64
prepare_entry(StreamEntry *entry, int64 revision)
{
	uint64 launch;

	entry->error.code = 0;
	entry->channel.blamed_table = InvalidOid;
	entry->channel.restart_at_once = false;
	pg_atomic_write_u64(&entry->channel.recorded_batch, 0);
	pg_atomic_write_u32(&entry->channel.wake_on_commit, 0);

	LWLockAcquire(shared->lock, LW_EXCLUSIVE);
	launch = entry->launch = ++shared->serial;
	entry->revision = revision;
	LWLockRelease(shared->lock);
	return launch;
}

static void
register_worker(void *arg)
{
	Supervised *stream = arg;
	WorkerProcess *process = &stream->worker;
	WorkerArguments arguments = {0};
	BackgroundWorker worker;
	MemoryContext previous;
	shm_mq *queue;

	if (!shared_try_lock_stream(stream->slot_name) ||
		(stream->entry == NULL && !claim_entry(stream)))
		return;
	process->segment = dsm_create(QUEUE_SIZE, 0);
	queue = shm_mq_create(dsm_segment_address(process->segment), QUEUE_SIZE);
	shm_mq_set_receiver(queue, MyProc);

	arguments.entry = (int) (stream->entry - shared->streams);
	arguments.launch = prepare_entry(stream->entry, stream->revision);
	arguments.queue = dsm_segment_handle(process->segment);
	background_describe(&worker, "worker", "cdc_bridge_worker_main");
	snprintf(worker.bgw_name, BGW_MAXLEN, "cdc_bridge worker for %s", stream->slot_name);
	background_set_scope(&worker, stream->slot_name);
	memcpy(worker.bgw_extra, &arguments, sizeof(arguments));

	previous = MemoryContextSwitchTo(stream->context);
	if (!RegisterDynamicBackgroundWorker(&worker, &process->handle))
		refuse_for_lack_of_process();
	process->queue = shm_mq_attach(queue, process->segment, NULL);
	process->revision = stream->revision;
	dsm_pin_mapping(process->segment);
	MemoryContextSwitchTo(previous);
}

static bool
pauses_after_crash(Supervised *stream)
{
	CrashRecord crash;
	StreamError error;

	if (!crash_must_wait(stream->slot_name, &crash))
		return false;
	error = stream_error(ERRCODE_CRASH_SHUTDOWN, crash_message(&crash), NULL, CRASH_HINT);
	stream_retry(stream, &error);
	stream->retry_count = Max(stream->retry_count, crash.count);
	stream->start_at = crash.retry_at;
	return true;
}

/* Does nothing while a transaction holds the stream's lock; its end wakes the supervisor. */
void
process_start(Supervised *stream, TimestampTz now)
{
	const ErrorData *caught;

	Assert(stream->worker.handle == NULL && stream->recording.reports == NIL);
	if (pauses_after_crash(stream))
		return;
	if (stream->methods != NULL)
		stream->methods->prepare_worker(stream);
	caught = transact(register_worker, stream);
	if (caught != NULL)
	{
		StreamError error = stream_error_from(caught);

		transact_warn(caught, "start stream", stream->name);
		stream_retry(stream, &error);
	}
	else if (stream->worker.handle != NULL)
	{
		shared_announce_news();
		if (stream->methods != NULL)
			stream->progress.start_lsn = stream->methods->log_end();
		stream->progress.seen_at = now;
		stall_note_start(&stream->progress.stall, now);
	}
}

/* May be called inside a transaction. */
void
process_stop(Supervised *stream)
{
	shared_stop_workers(MyDatabaseId, stream->slot_name);
}

/* Leaves reports in the queue while earlier ones are unrecorded, which holds the worker back. */
bool
process_poll(Supervised *stream)
{
	pid_t pid;
	bool ended = GetBackgroundWorkerPid(stream->worker.handle, &pid) == BGWH_STOPPED;
	Size taken = 0;
	Size size;
	void *json;

	if (!ended && stream->recording.reports != NIL)
		return false;
	while (shm_mq_receive(stream->worker.queue, &size, &json, true) == SHM_MQ_SUCCESS)
	{
		record_report(stream, json, size);
		taken += size;
		if (!ended && taken > QUEUE_SIZE)
		{
			SetLatch(MyLatch);
			break;
		}
	}
	return ended;
}

static void
handle_error(Supervised *stream, const StreamError *error)
{
	if (error->code == 0)
	{
		StreamError unknown =
			stream_error(ERRCODE_ADMIN_SHUTDOWN, "the stream's worker was terminated", NULL,
						 "It is started again by itself. The server's log may say why it ended.");

		stream_retry(stream, &unknown);
	}
	else if (stream_error_is_transient(error->code))
		stream_retry(stream, error);
	else
		stream_fail(stream, error);
}

/* A worker may ask to be started again at once, but not over and over from one position. */
static void
handle_restart_request(Supervised *stream)
{
	XLogRecPtr applied_lsn = stream->progress.seen.status.applied_lsn;

	if (applied_lsn != stream->quiet_restart_lsn)
		stream->quiet_restarts = 0;
	stream->quiet_restart_lsn = applied_lsn;
	if (++stream->quiet_restarts > MAX_QUIET_RESTARTS)
	{
		StreamError error = stream_error(
			ERRCODE_OPERATOR_INTERVENTION, "the stream's worker keeps starting over", NULL,
			"It is started again by itself. The server's log may say why it ended.");

		stream_retry(stream, &error);
	}
}

void
process_finish(Supervised *stream)
{
	WorkerProcess *process = &stream->worker;
	bool was_told;

	Assert(process->handle != NULL && stream->entry != NULL);
	LWLockAcquire(shared->lock, LW_SHARED);
	was_told = stream->entry->launch == 0;
	LWLockRelease(shared->lock);
	if (!was_told && process->revision == stream->revision && !stream->failed && !stream->dropped)
	{
		if (stream->entry->channel.restart_at_once)
			handle_restart_request(stream);
		else
			handle_error(stream, &stream->entry->error);
	}

	shm_mq_detach(process->queue);
	dsm_detach(process->segment);
	pfree(process->handle);
	*process = (WorkerProcess){0};
	progress_forget_worker(stream);
}
