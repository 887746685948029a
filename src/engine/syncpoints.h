/*
 * syncpoints.h
 *		Has the sink write the syncpoints that are due, and holds reading to the scan cap.
 *
 * All of this is for between source transactions, and may commit what is in the pipeline.
 */
#ifndef CDC_ENGINE_SYNCPOINTS_H
#define CDC_ENGINE_SYNCPOINTS_H

#include "engine/call.h"

typedef struct SyncpointReport
{
	int64 total; /* of those suppressed and the times that reading was capped; -1 at first */
	TimestampTz at;
} SyncpointReport;

/* The source calls this before each transaction. */
extern void syncpoints_before_transaction(TimestampTz commit_time);

/* Takes the stream to the time of day if it has nothing left to read, and reports the counters. */
extern void syncpoints_step(SyncpointReport *last);

/* Serves CALL_SYNCPOINT. */
extern void syncpoints_serve(Callee *callee);

#endif
