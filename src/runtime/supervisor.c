/*
 * supervisor.c
 *		The process that looks after all the streams of one database.
 *
 * It makes every write to the state tables, because a process that decodes must not write.  It
 * talks to no network, waits for no standby and gives up on a lock almost at once, so it goes on
 * watching whatever happens to a worker.
 *
 * While the extension's version is not the library's, it starts no process and records no state.
 * It only keeps the slots within their WAL limits, and makes way for a new supervisor afterwards.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "pgstat.h"
#include "storage/ipc.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "core/background.h"
#include "runtime/catalog.h"
#include "runtime/identity.h"
#include "runtime/notifier.h"
#include "runtime/stream.h"
#include "runtime/table_guard.h"

PGDLLEXPORT void cdc_bridge_supervisor_main(Datum arg);

typedef enum VersionMatch
{
	VERSION_UNKNOWN,
	VERSION_SAME,
	VERSION_OTHER
} VersionMatch;

typedef struct Supervisor
{
	DatabaseEntry *entry;
	List *streams; /* of Supervised, in TopMemoryContext */
	VersionMatch version; /* of the extension and the library */
	bool knows_identity;

	/* What the latest transaction to look has found. */
	bool versions_differ;
	List *definitions; /* rows, in the round's memory context */
} Supervisor;

static void
detach(int code, Datum arg)
{
	DatabaseEntry *entry = (DatabaseEntry *) DatumGetPointer(arg);

	shared_stop_workers(MyDatabaseId, NULL);
	LWLockAcquire(shared->lock, LW_EXCLUSIVE);
	for (int i = 0; i < shared->nstreams; i++)
		if (shared->streams[i].database == MyDatabaseId)
			shared->streams[i].supervised = false;
	entry->pid = 0;
	pg_atomic_write_u64(&entry->alive_at, 0);
	SetLatch(shared->launcher_latch);
	LWLockRelease(shared->lock);
	shared_announce_news();
}

/* Exits if the database has a supervisor already. */
static void
attach(Supervisor *supervisor)
{
	DatabaseEntry *entry;

	LWLockAcquire(shared->lock, LW_EXCLUSIVE);
	entry = shared_find_database(MyDatabaseId);
	if (entry != NULL && entry->pid == 0)
	{
		supervisor->entry = entry;
		entry->pid = MyProcPid;
		entry->latch = MyLatch;
	}
	LWLockRelease(shared->lock);
	if (supervisor->entry == NULL)
		proc_exit(0);
	on_shmem_exit(detach, PointerGetDatum(entry));
	shared_is_supervisor = true;
}

static Supervised *
find_stream(Supervisor *supervisor, const char *slot_name)
{
	ListCell *cell;

	foreach(cell, supervisor->streams)
	{
		Supervised *stream = lfirst(cell);

		if (!stream->dropped && strcmp(stream->slot_name, slot_name) == 0)
			return stream;
	}
	return NULL;
}

/* The stream has no definition yet, but its revision is that of its failure, if it has one. */
static Supervised *
add_stream(Supervisor *supervisor, const char *name, const char *slot_name)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "cdc_bridge stream", ALLOCSET_DEFAULT_SIZES);
	Supervised *stream = MemoryContextAllocZero(context, sizeof(Supervised));
	MemoryContext previous;

	stream->context = context;
	stream->name = MemoryContextStrdup(context, name);
	stream->slot_name = MemoryContextStrdup(context, slot_name);
	record_restore(stream);
	MemoryContextSetParent(context, TopMemoryContext);
	previous = MemoryContextSwitchTo(TopMemoryContext);
	supervisor->streams = lappend(supervisor->streams, stream);
	MemoryContextSwitchTo(previous);
	return stream;
}

typedef struct OptionsReading
{
	Supervised *stream;
	JsonbContainer *row;
} OptionsReading;

static void
read_options(void *arg)
{
	const OptionsReading *reading = arg;
	Supervised *stream = reading->stream;
	StreamOptions options = {0};

	stream->methods = catalog_direction(json_get_string(reading->row, "direction"))->supervisor;
	catalog_read_options(reading->row, &options);
	options.exclude_columns = NIL;
	options.target_schema = NULL;
	if (options.heartbeat_table != NULL)
		options.heartbeat_table = MemoryContextStrdup(stream->context, options.heartbeat_table);
	if (stream->options.heartbeat_table != NULL)
		pfree(stream->options.heartbeat_table);
	stream->options = options;
}

