/*
 * schedule.c
 *		When syncpoints are due, and how far a stream may read ahead.
 *
 * The next syncpoint is not stored, but follows from the stream's time.  So a changed interval
 * takes effect from here on, and never yields a syncpoint for a moment that the stream has passed.
 */
#include "engine/schedule.h"

static int64_t
later(int64_t a, int64_t b)
{
	return a > b ? a : b;
}

static void
judge_lag(Schedule *schedule, const SyncpointRules *rules, int64_t lag)
{
	if (lag > rules->suppress_lag)
		schedule->suppressing = true;
	else if (lag <= rules->resume_lag)
		schedule->suppressing = false;
}

/* Takes the schedule to a time, past all syncpoints up to and including limit. */
static DueSyncpoints
advance(Schedule *schedule, const SyncpointRules *rules, int64_t time, int64_t limit, int64_t lag)
{
	int64_t earliest = later(schedule->time, schedule->passed + 1);
	int64_t last;
	int64_t count;

	schedule->time = later(schedule->time, time);
	if (rules->interval == 0)
		return (DueSyncpoints){0};
	judge_lag(schedule, rules, lag);
	last = limit - limit % rules->interval;
	if (last < earliest)
		return (DueSyncpoints){0};

	count = (last - earliest) / rules->interval + 1;
	schedule->passed = last;
	if (schedule->suppressing)
	{
		schedule->suppressed += count;
		return (DueSyncpoints){0};
	}
	if (count > MAX_SYNCPOINTS_AT_ONCE)
		count = MAX_SYNCPOINTS_AT_ONCE;
	return (DueSyncpoints){.first = last - (count - 1) * rules->interval, .count = (int) count};
}

DueSyncpoints
schedule_transaction(Schedule *schedule, const SyncpointRules *rules, int64_t commit_time,
					 int64_t lag)
{
	return advance(schedule, rules, commit_time, commit_time - 1, lag);
}

DueSyncpoints
schedule_idle(Schedule *schedule, const SyncpointRules *rules, int64_t now, int64_t lag)
{
	return advance(schedule, rules, now, later(now, schedule->time), lag);
}

bool
schedule_admits(const SyncpointRules *rules, int64_t watermark_time, int64_t time, bool in_flight)
{
	return rules->interval == 0 || !in_flight ||
		   time - watermark_time <= rules->cap_multiplier * rules->interval;
}
