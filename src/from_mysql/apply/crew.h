/*
 * crew.h
 *		Runs sealed batches, in the worker itself or on appliers, as commit_order says.
 */
#ifndef CDC_FROM_MYSQL_CREW_H
#define CDC_FROM_MYSQL_CREW_H

#include "core/batch.h"
#include "core/syncpoint.h"
#include "from_mysql/apply/job.h"

/* A batch with what it takes to apply it.  It lives in the batch's memory context. */
typedef struct Parcel
{
	Batch *batch;
	TimestampTz oldest_commit; /* of its changes; 0 for none */
	bool is_first_piece; /* it begins its transaction */
	bool continues; /* it does not commit */
	bool is_full; /* it was sealed for its size, so more is likely to follow */
	StringInfoData early; /* all of a chunk, whose batch is empty */
	StringInfoData late;
	const char *records; /* as in a Job */
	const char *ending;

	/* Where the stream is once it has committed. */
	XLogRecPtr lsn;
	Schedule schedule;
	int64 sequence_number;
} Parcel;

/* finished is called for each batch in order, and takes the batch's memory. */
extern void crew_start(RepOriginId origin, void (*finished)(Parcel *parcel));

/* The unfinished parcels, oldest first. */
extern List *crew_parcels(void);
extern bool crew_has_room(void);

extern void crew_add(Parcel *parcel);

/* Collects finished steps and starts the next.  Throws what cannot be retried here. */
extern void crew_pump(void);

/* The longest that the worker may sleep before it pumps again. */
extern long crew_timeout(void);

#endif
