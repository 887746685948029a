/*
 * retry.c
 *		Bounds a retry loop, and pauses between its attempts.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/latch.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "core/backoff.h"
#include "core/retry.h"

#define FIRST_PAUSE_MS 20
#define LONGEST_PAUSE_MS 250

void
sleep_until(TimestampTz time)
{
	long remaining;

	while ((remaining = TimestampDifferenceMilliseconds(GetCurrentTimestamp(), time)) > 0)
	{
		WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, remaining,
				  PG_WAIT_EXTENSION);
		ResetLatch(MyLatch);
		CHECK_FOR_INTERRUPTS();
	}
}

bool
retry_after_pause(Retry *retry)
{
	int64 pause_ms = backoff_delay(++retry->failures, FIRST_PAUSE_MS, LONGEST_PAUSE_MS, 1);

	if (retry->failures >= retry->max_attempts)
		return false;
	sleep_until(TimestampTzPlusMilliseconds(GetCurrentTimestamp(), pause_ms));
	return true;
}
