/*
 * applier_pool.h
 *		Runs sealed batches, in the worker itself or on appliers, as commit_order says.
 */
#ifndef CDC_FROM_MYSQL_APPLY_APPLIER_POOL_H
#define CDC_FROM_MYSQL_APPLY_APPLIER_POOL_H

#include "engine/batcher.h"
#include "engine/schedule.h"
#include "from_mysql/apply/job.h"

/* A batch's payload: what it takes to apply it. */
typedef struct Parcel
{
	StringInfoData early; /* all of a chunk, whose batch is empty */
	StringInfoData late;
	const char *records; /* as in a Job */
	const char *ending;

	/* Where the stream is once it has committed. */
	XLogRecPtr lsn;
	Schedule schedule;
	int64 sequence_number;
} Parcel;

extern void crew_start(RepOriginId origin);
extern bool crew_has_room(void);

/* Takes a batch that is being sealed. */
extern void crew_add(const Batch *batch);

/* Collects finished steps and starts the next.  Throws what cannot be retried here. */
extern void crew_pump(void);

/* The longest that the worker may sleep before it pumps again. */
extern long crew_timeout(void);

#endif
