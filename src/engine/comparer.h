/*
 * comparer.h
 *		The process that verifies a table for a stream worker, and the worker's line to it.
 */
#ifndef CDC_ENGINE_COMPARER_H
#define CDC_ENGINE_COMPARER_H

#include "engine/verify.h"

/* In shared memory.  The worker reads the answer only after the process has ended. */
typedef struct ComparerJob
{
	Oid database;
	Oid table;

	bool has_succeeded;
	int64 counts[DIFFERENCE_CHANGED + 1];
	char error[256];

	char stream_name[FLEXIBLE_ARRAY_MEMBER];
} ComparerJob;

typedef struct Comparer Comparer;

/* NULL if no process is free.  The process ends with the worker at the latest. */
extern Comparer *comparer_start(Oid table);

/* Never waits.  The job once the process has ended, and NULL before. */
extern const ComparerJob *comparer_poll(const Comparer *comparer);

/* Ends the process if it still runs, and frees the job. */
extern void comparer_close(Comparer *comparer);

#endif
