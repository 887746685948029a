/*
 * syncpoints.h
 *		Writes syncpoints at the target, and holds reading to the scan cap.
 *
 * All but the last are for between source transactions, and may commit what is in the pipeline.
 */
#ifndef CDC_SYNCPOINTS_H
#define CDC_SYNCPOINTS_H

#include "engine/call.h"
#include "to_mysql/target/writer.h"

/* Before the first commit: reports those that the last worker may not have. */
extern void syncpoints_start(void);

extern void syncpoints_before_transaction(TimestampTz commit_time);

/* Takes the stream to the time of day, if it then has nothing left to read. */
extern void syncpoints_step(bool (*is_caught_up)(void));

/* Serves create_syncpoint: {lsn} is answered with {syncpoints: [row]}. */
extern void syncpoints_serve(Callee *callee);

/* Adds those that are due to the batch that is being sealed. */
extern void syncpoints_write(Writer *ending);

#endif
