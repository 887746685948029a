/*
 * vigil.c
 *		Publishes the worker's status from a timer.
 *
 * An index build can outlast stall_threshold, and must not be restarted for that.  A wait for a
 * lock is a stall, and must be named.  Publishing takes no lock and no memory, so a signal handler
 * can do it as long as the code that it interrupts does not.
 */
#include "postgres.h"

#include "utils/timeout.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "core/stream.h"
#include "from_mysql/apply/vigil.h"

#define INTERVAL_MS 400
#define WAIT_CLASS_MASK 0xFF000000U

static TimeoutId timeout;
static const char *volatile current;

void
vigil_judge(const PGPROC *process, const char *doing, char *words)
{
	if ((process->wait_event_info & WAIT_CLASS_MASK) == PG_WAIT_LOCK)
		snprintf(words, STATUS_TEXT_SIZE, "lock at the target, held by pg_blocking_pids(%d)",
				 process->pid);
	else
	{
		strlcpy(words, doing, STATUS_TEXT_SIZE);
		stream_status.effort++;
	}
}

static void
on_timer(void)
{
	vigil_judge(MyProc, current, stream_status.waiting_on);
	stream_status.has_work = true;
	status_publish(&stream_status);
}

void
vigil_begin(const char *doing)
{
	if (timeout == 0)
		timeout = RegisterTimeout(USER_TIMEOUT, on_timer);
	current = doing;
	enable_timeout_every(timeout, TimestampTzPlusMilliseconds(GetCurrentTimestamp(), INTERVAL_MS),
						 INTERVAL_MS);
}

void
vigil_end(void)
{
	disable_timeout(timeout, false);
}
