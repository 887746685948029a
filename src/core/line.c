/*
 * line.c
 *		Requests and replies between two processes, through shared memory of their own.
 */
#include "postgres.h"

#include "storage/proc.h"

#include "core/line.h"

#define REQUEST_BYTES ((Size) 256 * 1024)

static shm_mq *
reply_queue(dsm_segment *segment)
{
	return (shm_mq *) ((char *) dsm_segment_address(segment) + REQUEST_BYTES);
}

static Line *
join(dsm_segment *segment, shm_mq *out, shm_mq *in)
{
	Line *line = palloc(sizeof(Line));

	shm_mq_set_sender(out, MyProc);
	shm_mq_set_receiver(in, MyProc);
	*line = (Line){.segment = segment,
				   .out = shm_mq_attach(out, segment, NULL),
				   .in = shm_mq_attach(in, segment, NULL)};
	return line;
}

Line *
line_create(Size reply_bytes)
{
	dsm_segment *segment = dsm_create(REQUEST_BYTES + reply_bytes, 0);

	return join(segment, shm_mq_create(dsm_segment_address(segment), REQUEST_BYTES),
				shm_mq_create(reply_queue(segment), reply_bytes));
}

Line *
line_attach(dsm_handle handle)
{
	dsm_segment *segment = dsm_attach(handle);

	return segment ? join(segment, reply_queue(segment), dsm_segment_address(segment)) : NULL;
}

void
line_close(Line *line)
{
	shm_mq_detach(line->out);
	shm_mq_detach(line->in);
	dsm_detach(line->segment);
	pfree(line);
}
