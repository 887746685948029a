/*
 * line.h
 *		Requests and replies between two processes, through shared memory of their own.
 */
#ifndef CDC_LINE_H
#define CDC_LINE_H

#include "postmaster/bgworker.h"
#include "storage/dsm.h"
#include "storage/shm_mq.h"

typedef struct Line
{
	dsm_segment *segment;
	shm_mq_handle *out;
	shm_mq_handle *in;
	pg_atomic_uint32 *effort; /* the end that answers may raise it, to show that it gets on */
} Line;

/*
 * The end that asks, and the end that answers; the latter is NULL if the former has gone.  Each
 * is made in the current memory context, and belongs to the current resource owner, if any.
 */
extern Line *line_create(Size reply_bytes);
extern Line *line_attach(dsm_handle handle);
extern void line_close(Line *line);

#endif
