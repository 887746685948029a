/*
 * stream.c
 *		Decides when a stream's worker runs, is retried, or has failed.
 */
#include "postgres.h"

#include "common/pg_prng.h"
#include "utils/timestamp.h"

#include "core/backoff.h"
#include "runtime/catalog.h"
#include "runtime/stream.h"

#define FIRST_RETRY (USECS_PER_SEC / 10)
#define LONGEST_RETRY (10 * USECS_PER_SEC)
#define TIDY_INTERVAL (3 * USECS_PER_SEC)

static bool
should_run(const Supervised *stream)
{
	return stream->wanted && !stream->failed && !stream->dropped && !stream->is_anothers;
}

static void
set_error(Supervised *stream, const StreamError *error)
{
	stream->error = *error;
	stream->progress.assessment.restarted_for_stall = false;
	stream->recording.dirty = true;
}

static void
clear_error(Supervised *stream)
{
	stream->retry_count = 0;
	set_error(stream, &(StreamError){0});
}

void
stream_forget_trouble(Supervised *stream)
{
	clear_error(stream);
	stream->failed = stream->troubled = false;
	stream->start_at = stream->beat_at = 0;
	stream->quiet_restarts = 0;
	stream->progress.assessment.beat_error[0] = '\0';
	stall_clear(&stream->progress.stall);
}

/* May be called inside a transaction. */
void
stream_note_progress(Supervised *stream)
{
	if (!stream->troubled || stream->failed)
		return;
	ereport(LOG, errmsg("cdc_bridge stream \"%s\" has recovered", stream->name));
	record_event(stream, "recovered", NULL, NULL);
	stream->troubled = false;
	clear_error(stream);
}

void
stream_retry(Supervised *stream, const StreamError *error)
{
	if (stream->retry_count == 0)
		record_event(stream, "retrying", "error", error->message);
	set_error(stream, error);
	stream->troubled = true;
	stream->retry_count++;
	stream->start_at =
		GetCurrentTimestamp() + backoff_delay(stream->retry_count, FIRST_RETRY, LONGEST_RETRY,
											  pg_prng_double(&pg_global_prng_state));
}

void
stream_fail(Supervised *stream, const StreamError *error)
{
	ereport(WARNING, errcode(error->code),
			errmsg("cdc_bridge stream \"%s\" has failed: %s", stream->name, error->message),
			error->hint[0] ? errhint("%s", error->hint) : 0);
	record_event(stream, "failed", "error", error->message);
	set_error(stream, error);
	stream->failed = true;
	stream->started = false;
}

static void
tend_worker(Supervised *stream, XLogRecPtr last_commit_lsn, TimestampTz now)
{
	bool ended = stream->worker.handle != NULL && process_poll(stream);

	progress_observe(stream, last_commit_lsn, now);
	if (ended)
		process_finish(stream);
	else if (stream->worker.handle != NULL &&
			 (!should_run(stream) || stream->worker.revision != stream->revision))
		process_stop(stream);
}

static void
note_start_or_stop(Supervised *stream)
{
	bool running = stream->worker.handle != NULL;

	if (stream->started ? !running && !stream->wanted : running && should_run(stream))
	{
		stream->started = !stream->started;
		stream->recording.dirty = true;
		record_event(stream, stream->started ? "started" : "stopped", NULL, NULL);
	}
}

static void
tidy_rules(void *stream_name)
{
	if (catalog_is_installed())
		catalog_query("SELECT cdc_bridge.tidy_rules($1)", stream_name);
}

static TimestampTz
sooner(TimestampTz due, TimestampTz time, TimestampTz now)
{
	return time > now ? Min(due, time) : due;
}

TimestampTz
stream_supervise(Supervised *stream, DatabaseEntry *database, TimestampTz now)
{
	const SupervisorMethods *methods = stream->methods;
	TimestampTz due = now + SUPERVISOR_TICK;
	bool over_limit;

	tend_worker(stream, methods != NULL ? methods->last_commit(database) : InvalidXLogRecPtr, now);
	if (stream->dropped)
	{
		if (stream->worker.handle != NULL)
			return due;
		process_release_entry(stream);
		return 0;
	}
	over_limit = methods != NULL && methods->enforce_retention(stream);

	/* The next worker must find the last one's reports in the tables. */
	record_stream(stream, now);
	if (should_run(stream) && stream->worker.handle == NULL && !over_limit &&
		stream->recording.reports == NIL && now >= stream->start_at)
		process_start(stream, now);
	note_start_or_stop(stream);
	if (should_run(stream) && methods != NULL)
		methods->beat(stream, now);
	record_stream(stream, now);
	if (now >= stream->tidy_at)
	{
		transact_warn(transact(tidy_rules, stream->name), "tidy the rules of stream", stream->name);
		stream->tidy_at = now + TIDY_INTERVAL;
	}

	if (!should_run(stream) && stream->worker.handle == NULL && !stream->recording.dirty)
		process_release_entry(stream);
	return sooner(sooner(due, stream->start_at, now), stream->beat_at, now);
}
