/*
 * launcher.c
 *		Keeps a supervisor running in each database that needs one.
 *
 * Only a process in a database can tell whether it has streams.  So the launcher sends a supervisor
 * into each database once, one after another, and later wherever a session asks for one.  A
 * supervisor with nothing to do retires at once.
 */
#include "postgres.h"

#include <signal.h>

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_database.h"
#include "miscadmin.h"
#include "utils/fmgroids.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "core/background.h"
#include "core/backoff.h"
#include "core/crash.h"
#include "core/wal.h"
#include "runtime/launcher.h"
#include "runtime/shared.h"

#define FIRST_DELAY_MS 100
#define MAX_DELAY_MS 10000
#define BUSY_NAP_MS 100
#define IDLE_NAP_MS 10000
#define PATIENCE_MS 60000
#define VISIT_MS 100 /* a supervisor that stays longer has found streams */

/* The launcher's own side of a DatabaseEntry. */
typedef struct Launch
{
	BackgroundWorkerHandle *handle;
	TimestampTz started_at;
	TimestampTz start_at;
	int failures;
	TimestampTz silent_since; /* of the silence that was last noticed */
	TimestampTz noticed_at;
} Launch;

PGDLLEXPORT void cdc_bridge_launcher_main(Datum arg);

void
launcher_register(void)
{
	BackgroundWorker worker;

	background_describe(&worker, "launcher", "cdc_bridge_launcher_main");
	background_set_scope(&worker, crash_scope("launcher", InvalidOid));
	worker.bgw_restart_time = 1;
	RegisterBackgroundWorker(&worker);
}

/* The databases that could hold streams: all of them, or at most the given one. */
static List *
list_databases(Oid only)
{
	MemoryContext context = CurrentMemoryContext;
	List *databases = NIL;
	ScanKeyData key;
	Relation catalog;
	SysScanDesc scan;
	HeapTuple tuple;

	StartTransactionCommand();
	ScanKeyInit(&key, Anum_pg_database_oid, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(only));
	catalog = table_open(DatabaseRelationId, AccessShareLock);
	scan = systable_beginscan(catalog, InvalidOid, false, NULL, OidIsValid(only) ? 1 : 0, &key);
	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		Form_pg_database database = (Form_pg_database) GETSTRUCT(tuple);
		MemoryContext previous = MemoryContextSwitchTo(context);

		if ((database->datallowconn || !database->datistemplate) &&
			!database_is_invalid_form(database))
			databases = lappend_oid(databases, database->oid);
		MemoryContextSwitchTo(previous);
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	CommitTransactionCommand();
	MemoryContextSwitchTo(context);
	return databases;
}

static bool
database_exists(Oid database)
{
	List *found = list_databases(database);
	bool exists = found != NIL;

	list_free(found);
	return exists;
}

static void
start_supervisor(DatabaseEntry *entry, Launch *launch, TimestampTz now)
{
	char *scope = crash_scope("supervisor", entry->database);
	BackgroundWorker worker;
	CrashRecord crash;
	bool must_wait = crash_must_wait(scope, &crash);
	bool exists;

	background_describe(&worker, "supervisor", "cdc_bridge_supervisor_main");
	background_set_scope(&worker, scope);
	pfree(scope);
	if (must_wait || shared_database_is_claimed(entry->database))
		return;
	exists = database_exists(entry->database);
	worker.bgw_main_arg = ObjectIdGetDatum(entry->database);

	LWLockAcquire(shared->lock, LW_EXCLUSIVE);
	entry->retired = false;
	if (exists)
		entry->starved = !RegisterDynamicBackgroundWorker(&worker, &launch->handle);
	else
		entry->database = InvalidOid;
	LWLockRelease(shared->lock);
	launch->started_at = now;
}

static void
note_exit(Launch *launch, bool retired, TimestampTz now)
{
	pfree(launch->handle);
	launch->handle = NULL;
	if (retired || TimestampDifferenceExceeds(launch->started_at, now, MAX_DELAY_MS))
		launch->failures = 0;
	if (!retired)
		launch->start_at = TimestampTzPlusMilliseconds(
			now, backoff_delay(++launch->failures, FIRST_DELAY_MS, MAX_DELAY_MS, 1));
}

/*
 * Thaws a silent supervisor, and ends it if that does not help, which restarts its workers too.
 * Patience counts from our own notice: the whole machine may have been paused, or its clock set.
 */
