/*
 * copier.h
 *		The process that reads tables for a stream worker, and the worker's line to it.
 */
#ifndef CDC_COPIER_H
#define CDC_COPIER_H

#include "to_mysql/copy/chunk.h"

/* Starts the copier if need be.  Returns false, having sent nothing, if no process is free. */
extern bool copier_ask(const char *request);

/*
 * The reply, which is valid until the next call of any of these; NULL if it is not there yet.
 * Throws if the copier has ended, or has done nothing for stall_threshold.
 */
extern const Chunk *copier_poll(void);
extern void copier_stop(void);

#endif
