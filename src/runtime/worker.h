/*
 * worker.h
 *		What a supervisor hands to a new stream worker, in bgw_extra.
 */
#ifndef CDC_RUNTIME_WORKER_H
#define CDC_RUNTIME_WORKER_H

#include "storage/dsm.h"

typedef struct WorkerArguments
{
	int entry; /* in shared->streams */
	uint64 launch;
	dsm_handle queue;
} WorkerArguments;

#endif
