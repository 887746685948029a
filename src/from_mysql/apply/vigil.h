/*
 * vigil.h
 *		Keeps the stream's status true while a process is deep in a statement on this server.
 */
#ifndef CDC_FROM_MYSQL_VIGIL_H
#define CDC_FROM_MYSQL_VIGIL_H

#include "storage/proc.h"

/* In between, the worker itself must not publish its status.  doing must stay as it is. */
extern void vigil_begin(const char *doing);
extern void vigil_end(void);

/* Writes words for waiting_on, and counts it as effort unless the process waits for a lock. */
extern void vigil_judge(const PGPROC *process, const char *doing, char *words);

#endif
