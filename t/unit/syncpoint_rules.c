/*
 * syncpoint_rules.c
 *		Tries each rule of the syncpoint schedule at its boundary.  Prints a line for each.
 */
#include <stdio.h>

#include "engine/schedule.h"

static const SyncpointRules rules = {
	.interval = 100, .cap_multiplier = 2, .suppress_lag = 200, .resume_lag = 150};

static void
check(bool holds, const char *name)
{
	printf("%s: %s\n", holds ? "holds" : "broken", name);
}

static bool
is(DueSyncpoints due, int64_t first, int count)
{
	return due.count == count && (count == 0 || due.first == first);
}

static void
try_due_times(void)
{
	Schedule schedule = {.time = 1010};

	check(is(schedule_idle(&schedule, &rules, 1099, 0), 0, 0), "none is due just before its time");
	check(is(schedule_idle(&schedule, &rules, 1100, 0), 1100, 1), "one is due at its time");
	check(is(schedule_idle(&schedule, &rules, 1100, 0), 0, 0), "it is due once");
	check(is(schedule_transaction(&schedule, &rules, 1101, 0), 0, 0), "also for a transaction");
	check(is(schedule_transaction(&schedule, &rules, 1200, 0), 0, 0),
		  "a transaction comes before the syncpoint with its timestamp");
	check(is(schedule_transaction(&schedule, &rules, 1200, 0), 0, 0),
		  "so does DDL that follows with the same timestamp");
	check(is(schedule_transaction(&schedule, &rules, 1201, 0), 1200, 1),
		  "the syncpoint then comes before the next transaction");
	check(is(schedule_transaction(&schedule, &rules, 1550, 0), 1300, 3),
		  "a gap has one for each multiple");
	check(is(schedule_transaction(&schedule, &rules, 1410, 0), 0, 0) && schedule.time == 1550 &&
			  is(schedule_idle(&schedule, &rules, 1500, 0), 0, 0),
		  "a clock that goes back does not take the schedule with it");
	check(is(schedule_idle(&schedule, &rules, 1000000, 0), 900100, MAX_SYNCPOINTS_AT_ONCE),
		  "of a very long gap's, the latest are written");
}

static void
try_changed_rules(void)
{
	SyncpointRules changed = rules;
	Schedule schedule = {.time = 1075, .passed = 1000};

	changed.interval = 10;
	check(is(schedule_idle(&schedule, &changed, 1080, 0), 1080, 1),
		  "a shorter interval yields none for the past");
	changed.interval = 0;
	check(is(schedule_idle(&schedule, &changed, 1950, 0), 0, 0), "an interval of 0 yields none");
	check(is(schedule_idle(&schedule, &rules, 2000, 0), 2000, 1),
		  "nor are they made up for afterwards");
	check(schedule_admits(&changed, 0, 1000000, true), "an interval of 0 caps nothing");
}

static void
try_suppression(void)
{
	Schedule schedule = {.time = 1010};

	check(is(schedule_transaction(&schedule, &rules, 1101, 200), 1100, 1),
		  "at the suppress lag, one is written");
	check(is(schedule_transaction(&schedule, &rules, 1301, 201), 0, 0) && schedule.suppressed == 2,
		  "above it they are counted instead");
	check(is(schedule_transaction(&schedule, &rules, 1401, 151), 0, 0) && schedule.suppressed == 3,
		  "and still just above the resume lag");
	check(is(schedule_transaction(&schedule, &rules, 1501, 150), 1500, 1),
		  "at the resume lag they resume, without the suppressed ones");
	check(is(schedule_transaction(&schedule, &rules, 1601, 199), 1600, 1),
		  "and go on between the two lags");
}

static void
try_cap(void)
{
	check(schedule_admits(&rules, 1000, 1200, true), "reading goes up to the cap");
	check(!schedule_admits(&rules, 1000, 1201, true), "and no further");
	check(schedule_admits(&rules, 1000, 1000000, false),
		  "but across any gap with nothing in flight");
}

int
main(void)
{
	try_due_times();
	try_changed_rules();
	try_suppression();
	try_cap();
	return 0;
}
