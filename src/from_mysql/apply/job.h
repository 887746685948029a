/*
 * job.h
 *		One step of one batch, as the worker or an applier runs it.
 */
#ifndef CDC_FROM_MYSQL_JOB_H
#define CDC_FROM_MYSQL_JOB_H

#include "utils/guc.h"

#include "engine/commit_order.h"
#include "from_mysql/apply/ops.h"
#include "from_mysql/apply/origin.h"

typedef struct Job
{
	StepKind kind;
	bool is_first_piece;
	OpCursor early; /* for STEP_ISOLATE, the changes as they came */
	OpCursor late;
	const char *records; /* a "rejected" report, or empty */
	const char *ending; /* for store_checkpoint; empty if the job does not commit */
} Job;

typedef struct JobResult
{
	StepOutcome outcome;
	bool is_fatal; /* the stream must stop with this error; of a conflict, code alone is set */
	int code;
	Oid table; /* the one at fault, or InvalidOid */
	XLogRecPtr lsn; /* of the transaction at fault, if one is */
	char message[512];
	char detail[2048];
	char hint[1024];
} JobResult;

/* Pins this process's settings. */
extern void job_prepare_process(RepOriginId origin);

/* Only the settings under which values are read and written. */
extern void job_pin_values(GucAction action);

/* Throws only what should end the process.  May leave a transaction open for the next job. */
extern void job_run(const Job *job, JobResult *result);

#endif
