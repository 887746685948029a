/*
 * stall.c
 *		The rules of stall detection.
 */
#include "engine/stall.h"

#define SECOND INT64_C(1000000)

/* Any commit takes a moment, so a wait is a stall only once it has lasted this long. */
static int64_t
grace_period(int64_t threshold, int64_t warning_interval)
{
	int64_t grace = warning_interval < threshold / 2 ? warning_interval : threshold / 2;

	return grace > SECOND ? grace : SECOND;
}

StallVerdict
stall_check(Stall *stall, int64_t now, StallFinding finding, int64_t threshold,
			int64_t warning_interval)
{
	int64_t grace = grace_period(threshold, warning_interval);
	StallVerdict verdict = {0};

	/* A new worker first repeats what the stalled one had done. */
	if (finding == FOUND_EFFORT && stall->stalled && now - stall->attempt_since < grace)
		finding = FOUND_NO_CHANGE;
	if (finding != FOUND_NO_CHANGE || !stall->waiting || now < stall->since)
	{
		stall_clear(stall);
		stall->waiting = finding != FOUND_NOTHING_OWED;
		stall->since = stall->attempt_since = now;
		return verdict;
	}
	if (now - stall->since < grace)
		return verdict;

	verdict.began = !stall->stalled;
	stall->stalled = true;
	if (verdict.began || now >= stall->next_count)
	{
		stall->count++;
		stall->next_count = now + SECOND;
	}
	if (now >= stall->next_warning)
	{
		verdict.warn = true;
		stall->next_warning = now + warning_interval;
	}
	verdict.restart = now - stall->attempt_since >= (threshold > SECOND ? threshold : SECOND);
	return verdict;
}

void
stall_note_start(Stall *stall, int64_t now)
{
	stall->attempt_since = now;
}

void
stall_clear(Stall *stall)
{
	*stall = (Stall){.next_warning = stall->next_warning};
}
