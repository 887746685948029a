/*
 * progress_timer.h
 *		Keeps the stream's status true while a process is deep in a statement on this server.
 */
#ifndef CDC_FROM_MYSQL_APPLY_PROGRESS_TIMER_H
#define CDC_FROM_MYSQL_APPLY_PROGRESS_TIMER_H

#include "storage/proc.h"

/* In between, the worker itself must not publish its status.  doing must stay as it is. */
extern void progress_timer_begin(const char *doing);

/* The same in an applier, which raises this counter in shared memory while it gets on. */
extern void progress_timer_begin_counting(pg_atomic_uint32 *effort);
extern void progress_timer_end(void);

/* Writes words for waiting_on: the lock that the process waits for, or else what it is doing. */
extern void progress_timer_describe(const PGPROC *process, const char *doing, char *words);

#endif
