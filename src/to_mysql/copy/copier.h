/*
 * copier.h
 *		The process that reads tables for a stream worker, and the worker's line to it.
 */
#ifndef CDC_COPIER_H
#define CDC_COPIER_H

#include "datatype/timestamp.h"
#include "lib/stringinfo.h"

#include "core/queue_pair.h"
#include "to_mysql/copy/chunk.h"

typedef struct Copier
{
	QueuePair *line; /* NULL while there is no process */
	TimestampTz heard_at; /* the time of the request, or of the copier's latest effort */
} Copier;

/* Starts the process if need be.  Returns false, having sent nothing, if no process is free. */
extern bool copier_ask(Copier *copier, const StringInfoData *request);

/*
 * The reply, which is valid until the next call of any of these; NULL if it is not there yet.
 * Throws if the copier has ended, or has done nothing for stall_threshold.
 */
extern const Chunk *copier_poll(Copier *copier);
extern void copier_stop(Copier *copier);

#endif
