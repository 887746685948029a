/*
 * stream.h
 *		A stream as its supervisor holds it, and the parts of supervising one.
 *
 * None of these functions throws, and none is called inside a transaction unless it says so.
 */
#ifndef CDC_RUNTIME_STREAM_H
#define CDC_RUNTIME_STREAM_H

#include "postmaster/bgworker.h"

#include "engine/stall.h"
#include "model/config.h"
#include "runtime/shared.h"

/* The longest that a supervisor sleeps. */
#define SUPERVISOR_TICK USECS_PER_SEC

typedef struct WorkerProcess
{
	BackgroundWorkerHandle *handle; /* NULL when there is no worker */
	dsm_segment *segment;
	shm_mq_handle *queue;
	int64 revision;
	Oid heartbeat_relid; /* the table that it knows not to stream */
} WorkerProcess;

typedef struct Progress
{
	PublishedStatus seen;
	TimestampTz seen_at; /* when the worker last published */
	TimestampTz received_at; /* when each position last moved */
	TimestampTz applied_at;
	XLogRecPtr furthest_lsn; /* the highest current_lsn of any worker */
	XLogRecPtr start_lsn; /* the end of the WAL when the worker was started */
	XLogRecPtr owed_beat_lsn; /* the oldest beat that is not applied */
	Stall stall;
	Assessment assessment;
} Progress;

typedef struct Recording
{
	List *reports; /* JSON texts, not yet recorded */
	bool dirty; /* the state has changed in more than its positions */
	TimestampTz blocked_until;
	XLogRecPtr stream_lsn; /* what watermarks holds, for the stream and for all its tables */
	XLogRecPtr tables_lsn;
	TimestampTz stream_due;
	TimestampTz tables_due;
} Recording;

typedef struct Supervised
{
	MemoryContext context; /* holds the stream and all it points to */
	char *name;
	char *slot_name;
	const struct SupervisorMethods *methods; /* its direction's; or NULL */
	bool has_options; /* they have been read, or found to be unreadable */
	int64 revision;
	bool wanted; /* it should run */
	bool dropped;
	bool is_anothers; /* another server owns it, and only take_over changes that */
	StreamOptions options; /* without exclude_columns */

	bool started; /* the latest of its started, stopped and failed events is started */
	bool failed;
	bool troubled; /* it has stalled or retried, and not recovered yet */
	int retry_count;
	int quiet_restarts; /* that workers asked for, with the watermark at quiet_restart_lsn */
	XLogRecPtr quiet_restart_lsn;
	StreamError error;
	TimestampTz start_at;
	TimestampTz beat_at;
	TimestampTz tidy_at;

	/* Kept by enforce_retention. */
	bool warned_of_wal;
	XLogRecPtr restart_point; /* the latest that it has offered the slot */

	StreamEntry *entry; /* while it runs or retries */
	WorkerProcess worker;
	Progress progress;
	Recording recording;
} Supervised;

/*
 * What a source does in the supervisor, which talks to no network.  So these are for a source on
 * this server.  Of any other, only the worker knows whether it is ahead.
 */
typedef struct SupervisorMethods
{
	/* The position of all that is written by now, and that of an application's latest commit. */
	XLogRecPtr (*log_end)(void);
	XLogRecPtr (*last_commit)(DatabaseEntry *database);

	/* Called at least once a tick.  Returns whether the stream retains more log than it may. */
	bool (*enforce_retention)(Supervised *stream);

	/* Before a worker is started; and, at beat_at or sooner, while one should run. */
	void (*prepare_worker)(Supervised *stream);
	void (*beat)(Supervised *stream, TimestampTz now);
} SupervisorMethods;

/* transact.c: runs work in a transaction of its own.  Returns its error, or NULL. */
extern ErrorData *transact(void (*work)(void *), void *arg);
extern void transact_warn(const ErrorData *error, const char *action, const char *name);

/* stream.c.  stream_supervise returns when it is due again, or 0 if the stream may be freed. */
extern TimestampTz stream_supervise(Supervised *stream, DatabaseEntry *database, TimestampTz now);
extern void stream_forget_trouble(Supervised *stream);
extern void stream_note_progress(Supervised *stream);
extern void stream_retry(Supervised *stream, const StreamError *error);
extern void stream_fail(Supervised *stream, const StreamError *error);

/* process.c.  process_poll takes in the worker's reports, and returns whether it has ended. */
extern void process_start(Supervised *stream, TimestampTz now);
extern void process_stop(Supervised *stream);
extern bool process_poll(Supervised *stream);
extern void process_finish(Supervised *stream);
extern void process_release_entry(Supervised *stream);

/* progress.c */
extern void progress_observe(Supervised *stream, XLogRecPtr last_commit_lsn, TimestampTz now);
extern void progress_forget_worker(Supervised *stream);
extern void progress_publish(Supervised *stream);

/* record.c.  An event's detail is one key and its value, or neither. */
extern void record_event(Supervised *stream, const char *kind, const char *key, const char *value);
extern void record_report(Supervised *stream, const char *json, Size size);
extern void record_stream(Supervised *stream, TimestampTz now);
extern void record_restore(Supervised *stream); /* inside a transaction; may throw */

#endif
