/*
 * stream.c
 *		The one stream that this worker serves, and what it says of itself.
 */
#include "postgres.h"

#include "pgstat.h"
#include "utils/builtins.h"

#include "engine/stream.h"

const StreamConfig *stream_config;
WorkerStatus stream_status;
StreamParts stream_parts;
void (*stream_publish_hook)(void);

void
stream_set_waiting(WaitCause cause, const char *words)
{
	strlcpy(stream_parts.waits[cause], words ? words : "", STATUS_TEXT_SIZE);
}

static void
report_activity(void)
{
	char activity[sizeof(stream_parts.activity)];
	const char *doing = "idle";

	if (stream_status.waiting_on[0])
		doing = stream_status.waiting_on;
	else if (stream_status.phase == PHASE_STARTING)
		doing = "starting";
	else if (stream_status.phase == PHASE_COPYING)
		doing = "copying";
	else if (stream_status.has_work)
		doing = "applying changes";
	snprintf(activity, sizeof(activity), "stream %s: %s", stream_config->name, doing);
	if (strcmp(activity, stream_parts.activity) == 0)
		return;
	strlcpy(stream_parts.activity, activity, sizeof(stream_parts.activity));
	pgstat_report_activity(stream_status.has_work ? STATE_RUNNING : STATE_IDLE, activity);
}

void
stream_publish(void)
{
	int cause = 0;

	while (cause < WAIT_CAUSES - 1 && stream_parts.waits[cause][0] == '\0')
		cause++;
	strlcpy(stream_status.waiting_on, stream_parts.waits[cause], STATUS_TEXT_SIZE);
	status_publish(&stream_status);
	report_activity();
	if (stream_publish_hook != NULL)
		stream_publish_hook();
}

void
stream_event(const char *kind, const char *table_name, const char *key, const char *value)
{
	char *report = status_event_report(kind, table_name, key, value);

	status_report(report);
	pfree(report);
}

bool
stream_skips(XLogRecPtr position)
{
	ListCell *cell;

	foreach(cell, stream_config->skipped_transactions)
		if (*(XLogRecPtr *) lfirst(cell) == position)
			return true;
	return false;
}

char *
stream_call(const char *function, const char *argument)
{
	return psprintf("SELECT cdc_bridge.%s(%s%s%s);", function,
					quote_literal_cstr(stream_config->name), argument ? ", " : "",
					argument ? quote_literal_cstr(argument) : "");
}

char *
stream_skip_hint(const char *position)
{
	char *all =
		psprintf("To set aside all rejected rows: SELECT cdc_bridge.alter_stream(%s, options => "
				 "'{\"on_error\": \"skip\"}');",
				 quote_literal_cstr(stream_config->name));

	if (position == NULL)
		return all;
	return psprintf("To pass over the transaction: %s  %s",
					stream_call("skip_transaction", position), all);
}

void
stream_prepare_failure(Oid relid, XLogRecPtr commit_lsn)
{
	if (commit_lsn != InvalidXLogRecPtr && commit_lsn != status_isolated_lsn())
		status_restart_isolating(commit_lsn);
	status_blame_table(relid);
}
