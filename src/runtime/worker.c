/*
 * worker.c
 *		A stream worker's start and end.
 *
 * It does not recover from errors.  It leaves the error in its entry and exits, and the supervisor
 * decides what follows.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "storage/ipc.h"
#include "storage/proc.h"
#include "utils/guc.h"
#include "utils/memutils.h"

#include "core/background.h"
#include "engine/direction.h"
#include "engine/loop.h"
#include "runtime/catalog.h"
#include "runtime/shared.h"
#include "runtime/worker.h"

PGDLLEXPORT void cdc_bridge_worker_main(Datum arg);

/* This runs after the slot is released, so whoever sees no pid may drop it. */
static void
detach(int code, Datum arg)
{
	StreamEntry *entry = (StreamEntry *) DatumGetPointer(arg);
	const DatabaseEntry *database;

	LWLockAcquire(shared->lock, LW_EXCLUSIVE);
	entry->worker_pid = 0;
	entry->worker_latch = NULL;
	database = shared_find_database(entry->database);
	if (database != NULL && database->pid != 0)
		SetLatch(database->latch);
	LWLockRelease(shared->lock);
}

/* Exits if the worker was told to stop before it got here. */
static StreamEntry *
attach(const WorkerArguments *arguments)
{
	StreamEntry *entry = &shared->streams[arguments->entry];
	dsm_segment *segment = dsm_attach(arguments->queue);
	bool is_wanted;

	LWLockAcquire(shared->lock, LW_EXCLUSIVE);
	is_wanted = segment != NULL && entry->launch == arguments->launch;
	if (is_wanted)
	{
		Assert(entry->worker_pid == 0);
		entry->worker_pid = MyProcPid;
		entry->worker_latch = MyLatch;
	}
	LWLockRelease(shared->lock);
	if (!is_wanted)
		proc_exit(0);
	on_shmem_exit(detach, PointerGetDatum(entry));

	shm_mq_set_sender(dsm_segment_address(segment), MyProc);
	status_attach(&entry->channel, shm_mq_attach(dsm_segment_address(segment), segment, NULL));
	return entry;
}

/* NULL if the definition is no longer the one that this worker was started for. */
static StreamConfig *
load_config(const StreamEntry *entry)
{
	StreamConfig *config = NULL;
	JsonbContainer *row;

	StartTransactionCommand();
	MemoryContextSwitchTo(TopMemoryContext);

	/* In a deadlock with DROP EXTENSION, be the one that gives way. */
	set_config_option("lock_timeout", "500ms", PGC_SUSET, PGC_S_OVERRIDE, GUC_ACTION_LOCAL, true, 0,
					  false);
	if (catalog_is_installed() && catalog_other_version() == NULL &&
		(row = catalog_row("SELECT name FROM cdc_bridge.streams"
						   " WHERE slot_name = $1 AND revision = $2::bigint AND wanted = 'running'",
						   NameStr(entry->slot_name), catalog_int(entry->revision))) != NULL)
		config = catalog_load_config(json_get_string(row, "name"));
	CommitTransactionCommand();
	MemoryContextSwitchTo(TopMemoryContext);
	return config;
}

static void
run(const StreamEntry *entry)
{
	StreamConfig *config;

	background_connect(entry->database);
	config = load_config(entry);
	if (config == NULL)
	{
		shared_wake_supervisor();
		status_end_quietly();
	}
	if (config->ownership.kinship == KIN_STRANGER)
		ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE), errmsg("another server owns the stream"));
	if (config->direction->await_turn != NULL &&
		(config->ownership.kinship == KIN_SUCCESSOR || config->ownership.seizing))
		config->direction->await_turn(config);
	loop_run(config);
}

void
cdc_bridge_worker_main(Datum arg)
{
	WorkerArguments arguments;
	StreamEntry *entry;

	memcpy(&arguments, MyBgworkerEntry->bgw_extra, sizeof(arguments));
	background_handle_signals();
	MemoryContextSwitchTo(TopMemoryContext);
	entry = attach(&arguments);
	PG_TRY();
	{
		run(entry);
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(TopMemoryContext);
		entry->error = stream_error_from(CopyErrorData());
		entry->error.relid = entry->channel.blamed_table;
		PG_RE_THROW();
	}
	PG_END_TRY();
}
