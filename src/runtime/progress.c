/*
 * progress.c
 *		Judges from outside the worker whether a stream gets on, and how far it lags.
 *
 * A hung worker cannot say that it is behind.  So the supervisor also counts as outstanding what it
 * knows of by itself: heartbeats, calls of wait_for_sync, and the applications' latest commit.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "runtime/stream.h"

#define SILENCE_MS 2000

static bool
owes_beat(Supervised *stream, const WorkerStatus *status)
{
	Progress *progress = &stream->progress;

	if (progress->owed_beat_lsn <= status->applied_lsn)
		progress->owed_beat_lsn = pg_atomic_read_u64(&stream->entry->channel.beat_lsn);
	return progress->owed_beat_lsn > status->applied_lsn;
}

static bool
owes_work(Supervised *stream, const WorkerStatus *status, XLogRecPtr last_commit_lsn)
{
	StatusChannel *channel = &stream->entry->channel;

	if (status->phase == PHASE_STANDBY)
		return false;

	/* Only the worker sees whether a distant source is ahead, so it owes at least a sign of life.
	 */
	if (stream->methods == NULL &&
		TimestampDifferenceExceeds(stream->progress.seen_at, GetCurrentTimestamp(), SILENCE_MS))
		return true;
	return owes_beat(stream, status) || status->phase != PHASE_STREAMING || status->has_work ||
		   status->source_behind_since != 0 ||
		   status->current_lsn < Max(last_commit_lsn, stream->progress.start_lsn) ||
		   pg_atomic_read_u64(&channel->sync_ticket) >
			   pg_atomic_read_u64(&channel->released_ticket);
}

/* Passing over WAL that holds nothing to apply counts, unless a beat is stuck meanwhile. */
static bool
is_reading_on(const Progress *progress, const WorkerStatus *status)
{
	return !status->has_work && status->current_lsn > progress->furthest_lsn &&
		   (progress->owed_beat_lsn <= status->applied_lsn ||
			progress->owed_beat_lsn > status->received_lsn);
}

/* The commit was made no later than now, so the lag that this yields is never too high. */
static void
track_lag(Supervised *stream, XLogRecPtr last_commit_lsn, TimestampTz now)
{
	Assessment *assessment = &stream->progress.assessment;
	XLogRecPtr current_lsn = stream->progress.seen.status.current_lsn;

	if (assessment->behind_lsn > current_lsn)
		return;
	assessment->behind_lsn = last_commit_lsn;
	assessment->behind_since = last_commit_lsn > current_lsn ? now : 0;
	if (assessment->behind_since != 0 && stream->entry == NULL)
		stream->recording.dirty = true;
}

static const char *
describe_wait(const Supervised *stream, TimestampTz now)
{
	const Progress *progress = &stream->progress;

	if (stream->worker.handle == NULL)
		return stream->retry_count > 0 ? "the next retry" : "a transaction that changes the stream";
	if (progress->seen.status.waiting_on[0] != '\0')
		return progress->seen.status.waiting_on;
	if (TimestampDifferenceExceeds(progress->seen_at, now, SILENCE_MS) ||
		progress->seen_at <= progress->stall.attempt_since)
		return "the worker, which does not respond";
	return "the target";
}

/* The tables and the cause outlast the worker that named them, until another names its own. */
static void
assess_stall(Supervised *stream, TimestampTz now)
{
	const Stall *stall = &stream->progress.stall;
	const WorkerStatus *status = &stream->progress.seen.status;
	Assessment *assessment = &stream->progress.assessment;

	assessment->stalled_since = stall->stalled ? stall->since : 0;
	assessment->no_progress_count = stall->count;
	if (!stall->stalled)
	{
		assessment->ntables = 0;
		assessment->waiting_on[0] = '\0';
		return;
	}
	if (status->ntables > 0)
	{
		assessment->ntables = Min(status->ntables, STATUS_MAX_TABLES);
		memcpy(assessment->tables, status->tables, sizeof(assessment->tables));
	}
	if (!assessment->restarted_for_stall || status->waiting_on[0] != '\0')
		copy_clipped(assessment->waiting_on, STATUS_TEXT_SIZE, describe_wait(stream, now));
}

