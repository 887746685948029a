/*
 * shared.c
 *		Allocates the shared memory, finds entries in it, and signals the processes they name.
 */
#include "postgres.h"

#include <signal.h>

#include "catalog/pg_database.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "replication/slot.h"
#include "storage/ipc.h"
#include "storage/lock.h"
#include "storage/shmem.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "core/crash.h"
#include "runtime/shared.h"

/* The last field of an advisory lock's tag.  SQL can only take locks with 1 or 2 there. */
#define STREAM_LOCK_CLASS 0xCDCB

/* A supervisor shows a sign of life every second. */
#define SILENCE_MS 5000

Shared *shared;
bool shared_is_supervisor;

static shmem_request_hook_type next_request_hook;
static shmem_startup_hook_type next_startup_hook;

/* A stream keeps its entry between retries, when it has a slot but no process. */
static int
max_streams(void)
{
	return max_worker_processes + max_replication_slots;
}

static Size
shared_size(void)
{
	return MAXALIGN(sizeof(Shared)) + MAXALIGN(max_worker_processes * sizeof(DatabaseEntry)) +
		   max_streams() * sizeof(StreamEntry);
}

static void
request_memory(void)
{
	if (next_request_hook != NULL)
		next_request_hook();
	RequestAddinShmemSpace(shared_size());
	RequestNamedLWLockTranche("cdc_bridge", 1);
}

static void
set_up_memory(void)
{
	bool found;

	if (next_startup_hook != NULL)
		next_startup_hook();
	LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
	shared = ShmemInitStruct("cdc_bridge", shared_size(), &found);
	if (!found)
	{
		char *databases = (char *) shared + MAXALIGN(sizeof(Shared));

		crash_count_recent();
		memset(shared, 0, shared_size());
		shared->lock = &GetNamedLWLockTranche("cdc_bridge")->lock;
		ConditionVariableInit(&shared->news);
		pg_atomic_init_u32(&shared->news_count, 0);
		shared->databases = (DatabaseEntry *) databases;
		shared->streams =
			(StreamEntry *) (databases + MAXALIGN(max_worker_processes * sizeof(DatabaseEntry)));
		for (int i = 0; i < max_worker_processes; i++)
		{
			pg_atomic_init_u64(&shared->databases[i].last_commit_lsn, 0);
			pg_atomic_init_u64(&shared->databases[i].alive_at, 0);
		}
	}
	LWLockRelease(AddinShmemInitLock);
}

void
shared_request(void)
{
	next_request_hook = shmem_request_hook;
	shmem_request_hook = request_memory;
	next_startup_hook = shmem_startup_hook;
	shmem_startup_hook = set_up_memory;
}

DatabaseEntry *
shared_find_database(Oid database)
{
	for (int i = 0; i < shared->ndatabases; i++)
		if (shared->databases[i].database == database)
			return &shared->databases[i];
	return NULL;
}

DatabaseEntry *
shared_claim_database(Oid database)
{
	DatabaseEntry *entry = shared_find_database(database);

	Assert(LWLockHeldByMeInMode(shared->lock, LW_EXCLUSIVE));
	if (entry != NULL)
		return entry;
	entry = shared_find_database(InvalidOid);
	if (entry == NULL && shared->ndatabases < max_worker_processes)
		entry = &shared->databases[shared->ndatabases++];
	if (entry != NULL)
	{
		entry->database = database;
		entry->changed = entry->retired = entry->starved = false;
		pg_atomic_write_u64(&entry->last_commit_lsn, InvalidXLogRecPtr);
	}
	return entry;
}

static bool
is_used(const StreamEntry *entry)
{
	return entry->supervised || entry->worker_pid != 0;
}

static bool
is_entry_of(const StreamEntry *entry, Oid database, const char *slot_name)
{
	return is_used(entry) && entry->database == database &&
		   (slot_name == NULL || strcmp(NameStr(entry->slot_name), slot_name) == 0);
}

StreamEntry *
shared_find_stream(const char *slot_name)
{
	Assert(LWLockHeldByMe(shared->lock));
	for (int i = 0; i < shared->nstreams; i++)
		if (is_entry_of(&shared->streams[i], MyDatabaseId, slot_name))
			return &shared->streams[i];
	return NULL;
}

StreamEntry *
shared_claim_stream(const char *slot_name)
{
	Assert(LWLockHeldByMeInMode(shared->lock, LW_EXCLUSIVE));
	for (int i = 0; i < max_streams(); i++)
	{
		StreamEntry *entry = &shared->streams[i];

		if (is_used(entry))
			continue;
		*entry =
			(StreamEntry){.supervised = true, .database = MyDatabaseId, .serial = ++shared->serial};
		namestrcpy(&entry->slot_name, slot_name);
		status_channel_init(&entry->channel);
		shared->nstreams = Max(shared->nstreams, i + 1);
		return entry;
	}
	return NULL;
}

