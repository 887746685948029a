/*
 * backoff.h
 *		The pause before a retry: exponential, capped and jittered.
 */
#ifndef CDC_BACKOFF_H
#define CDC_BACKOFF_H

#include <stdint.h>

/* attempt counts from 1; jitter is a random number from 0 to 1.  The result is in first's unit. */
static inline int64_t
backoff_delay(int attempt, int64_t first, int64_t cap, double jitter)
{
	int64_t delay = first;

	while (--attempt > 0 && delay < cap)
		delay *= 2;
	if (delay > cap)
		delay = cap;
	return (int64_t) ((double) delay * (1 + jitter) / 2);
}

#endif
