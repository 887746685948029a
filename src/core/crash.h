/*
 * crash.h
 *		Counts the crashes of the extension's processes, and says how long to wait after one.
 *
 * A crash counts against the process's scope: its stream's slot name for a worker, a copier or an
 * applier, and the result of crash_scope for the others.  Nothing here throws.
 */
#ifndef CDC_CRASH_H
#define CDC_CRASH_H

#include "datatype/timestamp.h"

#define CRASH_HINT                                                                                 \
	"The server's log says how the process ended. It is tried again by itself, or at once by "     \
	"cdc_bridge.start_stream."

typedef struct CrashRecord
{
	int count;
	TimestampTz retry_at;
	char kind[32]; /* of the process that crashed last, such as "copier" */
} CrashRecord;

/* database is InvalidOid for the launcher. */
extern char *crash_scope(const char *kind, Oid database);

/* From now on, any end of this process other than an orderly one counts as a crash. */
extern void crash_watch(const char *scope, const char *kind);

/* For the postmaster, while it has no children: counts the crashes since its last call. */
extern void crash_count_recent(void);

/* Whether no process of the scope may start yet.  If so, fills in the record. */
extern bool crash_must_wait(const char *scope, CrashRecord *record);

/* Lets the scope's processes start at once, but keeps the count.  Returns whether they waited. */
extern bool crash_end_wait(const char *scope);

extern char *crash_message(const CrashRecord *record);

#endif
