/*
 * stall.h
 *		When a stream counts as stalled, and what is done about it.
 *
 * Times are in microseconds, and the clock is an argument.
 */
#ifndef CDC_ENGINE_STALL_H
#define CDC_ENGINE_STALL_H

#include <stdbool.h>
#include <stdint.h>

/* All zeroes is a stream that owes nothing. */
typedef struct Stall
{
	bool waiting; /* work is outstanding */
	bool stalled;
	int64_t since; /* when the wait began, or last got on */
	int64_t attempt_since; /* the same, or when the worker was started if that is later */
	int64_t next_count;
	int64_t next_warning; /* outlasts a recovery, so that a flapping stream is throttled too */
	int64_t count; /* checks, a second apart, that found the stream stalled */
} Stall;

typedef struct StallVerdict
{
	bool began;
	bool warn;
	bool restart;
} StallVerdict;

/* What a check finds, since the last one. */
typedef enum StallFinding
{
	FOUND_NOTHING_OWED,
	FOUND_PROGRESS, /* a commit at the target */
	FOUND_EFFORT, /* long work that gets on, with no commit yet */
	FOUND_NO_CHANGE
} StallFinding;

extern StallVerdict stall_check(Stall *stall, int64_t now, StallFinding finding, int64_t threshold,
								int64_t warning_interval);

/* A new worker has the whole threshold before it is restarted in its turn. */
extern void stall_note_start(Stall *stall, int64_t now);
extern void stall_clear(Stall *stall);

#endif
