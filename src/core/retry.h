/*
 * retry.h
 *		Bounds a retry loop, and pauses between its attempts.
 */
#ifndef CDC_RETRY_H
#define CDC_RETRY_H

#include "datatype/timestamp.h"

typedef struct Retry
{
	int max_attempts;
	int failures; /* starts at zero */
} Retry;

/* Counts a failed attempt.  Returns false if that was the last; else pauses, longer each time. */
extern bool retry_after_pause(Retry *retry);

/* Serves interrupts, but does not return early when the latch is set. */
extern void sleep_until(TimestampTz time);

#endif
