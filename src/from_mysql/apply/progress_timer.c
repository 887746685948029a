/*
 * progress_timer.c
 *		Tells from a timer whether a long statement gets on, and publishes that.
 *
 * An index build can outlast stall_threshold, and must not be restarted for that.  A wait for a
 * lock, a trigger that sleeps or loops, and a disk that does not answer are stalls.  The server's
 * own code works through a finite table, so it gets on whenever it touches a page or computes.  A
 * user's function may do both for ever, so only its return counts.
 *
 * Publishing takes no lock and no memory, so a signal handler can do it as long as the code that it
 * interrupts does not.
 */
#include "postgres.h"

#include <time.h>

#include "executor/instrument.h"
#include "utils/timeout.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "core/user_code.h"
#include "engine/stream.h"
#include "from_mysql/apply/progress_timer.h"

#define INTERVAL_MS 400
#define WAIT_CLASS_MASK 0xFF000000U

/* More processor time than the timer itself takes in an interval. */
#define COMPUTING_US 2000

/* What this process has done so far. */
typedef struct WorkDone
{
	int64 pages;
	int64 processor_us;
	int returns;
} WorkDone;

static struct
{
	TimeoutId timeout;
	const char *volatile doing; /* in the worker */
	pg_atomic_uint32 *volatile effort; /* in an applier */
	WorkDone seen;
} timer;

void
progress_timer_describe(const PGPROC *process, const char *doing, char *words)
{
	if ((process->wait_event_info & WAIT_CLASS_MASK) == PG_WAIT_LOCK)
		snprintf(words, STATUS_TEXT_SIZE, "lock at the target, held by pg_blocking_pids(%d)",
				 process->pid);
	else
		strlcpy(words, doing, STATUS_TEXT_SIZE);
}

static WorkDone
measure_work(void)
{
	struct timespec used = {0};

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return (WorkDone){.pages = pgBufferUsage.shared_blks_hit + pgBufferUsage.shared_blks_read +
							   pgBufferUsage.temp_blks_read + pgBufferUsage.temp_blks_written +
							   pgWalUsage.wal_records,
					  .processor_us = used.tv_sec * USECS_PER_SEC + used.tv_nsec / 1000,
					  .returns = user_code_returns()};
}

static bool
has_got_on(void)
{
	WorkDone before = timer.seen;
	uint32 wait = MyProc->wait_event_info;

	timer.seen = measure_work();
	if (timer.seen.returns != before.returns)
		return true;
	if (user_code_is_running())
		return false;
	return timer.seen.pages != before.pages ||
		   (wait == 0 && timer.seen.processor_us - before.processor_us > COMPUTING_US) ||
		   wait == WAIT_EVENT_PARALLEL_CREATE_INDEX_SCAN;
}

static void
on_timer(void)
{
	if (timer.effort != NULL)
	{
		pg_atomic_write_u32(timer.effort, pg_atomic_read_u32(timer.effort) + has_got_on());
		return;
	}
	stream_status.effort += has_got_on();
	progress_timer_describe(MyProc,
							user_code_is_running() ? "a trigger or another function at the target"
												   : timer.doing,
							stream_status.waiting_on);
	stream_status.has_work = true;
	status_publish(&stream_status);
}

static void
start_timer(void)
{
	if (timer.timeout == 0)
		timer.timeout = RegisterTimeout(USER_TIMEOUT, on_timer);
	enable_timeout_every(timer.timeout,
						 TimestampTzPlusMilliseconds(GetCurrentTimestamp(), INTERVAL_MS),
						 INTERVAL_MS);
}

void
progress_timer_begin(const char *doing)
{
	timer.doing = doing;
	start_timer();
}

void
progress_timer_begin_counting(pg_atomic_uint32 *effort)
{
	timer.effort = effort;
	start_timer();
}

void
progress_timer_end(void)
{
	disable_timeout(timer.timeout, false);
}
