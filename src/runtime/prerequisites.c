/*
 * prerequisites.c
 *		What a stream needs of the PostgreSQL server, with the statement that provides it.
 */
#include "postgres.h"

#include <sys/statvfs.h>

#include "access/xlog.h"
#include "access/xlog_internal.h"
#include "miscadmin.h"
#include "postmaster/bgworker.h"
#include "replication/slot.h"
#include "storage/proc.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/varlena.h"

#include "core/problem.h"
#include "core/query.h"
#include "runtime/prerequisites.h"
#include "runtime/runtime.h"
#include "runtime/shared.h"
#include "runtime/slot.h"

#define PROCESSES_PER_STREAM 2 /* a worker and a copier */
#define SPARE 4 /* what a hint adds to a limit */

bool
runtime_is_loaded(void)
{
	return shared != NULL;
}

/* NULL if the list setting names the library.  Else its items and the library, as SQL literals. */
static char *
list_with_library(const char *value)
{
	StringInfoData literals;
	List *items = NIL;
	ListCell *cell;

	initStringInfo(&literals);
	SplitGUCList(pstrdup(value), ',', &items);
	foreach(cell, items)
	{
		if (strcmp(lfirst(cell), "cdc_bridge") == 0)
			return NULL;
		appendStringInfo(&literals, "%s, ", quote_literal_cstr(lfirst(cell)));
	}
	appendStringInfoString(&literals, "'cdc_bridge'");
	return literals.data;
}

static char *
restart_hint(const char *setting, const char *value)
{
	return psprintf("ALTER SYSTEM SET %s = %s; then restart PostgreSQL.", setting, value);
}

char *
prerequisites_process_hint(void)
{
	return restart_hint("max_worker_processes", psprintf("%d", max_worker_processes + SPARE));
}

static void
check_preloaded(List **problems)
{
	if (!runtime_is_loaded())
		problem_error(problems, ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
					  "shared_preload_libraries",
					  restart_hint("shared_preload_libraries",
								   list_with_library(shared_preload_libraries_string)),
					  NOT_PRELOADED_MESSAGE);
}

void
prerequisites_require_preloaded(void)
{
	List *problems = NIL;

	check_preloaded(&problems);
	problems_raise(problems);
}

static void
check_plugin_allowed(List **problems)
{
	const char *allowed = GetConfigOption("output_plugin_libraries", true, false);
	const char *wanted = allowed ? list_with_library(allowed) : NULL;

	if (wanted != NULL)
		problem_error(
			problems, ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, "output_plugin_libraries",
			psprintf("ALTER SYSTEM SET output_plugin_libraries = %s; SELECT pg_reload_conf();",
					 wanted),
			"output_plugin_libraries does not list cdc_bridge");
}

/* Parallel workers, copiers and appliers give their places back, so they count as free. */
static int
count_free_processes(void)
{
	int count = max_worker_processes;

	for (uint32 i = 0; i < ProcGlobal->allProcCount; i++)
	{
		pid_t pid = ProcGlobal->allProcs[i].pid;
		const char *type = pid != 0 ? GetBackgroundWorkerTypeByPid(pid) : NULL;

		if (type != NULL && strcmp(type, "parallel worker") != 0 &&
			strcmp(type, "cdc_bridge copier") != 0 && strcmp(type, "cdc_bridge applier") != 0)
			count--;
	}
	return count;
}

static int
count_needed_processes(void)
{
	const DatabaseEntry *database;
	bool supervised;

	if (!runtime_is_loaded())
		return PROCESSES_PER_STREAM + 2;
	LWLockAcquire(shared->lock, LW_SHARED);
	database = shared_find_database(MyDatabaseId);
	supervised = database != NULL && database->pid != 0;
	LWLockRelease(shared->lock);
	return PROCESSES_PER_STREAM + !supervised;
}

/* A server without standbys has no failover to be ready for. */
static void
check_failover(List **problems)
{
	List *gaps =
		catalog_query("SELECT * FROM cdc_bridge.failover_gaps(NULL) WHERE setting <> 'standby'");
	ListCell *cell;

	foreach(cell, gaps)
		problem_warning(problems, json_get_string(lfirst(cell), "setting"),
						json_get_string(lfirst(cell), "hint"), "not ready for a failover: %s",
						json_get_string(lfirst(cell), "message"));
}

void
runtime_check(List **problems, bool reads_wal)
{
	int available = count_free_processes();
	int needed = count_needed_processes();

	check_preloaded(problems);
	if (RecoveryInProgress())
		problem_error(problems, ERRCODE_READ_ONLY_SQL_TRANSACTION, "server",
					  "Create the stream on the primary.", "this server is a standby");
	if (reads_wal && wal_level < WAL_LEVEL_LOGICAL)
		problem_error(problems, ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, "wal_level",
					  restart_hint("wal_level", "logical"), "wal_level is not logical");
	if (reads_wal)
		check_plugin_allowed(problems);
	if (reads_wal && !RecoveryInProgress())
		check_failover(problems);
	if (reads_wal && slot_count_free() == 0)
		problem_error(
			problems, ERRCODE_CONFIGURATION_LIMIT_EXCEEDED, "max_replication_slots",
			restart_hint("max_replication_slots", psprintf("%d", max_replication_slots + SPARE)),
			"max_replication_slots leaves no replication slot free");
	if (available < needed)
		problem_error(problems, ERRCODE_CONFIGURATION_LIMIT_EXCEEDED, "max_worker_processes",
					  prerequisites_process_hint(),
					  "max_worker_processes leaves %d free, and the stream needs %d", available,
					  needed);
}

int64
runtime_default_wal_limit(void)
{
	struct statvfs disk;

	if (statvfs(XLOGDIR, &disk) != 0)
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not read the free space of directory \"%s\": %m", XLOGDIR));
	return (int64) (disk.f_bavail * disk.f_frsize / 2);
}
