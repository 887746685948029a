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
#include "storage/proc.h"
#include "utils/builtins.h"
#include "utils/varlena.h"

#include "core/problem.h"
#include "runtime/prerequisites.h"
#include "runtime/runtime.h"
#include "runtime/shared.h"

#define PROCESSES_PER_STREAM 2 /* a worker and a copier */

#define PREFIX "cdc_bridge_"
#define PREFIX_LENGTH (sizeof(PREFIX) - 1)
#define ID_LENGTH 16
#define MAX_LABEL_LENGTH (NAMEDATALEN - 1 - PREFIX_LENGTH - 1 - ID_LENGTH)

char *
runtime_slot_name(const char *stream_name, const char *stream_id)
{
	char *label = pnstrdup(stream_name, MAX_LABEL_LENGTH);

	for (char *c = label; *c != '\0'; c++)
	{
		*c = (char) pg_ascii_tolower(*c);
		if ((*c < 'a' || *c > 'z') && (*c < '0' || *c > '9'))
			*c = '_';
	}
	return psprintf(PREFIX "%s_%s", label, stream_id);
}

bool
runtime_is_slot_name(const char *name)
{
	size_t length = strlen(name);

	return length > PREFIX_LENGTH + 1 + ID_LENGTH && strncmp(name, PREFIX, PREFIX_LENGTH) == 0 &&
		   name[length - ID_LENGTH - 1] == '_' &&
		   strspn(name + length - ID_LENGTH, "0123456789abcdef") == ID_LENGTH;
}

bool
runtime_is_loaded(void)
{
	return shared != NULL;
}

char *
prerequisites_list_with_library(const char *value)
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

char *
prerequisites_restart_hint(const char *setting, const char *value)
{
	return psprintf("ALTER SYSTEM SET %s = %s; then restart PostgreSQL.", setting, value);
}

char *
prerequisites_process_hint(void)
{
	return prerequisites_restart_hint("max_worker_processes",
									  psprintf("%d", max_worker_processes + PREREQUISITES_SPARE));
}

static void
check_preloaded(List **problems)
{
	if (!runtime_is_loaded())
		problem_error(problems, ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
					  "shared_preload_libraries",
					  prerequisites_restart_hint(
						  "shared_preload_libraries",
						  prerequisites_list_with_library(shared_preload_libraries_string)),
					  NOT_PRELOADED_MESSAGE);
}

void
prerequisites_require_preloaded(void)
{
	List *problems = NIL;

	check_preloaded(&problems);
	problems_raise(problems);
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

void
runtime_check(List **problems, const Direction *direction)
{
	int available = count_free_processes();
	int needed = count_needed_processes();

	check_preloaded(problems);
	if (RecoveryInProgress())
		problem_error(problems, ERRCODE_READ_ONLY_SQL_TRANSACTION, "server",
					  "Create the stream on the primary.", "this server is a standby");
	if (direction->slot != NULL)
		direction->slot->check_server(problems);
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
