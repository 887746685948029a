/*
 * syncpoints.c
 *		Writes syncpoints at the target, and holds reading to the scan cap.
 *
 * A syncpoint ends the batch and commits with it, as does the schedule.  The target's binlog
 * position is known only after that commit, so the worker waits for it, and notes the position
 * before it commits anything more.  If it dies in between, its successor does that.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "engine/report.h"
#include "mysql/quote.h"
#include "to_mysql/apply/pipeline.h"
#include "to_mysql/apply/syncpoints.h"
#include "to_mysql/target/bookkeeping.h"
#include "to_mysql/target/sessions.h"

#define REPORT_MS 1000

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
syncpoints_write(Writer *ending)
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
						 stream_status.phase == PHASE_STREAMING, watermark_last_batch() + 1);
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
	for (int row = 0; rows != NULL && row < rows->nrows; row++)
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
syncpoints_start(void)
{
	complete_and_report(0);
}

/* Returns the report, or NULL if there were none. */
static char *
commit_syncpoints(DueSyncpoints syncpoints)
{
	if (syncpoints.count == 0)
		return NULL;
	due = syncpoints;
	batcher_request_commit();
	batcher_drain();
	if (rules()->retention > 0)
		target_query(psprintf("DELETE FROM " SYNCPOINT_TABLE " WHERE stream_id = '%s'"
							  " AND scheduled_at < %s AND batch < " INT64_FORMAT,
							  stream_config->id,
							  datetime_literal(GetCurrentTimestamp() - rules()->retention),
							  watermark_last_batch()));
	return complete_and_report(watermark_last_batch());
}

static bool
cap_admits(TimestampTz time)
{
	return schedule_admits(rules(), pipeline_committed()->schedule.time, time, !batcher_is_idle());
}

static int64
lag_at(TimestampTz now, TimestampTz next_commit)
{
	TimestampTz oldest = batcher_oldest_commit();

	return now - (oldest != 0 ? Min(oldest, next_commit) : next_commit);
}

void
syncpoints_before_transaction(TimestampTz commit_time)
{
	if (!cap_admits(commit_time))
	{
		pipeline_schedule()->capped++;
		batcher_request_commit();
		batcher_drain();
	}
	commit_syncpoints(schedule_transaction(pipeline_schedule(), rules(), commit_time,
										   lag_at(GetCurrentTimestamp(), commit_time)));
}

void
syncpoints_step(bool (*is_caught_up)(void))
{
	static int64 reported_total = -1;
	static TimestampTz reported_at;
	const Schedule *committed = &pipeline_committed()->schedule;
	TimestampTz now = GetCurrentTimestamp();

	if (is_caught_up() && cap_admits(now))
		commit_syncpoints(schedule_idle(pipeline_schedule(), rules(), now, lag_at(now, now)));
	if (committed->suppressed + committed->capped != reported_total &&
		(batcher_is_idle() || TimestampDifferenceExceeds(reported_at, now, REPORT_MS)))
	{
		report(NULL);
		reported_total = committed->suppressed + committed->capped;
		reported_at = now;
	}
}

void
syncpoints_serve(Callee *callee)
{
	if (pipeline_position()->lsn >= (XLogRecPtr) json_get_int(callee->request.json, "lsn"))
		call_reply(callee,
				   commit_syncpoints((DueSyncpoints){.first = GetCurrentTimestamp(), .count = 1}),
				   NULL);
}
