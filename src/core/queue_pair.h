/*
 * queue_pair.h
 *		Requests and replies between two processes, through shared memory of their own.
 */
#ifndef CDC_CORE_QUEUE_PAIR_H
#define CDC_CORE_QUEUE_PAIR_H

#include "postmaster/bgworker.h"
#include "storage/dsm.h"
#include "storage/shm_mq.h"

typedef struct QueuePair
{
	dsm_segment *segment;
	shm_mq_handle *out;
	shm_mq_handle *in;
	pg_atomic_uint32 *effort; /* the end that answers may raise it, to show that it gets on */
} QueuePair;

/*
 * The end that asks, and the end that answers; the latter is NULL if the former has gone.  Each
 * is made in the current memory context, and belongs to the current resource owner, if any.
 */
extern QueuePair *queue_pair_create(Size reply_bytes);
extern QueuePair *queue_pair_attach(dsm_handle handle);
extern void queue_pair_close(QueuePair *line);

#endif
