/*
 * schedule.h
 *		When syncpoints are due, and how far a stream may read ahead.  No I/O and no clock.
 *
 * Times are in microseconds.  The stream's time is the latest commit time that it has read or,
 * when it has nothing left to read, the time of day.
 */
#ifndef CDC_ENGINE_SCHEDULE_H
#define CDC_ENGINE_SCHEDULE_H

#include <stdbool.h>
#include <stdint.h>

/* Of the syncpoints that fall into one gap between transactions, only the latest are written. */
#define MAX_SYNCPOINTS_AT_ONCE 1000

typedef struct SyncpointRules
{
	int64_t interval; /* 0: no syncpoints and no cap */
	int64_t retention; /* 0: they are kept */
	int cap_multiplier;
	int64_t suppress_lag;
	int64_t resume_lag;
} SyncpointRules;

/* Commits with the watermark, so that each syncpoint is written or suppressed exactly once. */
typedef struct Schedule
{
	int64_t time; /* the stream's; never moves back */
	int64_t passed; /* the latest syncpoint that was written or suppressed */
	bool suppressing;
	int64_t suppressed; /* how many syncpoints, ever */
	int64_t capped; /* how often reading had to wait, ever */
} Schedule;

/* count syncpoints, one interval apart. */
typedef struct DueSyncpoints
{
	int64_t first;
	int count;
} DueSyncpoints;

/*
 * Both advance the schedule, and return what to write at this boundary between transactions.  A
 * transaction, DDL or not, comes before the syncpoint with its own timestamp, and so do all others
 * with that timestamp: the syncpoint is left to the next later one, or to schedule_idle.
 */
extern DueSyncpoints schedule_transaction(Schedule *schedule, const SyncpointRules *rules,
										  int64_t commit_time, int64_t lag);
extern DueSyncpoints schedule_idle(Schedule *schedule, const SyncpointRules *rules, int64_t now,
								   int64_t lag);

/*
 * Whether the stream may go on to this time, given the time of what the target has committed.
 * With nothing in flight it always may, or a long gap would stop it for good.
 */
extern bool schedule_admits(const SyncpointRules *rules, int64_t watermark_time, int64_t time,
							bool in_flight);

#endif
