/*
 * applier_pool.h
 *		Runs the steps of batches, in the worker itself or on appliers.
 */
#ifndef CDC_FROM_MYSQL_APPLY_APPLIER_POOL_H
#define CDC_FROM_MYSQL_APPLY_APPLIER_POOL_H

#include "engine/batcher.h"
#include "engine/schedule.h"
#include "engine/sink.h"
#include "from_mysql/apply/job.h"

/* A batch's payload: what it takes to apply it. */
typedef struct Parcel
{
	StringInfoData early; /* all of a chunk, whose batch is empty */
	StringInfoData late;
	const char *records; /* as in a Job */
	const char *ending;
	int64 sequence_number; /* of its last group, by MySQL's logical clock */
} Parcel;

extern void applier_pool_start(RepOriginId origin);

/* Call for each batch as it is sealed. */
extern void applier_pool_note(const Batch *batch);

/* Methods of the Sink.  The step ends appliers that have been idle for a while. */
extern int applier_pool_choose(const Batch *batch);
extern void applier_pool_submit(const Step *step, const Batch *batch);
extern StepStatus applier_pool_poll(int number);
extern bool applier_pool_has_ended(int number);
extern void applier_pool_watch(int number, TimestampTz since);
extern void applier_pool_step(void);

#endif
