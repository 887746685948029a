/*
 * copy.h
 *		Which table is copied next, and when, whichever way the source reads the rows.
 */
#ifndef CDC_ENGINE_COPY_H
#define CDC_ENGINE_COPY_H

#include "engine/tables.h"

/* Starts zeroed. */
typedef struct CopySchedule
{
	TimestampTz not_before; /* no rows are to be read until then */
	int setbacks; /* pauses since rows were last read */
	List *deferred; /* ids of the tables that were found locked, the latest last */
} CopySchedule;

/* Makes the table pending.  Unless it was already, the reason goes into the event copy_required. */
extern void copy_require(StreamTable *table, const char *name, const char *reason);

/* The sink has a place for the rows; and the table is whole again. */
extern void copy_begin(StreamTable *table, const char *name);
extern void copy_finish(StreamTable *table, const char *name);

/* The tables that await rows: those that have begun, the pending ones, and the deferred ones. */
extern List *copy_queue(const CopySchedule *schedule);

/* Call before each read of rows, and after each that succeeds. */
extern void copy_resume(CopySchedule *schedule, StreamTable *table);
extern void copy_note_chunk(CopySchedule *schedule, const StreamTable *table, Size bytes);

/* Puts a table that is locked at the source behind the others, and says so in waiting_on. */
extern void copy_defer(CopySchedule *schedule, const StreamTable *table, const char *name);

/* After a try that read nothing: delays the next, longer each time, up to the stall check.
 */
extern void copy_pause(CopySchedule *schedule);

/* The size of a full chunk, if its rows take so many times their size in a batch. */
extern Size copy_chunk_bytes(int growth);

static inline bool
table_awaits_rows(const StreamTable *table)
{
	return table->stage == TABLE_PENDING || table->stage == TABLE_COPYING;
}

#endif
