/*
 * crash.c
 *		Counts the crashes of the extension's processes, and says how long to wait after one.
 *
 * When a process crashes, the postmaster ends all others and wipes shared memory, so the count is
 * kept in files.  A process cannot record its own crash, which may be the kernel's SIGKILL.  So
 * each process has a marker file while it runs.  It removes the marker when it exits, and also
 * when the postmaster ends it because some other process has crashed.  The postmaster counts the
 * markers that are left, before it starts any process anew.
 *
 * A power cut leaves all markers, and so costs one short pause.  The files are in pg_stat_tmp,
 * which backups and standbys leave out, and are not flushed: losing one only shortens a pause.
 */
#include "postgres.h"

#include <signal.h>
#include <unistd.h>

#include "miscadmin.h"
#include "pgstat.h"
#include "postmaster/interrupt.h"
#include "storage/fd.h"
#include "utils/timestamp.h"

#include "core/backoff.h"
#include "core/crash.h"
#include "core/text.h"

#define MARKER_PREFIX "cdc_bridge.running." /* followed by kind.pid.scope */
#define RECORD_PREFIX "cdc_bridge.crashed." /* followed by the scope */

#define FIRST_PAUSE (USECS_PER_SEC / 2)
#define LONGEST_PAUSE (15 * USECS_PER_MINUTE)

/* Progress does not end the count: a stream may get on for a while before each crash. */
#define FORGOTTEN_AFTER USECS_PER_HOUR

static char marker_path[MAXPGPATH];

char *
crash_scope(const char *kind, Oid database)
{
	return psprintf("%s_%u", kind, database);
}

static void
remove_marker(void)
{
	(void) unlink(marker_path);
}

static void
handle_quit(SIGNAL_ARGS)
{
	remove_marker();
	SignalHandlerForCrashExit(SIGQUIT);
}

static void
write_file(const char *path, const void *content, size_t size)
{
	int file = BasicOpenFile(path, O_WRONLY | O_CREAT);

	if (file < 0 || (size > 0 && write(file, content, size) != (ssize_t) size))
		ereport(LOG, errcode_for_file_access(), errmsg("could not write file \"%s\": %m", path));
	if (file >= 0)
		close(file);
}

void
crash_watch(const char *scope, const char *kind)
{
	snprintf(marker_path, sizeof(marker_path), PG_STAT_TMP_DIR "/" MARKER_PREFIX "%s.%d.%s", kind,
			 MyProcPid, scope);
	pqsignal(SIGQUIT, handle_quit);

	/* Unlike on_proc_exit, this runs after all of the server's cleaning up, which may crash too. */
	if (atexit(remove_marker) == 0)
		write_file(marker_path, NULL, 0);
}

static char *
record_path(const char *scope, char path[MAXPGPATH])
{
	snprintf(path, MAXPGPATH, PG_STAT_TMP_DIR "/" RECORD_PREFIX "%s", scope);
	return path;
}

/* The count is 0 if there is no record, or if it is too old, damaged, or from a faster clock. */
static CrashRecord
read_record(const char *scope, TimestampTz now)
{
	char path[MAXPGPATH];
	int file = BasicOpenFile(record_path(scope, path), O_RDONLY);
	CrashRecord record;
	bool is_whole = file >= 0 && read(file, &record, sizeof(record)) == sizeof(record);

	if (file >= 0)
		close(file);
	if (!is_whole || record.retry_at < now - FORGOTTEN_AFTER ||
		record.retry_at > now + LONGEST_PAUSE)
		return (CrashRecord){0};
	record.kind[sizeof(record.kind) - 1] = '\0';
	return record;
}

static void
write_record(const char *scope, const CrashRecord *record)
{
	char path[MAXPGPATH];

	write_file(record_path(scope, path), record, sizeof(CrashRecord));
}

static int64
pause_after(int count)
{
	return backoff_delay(count, FIRST_PAUSE, LONGEST_PAUSE, 1);
}

static void
count_marker(const char *name, TimestampTz now)
{
	const char *scope = strrchr(name, '.');
	CrashRecord record;

	if (scope++ == NULL)
		return;
	record = read_record(scope, now);

	/* Several processes of one stream that ended together are one crash. */
	if (record.count > 0 && record.retry_at == now + pause_after(record.count))
		return;
	record.count++;
	record.retry_at = now + pause_after(record.count);
	snprintf(record.kind, sizeof(record.kind), "%.*s", (int) strcspn(name, "."), name);
	write_record(scope, &record);
	ereport(LOG, errmsg("%s", crash_message(&record)),
			errdetail("The pause is %.1f s, and concerns %s.",
					  (double) pause_after(record.count) / USECS_PER_SEC, scope));
}

/* What follows the prefix, or NULL. */
static const char *
after_prefix(const char *name, const char *prefix)
{
	return starts_with(name, prefix) ? name + strlen(prefix) : NULL;
}

void
crash_count_recent(void)
{
	TimestampTz now = GetCurrentTimestamp();
	DIR *folder = AllocateDir(PG_STAT_TMP_DIR);
	const struct dirent *entry;

	while ((entry = ReadDirExtended(folder, PG_STAT_TMP_DIR, LOG)) != NULL)
	{
		const char *marker = after_prefix(entry->d_name, MARKER_PREFIX);
		const char *scope = after_prefix(entry->d_name, RECORD_PREFIX);
		char path[MAXPGPATH];

		if (marker != NULL)
			count_marker(marker, now);
		snprintf(path, sizeof(path), PG_STAT_TMP_DIR "/%s", entry->d_name);
		if (marker != NULL || (scope != NULL && read_record(scope, now).count == 0))
			(void) unlink(path);
	}
	FreeDir(folder);
}

bool
crash_must_wait(const char *scope, CrashRecord *record)
{
	TimestampTz now = GetCurrentTimestamp();

	*record = read_record(scope, now);
	return record->retry_at > now;
}

bool
crash_end_wait(const char *scope)
{
	CrashRecord record;

	if (!crash_must_wait(scope, &record))
		return false;
	record.retry_at = GetCurrentTimestamp();
	write_record(scope, &record);
	return true;
}

char *
crash_message(const CrashRecord *record)
{
	return psprintf("the cdc_bridge %s crashed or was killed (crash %d), and waits until %s",
					record->kind, record->count, timestamptz_to_str(record->retry_at));
}
