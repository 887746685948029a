/*
 * background.c
 *		Sets up a background process.
 */
#include "postgres.h"

#include <signal.h>

#include "miscadmin.h"
#include "postmaster/interrupt.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"

#include "core/background.h"
#include "core/crash.h"

#define TYPE_PREFIX "cdc_bridge "
#define SCOPE_OFFSET (BGW_EXTRALEN - NAMEDATALEN)

static const char *const pinned_settings[][2] = {
	{"role", "none"},
	{"search_path", "pg_catalog, pg_temp"},
	{"statement_timeout", "0"},
	{"lock_timeout", "0"},
	{"transaction_timeout", "0"},
	{"idle_in_transaction_session_timeout", "0"},
	{"default_transaction_isolation", "read committed"},
	{"default_transaction_read_only", "off"},
	{"default_transaction_deferrable", "off"},
	{"synchronous_commit", "local"},
	{"session_replication_role", "origin"},
	{"exit_on_error", "off"},
	{"quote_all_identifiers", "off"},
	{"standard_conforming_strings", "on"},
	{"max_parallel_workers_per_gather", "0"},
	{"jit", "off"},
	{"temp_file_limit", "-1"},
};

void
background_describe(BackgroundWorker *worker, const char *kind, const char *function)
{
	memset(worker, 0, sizeof(BackgroundWorker));
	snprintf(worker->bgw_type, BGW_MAXLEN, TYPE_PREFIX "%s", kind);
	strlcpy(worker->bgw_name, worker->bgw_type, BGW_MAXLEN);
	strlcpy(worker->bgw_library_name, "cdc_bridge", sizeof(worker->bgw_library_name));
	strlcpy(worker->bgw_function_name, function, BGW_MAXLEN);
	worker->bgw_flags = BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION;
	worker->bgw_start_time = BgWorkerStart_RecoveryFinished;
	worker->bgw_restart_time = BGW_NEVER_RESTART;
	worker->bgw_notify_pid = IsUnderPostmaster ? MyProcPid : 0;
	if (MyBgworkerEntry != NULL)
		background_set_scope(worker, MyBgworkerEntry->bgw_extra + SCOPE_OFFSET);
}

void
background_set_scope(BackgroundWorker *worker, const char *scope)
{
	strlcpy(worker->bgw_extra + SCOPE_OFFSET, scope, NAMEDATALEN);
}

void
background_terminate(BackgroundWorkerHandle *handle)
{
	pid_t pid;

	TerminateBackgroundWorker(handle);
	if (GetBackgroundWorkerPid(handle, &pid) == BGWH_STARTED)
		kill(pid, SIGCONT);
}

void
background_handle_signals(void)
{
	crash_watch(MyBgworkerEntry->bgw_extra + SCOPE_OFFSET,
				MyBgworkerEntry->bgw_type + strlen(TYPE_PREFIX));
	pqsignal(SIGTERM, die);
	pqsignal(SIGHUP, SignalHandlerForConfigReload);
	BackgroundWorkerUnblockSignals();
}

void
background_connect(Oid database)
{
	BackgroundWorkerInitializeConnectionByOid(database, InvalidOid, BGWORKER_BYPASS_ALLOWCONN);
	for (size_t i = 0; i < lengthof(pinned_settings); i++)
	{
		/* Older servers lack some. */
		if (GetConfigOption(pinned_settings[i][0], true, false) != NULL)
			SetConfigOption(pinned_settings[i][0], pinned_settings[i][1], PGC_SUSET,
							PGC_S_OVERRIDE);
	}
}

void
background_process_interrupts(void)
{
	CHECK_FOR_INTERRUPTS();
	if (ConfigReloadPending)
	{
		ConfigReloadPending = false;
		ProcessConfigFile(PGC_SIGHUP);
	}
}
