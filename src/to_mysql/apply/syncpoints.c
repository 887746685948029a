/*
 * syncpoints.c
 *		Writes syncpoints at the target.
 *
 * A syncpoint ends the batch and commits with it, as does the schedule.  The target's binlog
 * position is known only after that commit, so the worker waits for it, and notes the position
 * before it commits anything more.  If it dies in between, its successor does that.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "engine/pipeline.h"
#include "engine/report.h"
#include "engine/tables.h"
#include "mysql/quote.h"
#include "to_mysql/apply/syncpoints.h"
#include "to_mysql/target/bookkeeping.h"
#include "to_mysql/target/sessions.h"
#include "to_mysql/target/watermark.h"

static DueSyncpoints due;

static const SyncpointRules *
rules(void)
{
	return &stream_config->options.syncpoints;
}

static char *
datetime_literal(TimestampTz time)
{
	return psprintf("('2000-01-01' + INTERVAL " INT64_FORMAT " MICROSECOND)", time);
}

void
target_syncpoints_add(Writer *ending)
{
	XLogRecPtr lsn = pipeline_position()->lsn;

	if (due.count == 0)
		return;
	appendStringInfoString(&ending->sql, "REPLACE INTO " SYNCPOINT_TABLE
										 " (stream_id, scheduled_at, source_lsn, copy_complete,"
										 " created_at, batch) VALUES ");
	for (int i = 0; i < due.count; i++)
		appendStringInfo(&ending->sql,
						 "%s('%s', %s, '%X/%X', %d, UTC_TIMESTAMP(6), " INT64_FORMAT ")",
						 i > 0 ? "," : "", stream_config->id,
						 datetime_literal(due.first + i * rules()->interval), LSN_FORMAT_ARGS(lsn),
						 tables_are_copied(), watermark_last_batch() + 1);
	writer_end(ending, ANY_ROWS);
	due.count = 0;
}

/* Its GTID set or else its file and offset, as far as it has a binlog and lets us see that. */
static const char *
target_position(void)
{
	Connection *control = session_get(SESSION_CONTROL);
	const ServerInfo *server = target_server();
	const ResultSet *result =
		target_query(server->mariadb ? "SELECT IF(@@log_bin, @@gtid_binlog_pos, '')"
									 : "SELECT IF(@@gtid_mode = 'ON', @@global.gtid_executed, '')");

	if (result_cell(result, 0, 0) != NULL && result_cell(result, 0, 0)[0] != '\0')
		return result_cell(result, 0, 0);
	result = connection_try_query(control, server->mariadb || server->version < 80200
											   ? "SHOW MASTER STATUS"
											   : "SHOW BINARY LOG STATUS");
	if (result == NULL || result->nrows == 0 || result->ncolumns < 2)
		return NULL;
	return psprintf("%s:%s", result_cell(result, 0, 0), result_cell(result, 0, 1));
}

static char *
report(const ResultSet *rows)
{
	static const char *const names[] = {"scheduled_at", "source_lsn", "target_position",
										"copy_complete", "created_at"};
	const Schedule *schedule = &pipeline_committed()->schedule;
	StringInfoData json;

	report_open_syncpoints(&json, schedule);
	for (int row = 0; row < rows->nrows; row++)
	{
		json_open(&json, NULL, '{');
		for (int i = 0; i < (int) lengthof(names); i++)
			json_put_string(&json, names[i], result_cell(rows, row, i));
		json_close(&json, '}');
	}
	json_close(&json, ']');
	json_close(&json, '}');
	status_report(json.data);
	return json.data;
}

/* With nothing in flight.  Completes those of the last commit; reports from the given one on. */
static char *
complete_and_report(int64 first_batch)
{
	const char *position = target_position();

	if (position != NULL)
		target_query(psprintf("UPDATE " SYNCPOINT_TABLE " SET target_position = %s WHERE stream_id"
							  " = '%s' AND batch = " INT64_FORMAT " AND target_position IS NULL",
							  quoted_string(position), stream_config->id, watermark_last_batch()));
	return report(target_query(
		psprintf("SELECT scheduled_at, source_lsn, target_position, copy_complete, created_at"
				 " FROM " SYNCPOINT_TABLE " WHERE stream_id = '%s' AND batch >= " INT64_FORMAT
				 " ORDER BY batch DESC LIMIT %d",
				 stream_config->id, first_batch, 10 * MAX_SYNCPOINTS_AT_ONCE)));
}

void
target_syncpoints_start(void)
{
	complete_and_report(0);
}

char *
target_syncpoints_write(DueSyncpoints syncpoints, const Schedule *schedule)
{
	pipeline_position()->schedule = *schedule;
	due = syncpoints;
	pipeline_store();
	if (rules()->retention > 0)
		target_query(psprintf("DELETE FROM " SYNCPOINT_TABLE " WHERE stream_id = '%s'"
							  " AND scheduled_at < %s AND batch < " INT64_FORMAT,
							  stream_config->id,
							  datetime_literal(GetCurrentTimestamp() - rules()->retention),
							  watermark_last_batch()));
	return complete_and_report(watermark_last_batch());
}
