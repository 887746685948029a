/*
 * queue_pair.c
 *		Requests and replies between two processes, through shared memory of their own.
 */
#include "postgres.h"

#include "storage/proc.h"

#include "core/queue_pair.h"

#define REQUEST_BYTES ((Size) 256 * 1024)

/* The segment holds the effort, the queue of requests, and that of replies. */
#define REQUESTS_AT MAXALIGN(sizeof(pg_atomic_uint32))
#define REPLIES_AT (REQUESTS_AT + REQUEST_BYTES)

static void *
address_at(dsm_segment *segment, Size offset)
{
	return (char *) dsm_segment_address(segment) + offset;
}

static QueuePair *
join(dsm_segment *segment, shm_mq *out, shm_mq *in)
{
	QueuePair *line = palloc(sizeof(QueuePair));

	shm_mq_set_sender(out, MyProc);
	shm_mq_set_receiver(in, MyProc);
	*line = (QueuePair){.segment = segment,
						.out = shm_mq_attach(out, segment, NULL),
						.in = shm_mq_attach(in, segment, NULL),
						.effort = dsm_segment_address(segment)};
	return line;
}

QueuePair *
queue_pair_create(Size reply_bytes)
{
	dsm_segment *segment = dsm_create(REPLIES_AT + reply_bytes, 0);

	pg_atomic_init_u32(dsm_segment_address(segment), 0);
	return join(segment, shm_mq_create(address_at(segment, REQUESTS_AT), REQUEST_BYTES),
				shm_mq_create(address_at(segment, REPLIES_AT), reply_bytes));
}

QueuePair *
queue_pair_attach(dsm_handle handle)
{
	dsm_segment *segment = dsm_attach(handle);

	if (segment == NULL)
		return NULL;
	return join(segment, address_at(segment, REPLIES_AT), address_at(segment, REQUESTS_AT));
}

void
queue_pair_close(QueuePair *line)
{
	shm_mq_detach(line->out);
	shm_mq_detach(line->in);
	dsm_detach(line->segment);
	pfree(line);
}
