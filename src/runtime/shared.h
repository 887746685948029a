/*
 * shared.h
 *		The extension's shared memory: an entry for each supervised database and running stream.
 *
 * Unless a field says otherwise, shared->lock protects it.  A worker takes that lock only as it
 * starts and ends.
 */
#ifndef CDC_SHARED_H
#define CDC_SHARED_H

#include "storage/condition_variable.h"
#include "storage/latch.h"
#include "storage/lwlock.h"

#include "engine/status.h"
#include "runtime/stream_error.h"

typedef struct DatabaseEntry
{
	Oid database; /* InvalidOid in a free entry */
	pid_t pid; /* the supervisor's, or 0 */
	Latch *latch;
	bool changed; /* a definition may have changed since the supervisor last looked */
	bool retired; /* the supervisor found nothing to do */
	bool starved; /* there is no free process for a supervisor */
	pg_atomic_uint64 last_commit_lsn; /* where an application's latest commit ends; no lock */
	pg_atomic_uint64 alive_at; /* the supervisor's latest sign of life, or 0; no lock */
} DatabaseEntry;

/* What the supervisor concludes about a stream, for the views. */
typedef struct Assessment
{
	XLogRecPtr behind_lsn; /* while the stream is short of this, it lags since behind_since */
	TimestampTz behind_since;
	TimestampTz stalled_since; /* 0 unless it is stalled */
	int64 no_progress_count;
	bool restarted_for_stall; /* the latest error is the stall itself */
	int ntables;
	Oid tables[STATUS_MAX_TABLES];
	char waiting_on[STATUS_TEXT_SIZE];
	char beat_error[STATUS_TEXT_SIZE];
} Assessment;

/* It is in use while it is supervised or has a worker. */
typedef struct StreamEntry
{
	bool supervised;
	Oid database;
	NameData slot_name;
	uint64 serial; /* tells this use of the entry from earlier ones */
	uint64 launch; /* the only worker that may attach; 0 once it has been told to stop */
	int64 revision; /* of the definition that the latest worker was started for */
	pid_t worker_pid;
	Latch *worker_latch;
	Assessment assessment;
	StreamError error; /* the worker's while it lives; no lock */
	StatusChannel channel; /* no lock */
} StreamEntry;

typedef struct Shared
{
	LWLock *lock;
	Latch *launcher_latch;
	bool rescan; /* a database may need a supervisor but has no entry */
	uint64 serial;
	XLogRecPtr wal_at_start; /* set by the first launcher, and then read without the lock */
	ConditionVariable news; /* wakes wait_for_sync */
	pg_atomic_uint32 news_count;
	int ndatabases; /* no entry past these has ever been used */
	int nstreams;
	DatabaseEntry *databases; /* max_worker_processes of them */
	StreamEntry *streams;
} Shared;

/* NULL unless the library was preloaded. */
extern Shared *shared;

/* Whether this process is a supervisor. */
extern bool shared_is_supervisor;

extern void shared_request(void);

/* The caller holds the lock, exclusively to claim.  All return NULL if there is no entry. */
extern DatabaseEntry *shared_find_database(Oid database);
extern DatabaseEntry *shared_claim_database(Oid database);
extern StreamEntry *shared_find_stream(const char *slot_name);
extern StreamEntry *shared_claim_stream(const char *slot_name);

/* Has this database's supervisor, started if need be, read the definitions again. */
extern void shared_wake_supervisor(void);

/* Called after each commit that wrote.  Takes no lock. */
extern void shared_note_commit(XLogRecPtr end, bool by_application);

/* Tells a stream's worker, or with NULL all the database's, to end.  Returns whether any lives. */
extern bool shared_stop_workers(Oid database, const char *slot_name);

/* Since when the supervisor has been silent, if that is too long; else 0.  Takes no lock. */
extern TimestampTz shared_silent_since(DatabaseEntry *entry);

/* Tells the database's supervisor to end.  Returns whether it lives. */
extern bool shared_stop_supervisor(Oid database);

extern void shared_wake_worker(const StreamEntry *entry);
extern void shared_announce_news(void);

/* Whether a command such as CREATE DATABASE ... TEMPLATE needs the database to itself. */
extern bool shared_database_is_claimed(Oid database);

/* The lock of runtime_lock_stream, to the end of the transaction. */
extern void shared_lock_stream(const char *slot_name);
extern bool shared_try_lock_stream(const char *slot_name);
extern bool shared_holds_stream_lock(const char *slot_name);

/* Makes this process the database's only notifier, for as long as it lives. */
extern bool shared_try_lock_notifier(void);

#endif
