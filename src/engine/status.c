/*
 * status.c
 *		The worker's end of its channel to the supervisor.
 */
#include "postgres.h"

#include "lib/ilist.h"
#include "storage/ipc.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "core/json.h"
#include "engine/status.h"

#define LAST_FLUSH_MS 500

typedef struct QueuedReport
{
	dlist_node node;
	Size size;
	char json[FLEXIBLE_ARRAY_MEMBER];
} QueuedReport;

/* Set by status_attach, in a worker only. */
static struct
{
	StatusChannel *channel;
	shm_mq_handle *queue;
	dlist_head queued_reports; /* of QueuedReport: those that the queue has not yet taken */
	Size queued_bytes;
} worker;

void
status_channel_init(StatusChannel *channel)
{
	memset(channel, 0, sizeof(StatusChannel));
	pg_atomic_init_u32(&channel->version, 0);
	pg_atomic_init_u64(&channel->sync_lsn, 0);
	pg_atomic_init_u64(&channel->sync_ticket, 0);
	pg_atomic_init_u64(&channel->released_ticket, 0);
	pg_atomic_init_u64(&channel->beat_lsn, 0);
	pg_atomic_init_u64(&channel->recorded_batch, 0);
	pg_atomic_init_u64(&channel->recorded_receipt, 0);
	pg_atomic_init_u32(&channel->wake_on_commit, 0);
	pg_atomic_init_u32(&channel->caller, DSM_HANDLE_INVALID);
}

void
status_channel_read(StatusChannel *channel, PublishedStatus *copy)
{
	uint32 version;

	do
	{
		version = pg_atomic_read_u32(&channel->version);
		pg_read_barrier();
		*copy = channel->copies[version % 2];
		pg_read_barrier();
	} while (pg_atomic_read_u32(&channel->version) != version);
	copy->version = version;
}

void
status_channel_write(StatusChannel *channel, const PublishedStatus *published)
{
	uint32 version = pg_atomic_read_u32(&channel->version) + 1;

	pg_write_barrier();
	channel->copies[version % 2] = *published;
	pg_write_barrier();
	pg_atomic_write_u32(&channel->version, version);
}

static void
flush_at_exit(int code, Datum arg)
{
	for (int waited = 0; status_flush_reports() > 0 && waited < LAST_FLUSH_MS; waited++)
		pg_usleep(1000);
}

void
status_attach(StatusChannel *channel, shm_mq_handle *queue)
{
	Assert(worker.channel == NULL);
	dlist_init(&worker.queued_reports);
	worker.channel = channel;
	worker.queue = queue;
	before_shmem_exit(flush_at_exit, 0);
}

/* What a new worker does not know yet stays as the last one left it. */
void
status_publish(const WorkerStatus *status)
{
	const PublishedStatus *last =
		&worker.channel->copies[pg_atomic_read_u32(&worker.channel->version) % 2];
	PublishedStatus next = {.status = *status, .progress_at = last->progress_at};

	/* A worker's first commit may be an empty one, which passes whatever held up the last. */
	if (status->commits != last->status.commits &&
		(status->commits > 1 || status->applied_lsn > last->status.applied_lsn))
		next.progress_at = GetCurrentTimestamp();
	if (status->epoch == 0)
		next.status.epoch = last->status.epoch;
	if (status->received_lsn == InvalidXLogRecPtr)
		next.status.received_lsn = last->status.received_lsn;
	if (status->applied_lsn == InvalidXLogRecPtr)
		next.status.applied_lsn = last->status.applied_lsn;
	if (status->current_lsn == InvalidXLogRecPtr)
		next.status.current_lsn = last->status.current_lsn;
	status_channel_write(worker.channel, &next);
}

void
status_report(const char *json)
{
	Size size = strlen(json);
	QueuedReport *report =
		MemoryContextAlloc(TopMemoryContext, offsetof(QueuedReport, json) + size + 1);

	Assert(worker.queue != NULL);
	report->size = size;
	memcpy(report->json, json, size + 1);
	dlist_push_tail(&worker.queued_reports, &report->node);
	worker.queued_bytes += size;
	status_flush_reports();
}

char *
status_event_report(const char *kind, const char *table_name, const char *key, const char *value)
{
	StringInfoData report;

	initStringInfo(&report);
	json_open(&report, NULL, '{');
	json_put_string(&report, "kind", "event");
	json_put_string(&report, "event", kind);
	json_open(&report, "detail", '{');
	json_put_string(&report, "table_name", table_name);
	if (key != NULL)
		json_put_string(&report, key, value);
	json_close(&report, '}');
	json_close(&report, '}');
	return report.data;
}

Size
status_flush_reports(void)
{
	while (!dlist_is_empty(&worker.queued_reports))
	{
		QueuedReport *report = dlist_head_element(QueuedReport, node, &worker.queued_reports);

		/* A supervisor that has detached is ending this worker too. */
		if (shm_mq_send(worker.queue, report->size, report->json, true, true) == SHM_MQ_WOULD_BLOCK)
			break;
		dlist_delete(&report->node);
		worker.queued_bytes -= report->size;
		pfree(report);
	}
	return worker.queued_bytes;
}

int64
status_recorded_batch(void)
{
	return (int64) pg_atomic_read_u64(&worker.channel->recorded_batch);
}

int64
status_recorded_receipt(void)
{
	return (int64) pg_atomic_read_u64(&worker.channel->recorded_receipt);
}

uint64
status_sync_request(XLogRecPtr *lsn)
{
	uint64 ticket = pg_atomic_read_u64(&worker.channel->sync_ticket);

	pg_read_barrier();
	*lsn = pg_atomic_read_u64(&worker.channel->sync_lsn);
	return ticket > pg_atomic_read_u64(&worker.channel->released_ticket) ? ticket : 0;
}

TimestampTz
status_source_behind_since(void)
{
	PublishedStatus last;

	status_channel_read(worker.channel, &last);
	return last.status.source_behind_since;
}

XLogRecPtr
status_beat_lsn(void)
{
	return pg_atomic_read_u64(&worker.channel->beat_lsn);
}

/* Code that the SQL functions share with the worker calls this too. */
void
status_blame_table(Oid relid)
{
	if (worker.channel != NULL)
		worker.channel->blamed_table = relid;
}

void
status_end_quietly(void)
{
	worker.channel->restart_at_once = true;
	proc_exit(0);
}

void
status_restart_isolating(XLogRecPtr commit_lsn)
{
	worker.channel->isolated_lsn = commit_lsn;
	status_end_quietly();
}

XLogRecPtr
status_isolated_lsn(void)
{
	return worker.channel->isolated_lsn;
}

uint32
status_take_caller(void)
{
	return pg_atomic_exchange_u32(&worker.channel->caller, DSM_HANDLE_INVALID);
}

void
status_wake_on_commit(bool on)
{
	if (pg_atomic_read_u32(&worker.channel->wake_on_commit) != (uint32) on)
		pg_atomic_exchange_u32(&worker.channel->wake_on_commit, on);
}