static void
rouse(DatabaseEntry *entry, Launch *launch, TimestampTz now)
{
	TimestampTz since = shared_silent_since(entry);
	pid_t pid = entry->pid;

	if (since == 0 || pid == 0)
		return;
	if (since != launch->silent_since)
	{
		ereport(WARNING, errmsg("cdc_bridge supervisor with PID %d does not respond", (int) pid));
		launch->silent_since = since;
		launch->noticed_at = now;
		kill(pid, SIGCONT);
	}
	else if (TimestampDifferenceExceeds(launch->noticed_at, now, PATIENCE_MS))
		shared_stop_supervisor(entry->database);
}

/* Returns whether the entry needs a look again soon. */
static bool
tend(DatabaseEntry *entry, Launch *launch, TimestampTz now)
{
	bool retired;
	bool wanted;
	pid_t pid;

	rouse(entry, launch, now);
	if (launch->handle != NULL && GetBackgroundWorkerPid(launch->handle, &pid) != BGWH_STOPPED)
		return !TimestampDifferenceExceeds(launch->started_at, now, VISIT_MS);

	/* A supervisor from before the launcher's own restart has a pid but no handle. */
	LWLockAcquire(shared->lock, LW_EXCLUSIVE);
	retired = entry->retired;
	if (entry->pid == 0 && retired && !entry->changed)
		entry->database = InvalidOid;
	wanted = OidIsValid(entry->database) && entry->pid == 0;
	LWLockRelease(shared->lock);

	if (launch->handle != NULL)
		note_exit(launch, retired, now);
	if (wanted && now >= launch->start_at)
		start_supervisor(entry, launch, now);
	return wanted;
}

static bool
is_visiting(const Launch *launches, TimestampTz now)
{
	for (int i = 0; i < max_worker_processes; i++)
		if (launches[i].handle != NULL &&
			!TimestampDifferenceExceeds(launches[i].started_at, now, VISIT_MS))
			return true;
	return false;
}

/* Takes and returns the OIDs of the databases that are still to be visited. */
static List *
visit_next_database(List *unvisited)
{
	bool rescan;

	LWLockAcquire(shared->lock, LW_EXCLUSIVE);
	rescan = shared->rescan && unvisited == NIL;
	if (rescan)
		shared->rescan = false;
	if (unvisited != NIL && shared_claim_database(llast_oid(unvisited)) != NULL)
	{
		unvisited = list_delete_last(unvisited);
		SetLatch(MyLatch);
	}
	LWLockRelease(shared->lock);
	if (rescan)
	{
		unvisited = list_databases(InvalidOid);
		SetLatch(MyLatch);
	}
	return unvisited;
}

/* The postmaster itself starts the launcher again, with no pause. */
static void
pause_after_crash(void)
{
	const char *scope = crash_scope("launcher", InvalidOid);
	CrashRecord crash;

	while (crash_must_wait(scope, &crash))
	{
		WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, BUSY_NAP_MS,
				  PG_WAIT_EXTENSION);
		ResetLatch(MyLatch);
		background_process_interrupts();
	}
}

void
cdc_bridge_launcher_main(Datum arg)
{
	Launch *launches;
	List *unvisited = NIL;

	background_handle_signals();
	BackgroundWorkerInitializeConnection(NULL, NULL, 0);
	MemoryContextSwitchTo(TopMemoryContext);
	launches = palloc0(max_worker_processes * sizeof(Launch));

	LWLockAcquire(shared->lock, LW_EXCLUSIVE);
	shared->launcher_latch = MyLatch;
	shared->rescan = true;
	if (shared->wal_at_start == InvalidXLogRecPtr)
		shared->wal_at_start = wal_end_at_start();
	LWLockRelease(shared->lock);
	pause_after_crash();

	for (;;)
	{
		TimestampTz now = GetCurrentTimestamp();
		bool busy = false;

		ResetLatch(MyLatch);
		background_process_interrupts();
		for (int i = 0; i < shared->ndatabases; i++)
			busy |= tend(&shared->databases[i], &launches[i], now);
		if (!is_visiting(launches, now))
			unvisited = visit_next_database(unvisited);
		WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
				  busy ? BUSY_NAP_MS : IDLE_NAP_MS, PG_WAIT_EXTENSION);
	}
}