static void
apply_definition(Supervised *stream, JsonbContainer *row)
{
	int64 revision = json_get_int(row, "revision");
	OptionsReading reading = {stream, row};
	const ErrorData *caught;

	stream->wanted = json_get_bool(row, "wanted");
	stream->is_anothers = json_get_bool(row, "is_anothers");
	if (revision != stream->revision)
		stream_forget_trouble(stream);
	else if (stream->has_options)
		return;
	stream->has_options = true;
	stream->revision = revision;

	/* Options that cannot be read fail their own stream only, and leave its WAL bounded. */
	caught = transact(read_options, &reading);
	if (caught != NULL)
	{
		StreamError error = stream_error_from(caught);

		stream->options.max_retained_wal = json_get_int(row, "default_max_retained_wal");
		stream_fail(stream, &error);
	}
}

static void
query_definitions(void *arg)
{
	Supervisor *supervisor = arg;
	ListCell *cell;

	supervisor->definitions = NIL;
	if (catalog_is_installed())
		supervisor->definitions = catalog_query(
			"SELECT name, slot_name, revision, wanted = 'running' AS wanted,"
			" direction, options::text, default_max_retained_wal,"
			" kinship = 'stranger' AS is_anothers"
			" FROM cdc_bridge.streams LEFT JOIN cdc_bridge.ownerships ON stream = name"
			" WHERE wanted IN ('running', 'stopped')");
	foreach(cell, supervisor->definitions)
	{
		const char *slot_name = json_get_string(lfirst(cell), "slot_name");

		if (find_stream(supervisor, slot_name) == NULL)
			add_stream(supervisor, json_get_string(lfirst(cell), "name"), slot_name);
	}
}

static void
settle_identity(void *arg)
{
	const Supervisor *supervisor = arg;

	if (!catalog_is_installed())
		return;
	if (supervisor->version == VERSION_SAME)
		table_guard_unpublish();
	identity_settle();
}

/* No worker starts before this has worked once. */
static bool
know_identity(Supervisor *supervisor)
{
	if (!supervisor->knows_identity)
	{
		const ErrorData *caught = transact(settle_identity, supervisor);

		transact_warn(caught, "update table", "cdc_bridge.owners");
		supervisor->knows_identity = caught == NULL;
	}
	return supervisor->knows_identity;
}

static bool
read_definitions(Supervisor *supervisor)
{
	List *present = NIL;
	const ErrorData *caught = transact(query_definitions, supervisor);
	ListCell *cell;

	transact_warn(caught, "read table", "cdc_bridge.streams");
	if (caught != NULL)
		return false;
	foreach(cell, supervisor->definitions)
	{
		Supervised *stream = find_stream(supervisor, json_get_string(lfirst(cell), "slot_name"));

		Assert(stream != NULL);
		apply_definition(stream, lfirst(cell));
		present = lappend(present, stream);
	}
	foreach(cell, supervisor->streams)
		((Supervised *) lfirst(cell))->dropped = !list_member_ptr(present, lfirst(cell));
	return true;
}

typedef struct OrphanSlot
{
	const SlotMethods *methods;
	const char *name;
} OrphanSlot;

/* Whoever holds the lock may be creating the stream, and wakes the supervisor afterwards. */
static void
drop_if_orphan(void *arg)
{
	const OrphanSlot *slot = arg;

	if (!shared_try_lock_stream(slot->name) ||
		(catalog_is_installed() &&
		 catalog_query("SELECT FROM cdc_bridge.streams WHERE slot_name = $1"
					   " AND wanted IN ('running', 'stopped')",
					   slot->name) != NIL))
		return;
	slot->methods->drop(slot->name);
	ereport(LOG,
			errmsg("cdc_bridge dropped replication slot \"%s\", which no stream uses", slot->name));
}

/* Returns whether none is left for later. */
static bool
remove_orphans(Supervisor *supervisor)
{
	bool done = true;
	ListCell *direction;
	ListCell *cell;

	foreach(direction, direction_list())
	{
		const SlotMethods *methods = ((const Direction *) lfirst(direction))->slot;

		foreach(cell, methods != NULL ? methods->list() : NIL)
		{
			const ErrorData *caught;

			if (find_stream(supervisor, lfirst(cell)) != NULL)
				continue;
			caught = transact(drop_if_orphan, &(OrphanSlot){methods, lfirst(cell)});
			transact_warn(caught, "drop replication slot", lfirst(cell));
			done &= caught == NULL;
		}
	}
	return done;
}

/* Returns the time.  The views and the launcher notice when this is not called. */
static TimestampTz
show_life(Supervisor *supervisor)
{
	TimestampTz now = GetCurrentTimestamp();

	pg_atomic_write_u64(&supervisor->entry->alive_at, now);
	return now;
}

