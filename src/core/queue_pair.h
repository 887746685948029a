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

	/* At the end that asks, if queue_pair_spawn made the line. */
	const char *kind;
	BackgroundWorkerHandle *child;
	uint32 seen_effort;
} QueuePair;

/*
 * The end that asks, and the end that answers; the latter is NULL if the former has gone.  Each
 * is made in the current memory context, and belongs to the current resource owner, if any.
 */
extern QueuePair *queue_pair_create(Size reply_bytes);
extern QueuePair *queue_pair_attach(dsm_handle handle);
extern void queue_pair_close(QueuePair *line);

/*
 * Starts a child process to answer on a new line; NULL if no process is free.  The child ends
 * quietly when the line is closed, and is terminated if this process ends first.
 */
extern QueuePair *queue_pair_spawn(const char *kind, const char *function, const char *slot_name,
								   Size reply_bytes);

/* Both throw if the child has ended.  Its reply, or NULL, is valid until the next poll. */
extern void queue_pair_ask(QueuePair *line, shm_mq_iovec *parts, int count);
extern const void *queue_pair_poll(QueuePair *line);

/* Whether the child has raised its effort since the last call. */
extern bool queue_pair_has_got_on(QueuePair *line);

/* The child sets itself up, waits for a request, and answers.  It exits if the line closes.
 */
extern QueuePair *queue_pair_join_parent(Datum main_argument);
extern const void *queue_pair_await(QueuePair *line);
extern void queue_pair_answer(QueuePair *line, shm_mq_iovec *parts, int count);

#endif
