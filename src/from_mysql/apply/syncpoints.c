/*
 * syncpoints.c
 *		Writes syncpoints, in a commit of their own with the schedule.
 *
 * The target's position is the end of the WAL at that point: all before the syncpoint has
 * committed, and nothing after it has begun.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "utils/timestamp.h"

#include "core/query.h"
#include "engine/stream.h"
#include "from_mysql/apply/relay.h"
#include "from_mysql/apply/syncpoints.h"
#include "from_mysql/source/source.h"

static int64 stored_total = -1;

static const SyncpointRules *
rules(void)
{
	return &stream_config->options.syncpoints;
}

static char *
report(DueSyncpoints due)
{
	const Position *position = relay_position();
	StringInfoData json;

	report_open_syncpoints(&json, &position->schedule);
	for (int i = 0; i < due.count; i++)
	{
		json_open(&json, NULL, '{');
		json_put_string(&json, "scheduled_at", catalog_time(due.first + i * rules()->interval));
		json_put_lsn(&json, "source_lsn", position->lsn);
		json_put_lsn(&json, "target_position", GetXLogInsertRecPtr());
		json_put_bool(&json, "copy_complete", stream_status.phase == PHASE_STREAMING);
		json_put_string(&json, "created_at", catalog_time(GetCurrentTimestamp()));
		json_close(&json, '}');
	}
	json_close(&json, ']');
	json_close(&json, '}');
	stored_total = position->schedule.suppressed + position->schedule.capped;
	return json.data;
}

/* The schedule that says they are written must not commit before they do. */
static char *
commit_syncpoints(DueSyncpoints due, const Schedule *schedule)
{
	char *json;

	if (due.count > 0)
		relay_open_state();
	relay_position()->schedule = *schedule;
	if (due.count == 0)
		return NULL;
	json = report(due);
	catalog_query("SELECT cdc_bridge.record_syncpoints($1, $2::jsonb)", stream_config->name, json);
	relay_commit_state();
	return json;
}

static bool
cap_admits(TimestampTz time)
{
	return schedule_admits(rules(), relay_committed_schedule()->time, time, !batcher_is_idle());
}

void
binlog_syncpoints_before_transaction(TimestampTz commit_time)
{
	TimestampTz oldest = batcher_oldest_commit();
	Schedule schedule;

	if (!cap_admits(commit_time))
	{
		relay_position()->schedule.capped++;
		relay_store();
	}
	schedule = relay_position()->schedule;
	commit_syncpoints(
		schedule_transaction(&schedule, rules(), commit_time,
							 GetCurrentTimestamp() -
								 (oldest != 0 ? Min(oldest, commit_time) : commit_time)),
		&schedule);
}

void
binlog_syncpoints_step(void)
{
	Schedule schedule = relay_position()->schedule;

	if (!batcher_is_idle())
		return;
	if (relay_position()->lsn >= source_end.lsn)
		commit_syncpoints(schedule_idle(&schedule, rules(), source_end.asked_at, 0), &schedule);
	if (schedule.suppressed + schedule.capped != stored_total)
	{
		relay_store();
		status_report(report((DueSyncpoints){0}));
	}
}

void
binlog_syncpoints_serve(Callee *callee)
{
	XLogRecPtr *goal = callee->state;
	Schedule schedule = relay_position()->schedule;

	if (goal == NULL)
	{
		callee->state = goal = MemoryContextAlloc(callee->context, sizeof(XLogRecPtr));
		*goal = source_ask_end();
	}
	if (relay_position()->lsn >= *goal)
		call_reply(callee,
				   commit_syncpoints((DueSyncpoints){.first = GetCurrentTimestamp(), .count = 1},
									 &schedule),
				   NULL);
}
