/*
 * syncpoints.c
 *		Has the sink write the syncpoints that are due, and holds reading to the scan cap.
 *
 * schedule.c says when one is due.  A syncpoint commits together with the schedule that says it is
 * written, so each is written once whatever crashes.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "engine/direction.h"
#include "engine/pipeline.h"
#include "engine/report.h"
#include "engine/stream.h"
#include "engine/syncpoints.h"

#define REPORT_MS 1000

static const SyncpointRules *
rules(void)
{
	return &stream_config->options.syncpoints;
}

/* Moves on to the schedule.  Returns the report, or NULL if no syncpoint was due. */
static char *
write_due(DueSyncpoints due, const Schedule *schedule)
{
	if (due.count > 0)
		return stream_config->direction->sink->write_syncpoints(due, schedule);
	pipeline_position()->schedule = *schedule;
	return NULL;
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
	Schedule schedule;

	if (!cap_admits(commit_time))
	{
		pipeline_position()->schedule.capped++;
		pipeline_store();
	}
	schedule = pipeline_position()->schedule;
	write_due(schedule_transaction(&schedule, rules(), commit_time,
								   lag_at(GetCurrentTimestamp(), commit_time)),
			  &schedule);
}

static void
report_counters(SyncpointReport *last, TimestampTz now)
{
	const Schedule *committed = &pipeline_committed()->schedule;
	StringInfoData report;

	if (committed->suppressed + committed->capped == last->total ||
		!(batcher_is_idle() || TimestampDifferenceExceeds(last->at, now, REPORT_MS)))
		return;
	report_open_syncpoints(&report, committed);
	json_close(&report, ']');
	json_close(&report, '}');
	status_report(report.data);
	last->total = committed->suppressed + committed->capped;
	last->at = now;
}

void
syncpoints_step(SyncpointReport *last)
{
	TimestampTz caught_up_at = stream_config->direction->source->caught_up_at();
	TimestampTz now = GetCurrentTimestamp();
	Schedule schedule = pipeline_position()->schedule;

	if (caught_up_at != 0 && cap_admits(caught_up_at))
		write_due(schedule_idle(&schedule, rules(), caught_up_at, lag_at(now, now)), &schedule);
	report_counters(last, now);
}

void
syncpoints_serve(Callee *callee)
{
	Schedule schedule = pipeline_position()->schedule;
	const char *report;

	if (pipeline_position()->lsn < call_goal(callee, stream_config->direction->source))
		return;
	report = write_due((DueSyncpoints){.first = GetCurrentTimestamp(), .count = 1}, &schedule);
	call_reply(callee, CALL_DONE, report, strlen(report) + 1);
}