/* Returns when the first of them is due again. */
static TimestampTz
supervise_streams(Supervisor *supervisor, TimestampTz due)
{
	ListCell *cell;

	foreach(cell, supervisor->streams)
	{
		Supervised *stream = lfirst(cell);
		TimestampTz stream_due;

		if (supervisor->version == VERSION_OTHER)
		{
			if (stream->methods != NULL)
				stream->methods->enforce_retention(stream);
			continue;
		}
		stream_due = stream_supervise(stream, supervisor->entry, show_life(supervisor));
		if (stream_due != 0)
			due = Min(due, stream_due);
		else
		{
			supervisor->streams = foreach_delete_current(supervisor->streams, cell);
			MemoryContextDelete(stream->context);
		}
	}
	return due;
}

static bool
take_change_notice(Supervisor *supervisor)
{
	bool changed;

	LWLockAcquire(shared->lock, LW_EXCLUSIVE);
	changed = supervisor->entry->changed;
	supervisor->entry->changed = false;
	LWLockRelease(shared->lock);
	return changed;
}

/* If a notice has come meanwhile, the launcher starts the next supervisor at once. */
static void
retire(Supervisor *supervisor)
{
	LWLockAcquire(shared->lock, LW_EXCLUSIVE);
	supervisor->entry->retired = true;
	LWLockRelease(shared->lock);
	proc_exit(0);
}

static void
compare_versions(void *arg)
{
	Supervisor *supervisor = arg;
	const char *installed = catalog_other_version();

	supervisor->versions_differ = installed != NULL;
	if (installed != NULL && supervisor->version == VERSION_UNKNOWN)
	{
		const char *hint = catalog_version_hint(installed);

		ereport(WARNING, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("%s", catalog_version_message(installed)), errhint("%s", hint));
	}
}

/* Exits if the answer has changed, since all that this process has read may have too. */
static bool
know_version(Supervisor *supervisor)
{
	const ErrorData *caught = transact(compare_versions, supervisor);
	VersionMatch found = supervisor->versions_differ ? VERSION_OTHER : VERSION_SAME;

	transact_warn(caught, "read table", "pg_extension");
	if (caught != NULL)
		return false;
	if (supervisor->version != VERSION_UNKNOWN && supervisor->version != found)
	{
		shared_wake_supervisor();
		retire(supervisor);
	}
	supervisor->version = found;
	return true;
}

void
cdc_bridge_supervisor_main(Datum arg)
{
	MemoryContext round_context =
		AllocSetContextCreate(TopMemoryContext, "cdc_bridge supervisor", ALLOCSET_DEFAULT_SIZES);
	Supervisor *supervisor = MemoryContextAllocZero(TopMemoryContext, sizeof(Supervisor));
	Notifier *notifier;
	TimestampTz next_tick = 0;
	bool settled = false;
	bool has_webhooks = false;

	background_handle_signals();
	background_connect(DatumGetObjectId(arg));
	SetConfigOption("lock_timeout", "50ms", PGC_SUSET, PGC_S_OVERRIDE);
	attach(supervisor);
	notifier = notifier_create();
	MemoryContextSwitchTo(round_context);
	for (;;)
	{
		TimestampTz now = show_life(supervisor);
		TimestampTz due;

		ResetLatch(MyLatch);
		background_process_interrupts();
		if (take_change_notice(supervisor) || now >= next_tick || now + SUPERVISOR_TICK < next_tick)
		{
			if (shared_database_is_claimed(MyDatabaseId))
				proc_exit(0);
			settled = know_version(supervisor) && know_identity(supervisor) &&
					  read_definitions(supervisor) &&
					  (supervisor->version == VERSION_OTHER || remove_orphans(supervisor));
			has_webhooks = supervisor->version == VERSION_SAME && notifier_tend(notifier);
			next_tick = now + SUPERVISOR_TICK;
		}
		due = supervise_streams(supervisor, next_tick);
		if (settled && supervisor->streams == NIL && !has_webhooks)
			retire(supervisor);
		pgstat_report_activity(STATE_IDLE,
							   psprintf("supervising %d stream%s", list_length(supervisor->streams),
										list_length(supervisor->streams) == 1 ? "" : "s"));
		pgstat_report_stat(false);
		MemoryContextReset(round_context);
		WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
				  TimestampDifferenceMilliseconds(GetCurrentTimestamp(), due), PG_WAIT_EXTENSION);
	}
}