void
shared_wake_supervisor(void)
{
	DatabaseEntry *entry;
	Latch *latch;

	LWLockAcquire(shared->lock, LW_EXCLUSIVE);
	entry = shared_claim_database(MyDatabaseId);
	if (entry != NULL)
		entry->changed = true;
	else
		shared->rescan = true;
	latch = entry != NULL && entry->pid != 0 ? entry->latch : shared->launcher_latch;
	LWLockRelease(shared->lock);
	if (latch != NULL)
		SetLatch(latch);
}

/* Needs no lock: a latch outlasts its process, and setting another's does no harm. */
void
shared_wake_worker(const StreamEntry *entry)
{
	Latch *latch = *(Latch *const volatile *) &entry->worker_latch;

	if (latch != NULL)
		SetLatch(latch);
}

/* A stale read costs no more than a needless wakeup, or a late one. */
void
shared_note_commit(XLogRecPtr end, bool by_application)
{
	DatabaseEntry *database = shared_find_database(MyDatabaseId);

	if (database == NULL)
		return;
	if (by_application)
		pg_atomic_write_u64(&database->last_commit_lsn, end);
	pg_memory_barrier();
	for (int i = 0; i < shared->nstreams; i++)
	{
		StreamEntry *entry = &shared->streams[i];

		if (entry->database == MyDatabaseId && pg_atomic_read_u32(&entry->channel.wake_on_commit))
			shared_wake_worker(entry);
	}
}

/* SIGCONT lets a frozen process see the SIGTERM.  SIGKILL would restart the whole server. */
static bool
stop_process(pid_t pid)
{
	if (pid == 0)
		return false;
	kill(pid, SIGTERM);
	kill(pid, SIGCONT);
	return true;
}

bool
shared_stop_workers(Oid database, const char *slot_name)
{
	bool alive = false;

	LWLockAcquire(shared->lock, LW_EXCLUSIVE);
	for (int i = 0; i < shared->nstreams; i++)
	{
		StreamEntry *entry = &shared->streams[i];

		if (is_entry_of(entry, database, slot_name))
		{
			entry->launch = 0;
			alive |= stop_process(entry->worker_pid);
		}
	}
	LWLockRelease(shared->lock);
	return alive;
}

TimestampTz
shared_silent_since(DatabaseEntry *entry)
{
	TimestampTz alive_at = (TimestampTz) pg_atomic_read_u64(&entry->alive_at);

	return TimestampDifferenceExceeds(alive_at, GetCurrentTimestamp(), SILENCE_MS) ? alive_at : 0;
}

bool
shared_stop_supervisor(Oid database)
{
	const DatabaseEntry *entry;
	bool alive;

	LWLockAcquire(shared->lock, LW_SHARED);
	entry = shared_find_database(database);
	alive = entry != NULL && stop_process(entry->pid);
	LWLockRelease(shared->lock);
	return alive;
}

void
shared_announce_news(void)
{
	pg_atomic_fetch_add_u32(&shared->news_count, 1);
	ConditionVariableBroadcast(&shared->news);
}

/* Such commands hold a lock that keeps new sessions out, while they wait for the old ones to go. */
bool
shared_database_is_claimed(Oid database)
{
	LOCKTAG tag;

	SET_LOCKTAG_OBJECT(tag, InvalidOid, DatabaseRelationId, database, 0);
	if (LockAcquire(&tag, RowExclusiveLock, true, true) == LOCKACQUIRE_NOT_AVAIL)
		return true;
	LockRelease(&tag, RowExclusiveLock, true);
	return false;
}

static LOCKTAG
stream_lock_tag(const char *slot_name)
{
	uint64 hash =
		hash_bytes_extended((const unsigned char *) slot_name, (int) strlen(slot_name), 0);
	LOCKTAG tag;

	SET_LOCKTAG_ADVISORY(tag, MyDatabaseId, (uint32) (hash >> 32), (uint32) hash,
						 STREAM_LOCK_CLASS);
	return tag;
}

static bool
lock_stream(const char *slot_name, bool wait)
{
	LOCKTAG tag = stream_lock_tag(slot_name);

	if (LockAcquire(&tag, ExclusiveLock, false, !wait) == LOCKACQUIRE_NOT_AVAIL)
		return false;
	AcceptInvalidationMessages();
	return true;
}

void
shared_lock_stream(const char *slot_name)
{
	lock_stream(slot_name, true);
}

bool
shared_try_lock_stream(const char *slot_name)
{
	return lock_stream(slot_name, false);
}

bool
shared_holds_stream_lock(const char *slot_name)
{
	LOCKTAG tag = stream_lock_tag(slot_name);

	return compat_holds_lock(&tag, ExclusiveLock);
}

bool
shared_try_lock_notifier(void)
{
	LOCKTAG tag = stream_lock_tag("notifier");

	return LockAcquire(&tag, ExclusiveLock, true, true) != LOCKACQUIRE_NOT_AVAIL;
}
