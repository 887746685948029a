/*
 * stall_rules.c
 *		The stall rules, against a clock that the test turns.
 */
#include "engine/stall.h"

#include "check.h"

#define SECOND INT64_C(1000000)
#define START (1000 * SECOND)

typedef struct Checksum
{
	int began;
	int warnings;
	int restarts;
	int64_t first_restart; /* in seconds from START */
} Checksum;

static StallVerdict
check(Stall *stall, int64_t now, StallFinding finding)
{
	return stall_check(stall, now, finding, 60 * SECOND, 10 * SECOND);
}

/* Checks ten times a second, and finds progress every period seconds, or never. */
static Checksum
watch(Stall *stall, int seconds, StallFinding otherwise, int period)
{
	Checksum checksum = {0};

	for (int tenth = 0; tenth <= seconds * 10; tenth++)
	{
		int64_t now = START + tenth * SECOND / 10;
		bool advanced = period > 0 && tenth % (period * 10) == 0;
		StallVerdict verdict = check(stall, now, advanced ? FOUND_PROGRESS : otherwise);

		checksum.began += verdict.began;
		checksum.warnings += verdict.warn;
		if (verdict.restart)
		{
			if (checksum.restarts++ == 0)
				checksum.first_restart = tenth / 10;
			stall_note_start(stall, now);
		}
	}
	return checksum;
}

static void
idle_and_slow_streams_are_not_stalled(void)
{
	Stall idle = {0};
	Stall slow = {0};

	CHECK(watch(&idle, 3600, FOUND_NOTHING_OWED, 0).began == 0);
	CHECK(watch(&slow, 3600, FOUND_NO_CHANGE, 9).began == 0);
}

static void
a_stuck_stream_is_counted_warned_of_and_restarted(void)
{
	Stall stall = {0};
	Checksum checksum = watch(&stall, 185, FOUND_NO_CHANGE, 0);

	CHECK(stall.stalled && stall.since == START);
	CHECK(checksum.began == 1 && checksum.warnings == 18 && stall.count == 176);
	CHECK(checksum.first_restart == 60 && checksum.restarts == 3);

	check(&stall, START + 186 * SECOND, FOUND_PROGRESS);
	CHECK(!stall.stalled && stall.count == 0);
}

static void
a_crawling_stream_is_never_restarted(void)
{
	Stall stall = {0};
	Checksum checksum = watch(&stall, 590, FOUND_NO_CHANGE, 59);

	CHECK(checksum.began == 10 && checksum.restarts == 0);
}

static void
warnings_stay_throttled_across_recoveries(void)
{
	Stall stall = {0};
	int warnings = 0;

	for (int second = 0; second < 100; second++)
		warnings +=
			stall_check(&stall, START + second * SECOND,
						second % 4 == 0 ? FOUND_PROGRESS : FOUND_NO_CHANGE, 4 * SECOND, 50 * SECOND)
				.warn;
	CHECK(warnings == 2);
}

static void
effort_counts_unless_it_is_repeated(void)
{
	Stall busy = {0};
	Stall stall = {0};

	CHECK(watch(&busy, 3600, FOUND_EFFORT, 0).began == 0);
	CHECK(watch(&stall, 60, FOUND_NO_CHANGE, 0).restarts == 1);
	check(&stall, START + 61 * SECOND, FOUND_EFFORT);
	CHECK(stall.stalled);
	check(&stall, START + 71 * SECOND, FOUND_EFFORT);
	CHECK(!stall.stalled);
}

static void
a_clock_set_back_starts_the_wait_anew(void)
{
	Stall stall = {0};

	watch(&stall, 20, FOUND_NO_CHANGE, 0);
	check(&stall, START / 2, FOUND_NO_CHANGE);
	CHECK(check(&stall, START / 2 + 60 * SECOND, FOUND_NO_CHANGE).restart);
}

int
main(void)
{
	idle_and_slow_streams_are_not_stalled();
	a_stuck_stream_is_counted_warned_of_and_restarted();
	a_crawling_stream_is_never_restarted();
	warnings_stay_throttled_across_recoveries();
	effort_counts_unless_it_is_repeated();
	a_clock_set_back_starts_the_wait_anew();
	return puts("done") < 0;
}