static void
act_on_stall(Supervised *stream, StallVerdict verdict, TimestampTz now)
{
	Progress *progress = &stream->progress;
	const char *cause = progress->assessment.waiting_on;
	const char *summary = psprintf("no progress for %ld s, waiting on %s",
								   (long) ((now - progress->stall.since) / USECS_PER_SEC), cause);

	stream->troubled = true;
	if (verdict.began)
		record_event(stream, "stalled", "waiting_on", cause);
	if (verdict.warn)
		ereport(WARNING, errmsg("cdc_bridge stream \"%s\" is stalled: %s", stream->name, summary));
	if (verdict.restart && stream->worker.handle != NULL)
	{
		StreamError error = stream_error(
			ERRCODE_QUERY_CANCELED, psprintf("the stream stalled: %s", summary), NULL,
			"Remove what it waits on. It reconnects and resumes from its watermark by itself.");

		process_stop(stream);
		stream_retry(stream, &error);
		progress->assessment.restarted_for_stall = true;
		stall_note_start(&progress->stall, now);
	}
}

static StallFinding
find_progress(Supervised *stream, const PublishedStatus *latest, XLogRecPtr last_commit_lsn)
{
	const Progress *progress = &stream->progress;

	if (!owes_work(stream, &latest->status, last_commit_lsn))
		return FOUND_NOTHING_OWED;
	if (latest->progress_at != progress->seen.progress_at)
		return FOUND_PROGRESS;
	if (latest->status.effort != progress->seen.status.effort ||
		is_reading_on(progress, &latest->status))
		return FOUND_EFFORT;
	return FOUND_NO_CHANGE;
}

static void
check_stall(Supervised *stream, const PublishedStatus *latest, XLogRecPtr last_commit_lsn,
			TimestampTz now)
{
	Progress *progress = &stream->progress;
	StallFinding finding = find_progress(stream, latest, last_commit_lsn);
	StallVerdict verdict =
		stall_check(&progress->stall, now, finding, stream->options.stall_threshold,
					stream->options.stall_warning_interval);

	/* Effort ends a stall, but only a commit shows that a retry has worked. */
	if (finding == FOUND_NOTHING_OWED || finding == FOUND_PROGRESS ||
		(!progress->stall.stalled && stream->retry_count == 0))
		stream_note_progress(stream);
	progress->seen.status = latest->status;
	assess_stall(stream, now);
	if (progress->stall.stalled)
		act_on_stall(stream, verdict, now);
}

void
progress_observe(Supervised *stream, XLogRecPtr last_commit_lsn, TimestampTz now)
{
	Progress *progress = &stream->progress;
	PublishedStatus latest;

	if (stream->entry != NULL)
	{
		status_channel_read(&stream->entry->channel, &latest);
		if (latest.version != progress->seen.version)
			progress->seen_at = now;
		if (latest.status.received_lsn != progress->seen.status.received_lsn)
			progress->received_at = now;
		if (latest.status.applied_lsn != progress->seen.status.applied_lsn)
			progress->applied_at = now;
		if (stream->wanted && !stream->failed && !stream->is_anothers)
			check_stall(stream, &latest, last_commit_lsn, now);
		progress->seen = latest;
		progress->furthest_lsn = Max(progress->furthest_lsn, latest.status.current_lsn);
	}
	track_lag(stream, last_commit_lsn, now);
	progress_publish(stream);
}

/* Keeps a dead worker's positions and its lag, and nothing else that it said. */
void
progress_forget_worker(Supervised *stream)
{
	Assessment *assessment = &stream->progress.assessment;
	WorkerStatus *status = &stream->progress.seen.status;

	if (status->oldest_unapplied != 0 &&
		(assessment->behind_since == 0 || status->oldest_unapplied < assessment->behind_since))
	{
		assessment->behind_lsn = status->current_lsn + 1;
		assessment->behind_since = status->oldest_unapplied;
	}
	progress_publish(stream);
	*status = (WorkerStatus){.epoch = status->epoch,
							 .received_lsn = status->received_lsn,
							 .applied_lsn = status->applied_lsn,
							 .current_lsn = status->current_lsn,
							 .source_behind_since = status->source_behind_since};
	status_channel_write(&stream->entry->channel, &stream->progress.seen);
	stream->recording.dirty = true;
}

void
progress_publish(Supervised *stream)
{
	if (stream->entry == NULL)
		return;
	LWLockAcquire(shared->lock, LW_EXCLUSIVE);
	stream->entry->assessment = stream->progress.assessment;
	LWLockRelease(shared->lock);
}
