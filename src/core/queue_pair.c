/*
 * queue_pair.c
 *		Requests and replies between two processes, through shared memory of their own.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/ipc.h"
#include "storage/proc.h"
#include "utils/memutils.h"

#include "core/background.h"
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

/* A child that waits for a lock, or is frozen, would not notice that the line has closed. */
static void
terminate_child(dsm_segment *detached, Datum child)
{
	background_terminate((BackgroundWorkerHandle *) DatumGetPointer(child));
}

void
queue_pair_close(QueuePair *line)
{
	cancel_on_dsm_detach(line->segment, terminate_child, PointerGetDatum(line->child));
	shm_mq_detach(line->out);
	shm_mq_detach(line->in);
	dsm_detach(line->segment);
	if (line->child != NULL)
		pfree(line->child);
	pfree(line);
}

QueuePair *
queue_pair_spawn(const char *kind, const char *function, const char *slot_name, Size reply_bytes)
{
	MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);
	QueuePair *line = queue_pair_create(reply_bytes);
	BackgroundWorker worker;
	bool is_registered;

	dsm_pin_mapping(line->segment);
	background_describe(&worker, kind, function);
	snprintf(worker.bgw_name, BGW_MAXLEN, "cdc_bridge %s for %s", kind, slot_name);
	worker.bgw_main_arg = UInt32GetDatum(dsm_segment_handle(line->segment));
	memcpy(worker.bgw_extra, &MyDatabaseId, sizeof(Oid));
	is_registered = RegisterDynamicBackgroundWorker(&worker, &line->child);
	MemoryContextSwitchTo(caller);
	if (!is_registered)
	{
		queue_pair_close(line);
		return NULL;
	}
	line->kind = kind;
	on_dsm_detach(line->segment, terminate_child, PointerGetDatum(line->child));
	shm_mq_set_handle(line->out, line->child);
	shm_mq_set_handle(line->in, line->child);
	return line;
}

static bool
has_succeeded(const QueuePair *line, shm_mq_result result)
{
	if (result == SHM_MQ_DETACHED)
		ereport(
			ERROR, errcode(ERRCODE_ADMIN_SHUTDOWN), errmsg("the stream's %s has ended", line->kind),
			errhint("The stream starts again by itself. The server's log may say why it ended."));
	return result == SHM_MQ_SUCCESS;
}

void
queue_pair_ask(QueuePair *line, shm_mq_iovec *parts, int count)
{
	(void) has_succeeded(line, shm_mq_sendv(line->out, parts, count, false, true));
}

const void *
queue_pair_poll(QueuePair *line)
{
	Size size;
	void *reply;

	return has_succeeded(line, shm_mq_receive(line->in, &size, &reply, true)) ? reply : NULL;
}

bool
queue_pair_has_got_on(QueuePair *line)
{
	uint32 before = line->seen_effort;

	line->seen_effort = pg_atomic_read_u32(line->effort);
	return line->seen_effort != before;
}

QueuePair *
queue_pair_join_parent(Datum main_argument)
{
	QueuePair *line;
	Oid database;

	background_handle_signals();
	MemoryContextSwitchTo(TopMemoryContext);
	if ((line = queue_pair_attach(DatumGetUInt32(main_argument))) == NULL)
		proc_exit(0);
	memcpy(&database, MyBgworkerEntry->bgw_extra, sizeof(Oid));
	background_connect(database);
	return line;
}

const void *
queue_pair_await(QueuePair *line)
{
	Size size;
	void *request;

	if (shm_mq_receive(line->in, &size, &request, false) != SHM_MQ_SUCCESS)
		proc_exit(0);
	background_process_interrupts();
	return request;
}

void
queue_pair_answer(QueuePair *line, shm_mq_iovec *parts, int count)
{
	if (shm_mq_sendv(line->out, parts, count, false, true) != SHM_MQ_SUCCESS)
		proc_exit(0);
}
