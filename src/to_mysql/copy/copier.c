/*
 * copier.c
 *		The process that reads tables for a stream worker, and the worker's line to it.
 *
 * A process that decodes hides its snapshots from VACUUM, so it cannot read tables itself.  The
 * copier answers one request at a time, knows nothing of the target, and ends with its queues.
 *
 * The worker's other commits hide a hung copier from the supervisor, so the worker watches it.  A
 * chunk may take any time, as it does over many dead rows; what counts is that pages are read.
 */
#include "postgres.h"

#include "access/xact.h"
#include "executor/instrument.h"
#include "pgstat.h"
#include "utils/memutils.h"
#include "utils/timeout.h"
#include "utils/timestamp.h"

#include "engine/stream.h"
#include "to_mysql/copy/copier.h"
#include "to_mysql/copy/scan.h"
#include "to_mysql/values/encode.h"

#define REPLY_QUEUE_BYTES ((Size) 4 * 1024 * 1024)
#define EFFORT_MS 200
#define SILENCE_MS 2000

extern PGDLLEXPORT void cdc_bridge_copier_main(Datum argument);

/* What the copier's timer needs to show that the copier gets on. */
static struct
{
	pg_atomic_uint32 *effort;
	int64 known_pages;
	volatile sig_atomic_t is_sending;
} progress;

bool
copier_ask(Copier *copier, const StringInfoData *request)
{
	shm_mq_iovec part = {request->data, request->len};

	if (copier->line == NULL)
		copier->line = queue_pair_spawn("copier", "cdc_bridge_copier_main",
										stream_config->slot_name, REPLY_QUEUE_BYTES);
	if (copier->line != NULL)
		queue_pair_ask(copier->line, &part, 1);
	copier->heard_at = GetCurrentTimestamp();
	return copier->line != NULL;
}

static void
watch_copier(Copier *copier)
{
	TimestampTz now = GetCurrentTimestamp();

	if (queue_pair_has_got_on(copier->line))
	{
		copier->heard_at = now;
		stream_status.effort++;
		stream_set_waiting(WAIT_FOR_COPIER, NULL);
	}
	if (!TimestampDifferenceExceeds(copier->heard_at, now, SILENCE_MS))
		return;
	stream_set_waiting(WAIT_FOR_COPIER, "the copier, which does not respond");
	if (now - copier->heard_at > stream_config->options.stall_threshold)
		ereport(ERROR, errcode(ERRCODE_QUERY_CANCELED),
				errmsg("the stream's copier did not respond within stall_threshold"),
				errhint("It is replaced, and the copy goes on by itself."));
}

const Chunk *
copier_poll(Copier *copier)
{
	const Chunk *chunk = queue_pair_poll(copier->line);

	if (chunk == NULL)
		watch_copier(copier);
	return chunk;
}

void
copier_stop(Copier *copier)
{
	if (copier->line != NULL)
		queue_pair_close(copier->line);
	copier->line = NULL;
}

/* A signal handler.  While the reply is sent, the worker sets the pace. */
static void
show_effort(void)
{
	int64 pages = pgBufferUsage.shared_blks_hit + pgBufferUsage.shared_blks_read;

	if (pages != progress.known_pages || progress.is_sending)
		pg_atomic_write_u32(progress.effort, pg_atomic_read_u32(progress.effort) + 1);
	progress.known_pages = pages;
}

static void
stop_timeouts(dsm_segment *detached, Datum argument)
{
	disable_all_timeouts(false);
}

static void
answer(QueuePair *line, ChunkSnapshot *held)
{
	const ChunkRequest *request = queue_pair_await(line);
	StringInfo body = makeStringInfo();
	Chunk chunk = {0};

	scan_chunk(held, request, &chunk, body);
	progress.is_sending = true;
	queue_pair_answer(
		line, (shm_mq_iovec[]){{(char *) &chunk, sizeof(chunk)}, {body->data, body->len + 1}}, 2);
	progress.is_sending = false;
}

void
cdc_bridge_copier_main(Datum argument)
{
	QueuePair *line = queue_pair_join_parent(argument);
	MemoryContext context =
		AllocSetContextCreate(TopMemoryContext, "cdc_bridge chunk", ALLOCSET_DEFAULT_SIZES);
	ChunkSnapshot held = {0};

	StartTransactionCommand();
	encode_pin_settings(GUC_ACTION_SET);
	CommitTransactionCommand();
	progress.effort = line->effort;
	on_dsm_detach(line->segment, stop_timeouts, 0);
	enable_timeout_every(RegisterTimeout(USER_TIMEOUT, show_effort), GetCurrentTimestamp(),
						 EFFORT_MS);
	for (;;)
	{
		MemoryContextSwitchTo(context);
		answer(line, &held);
		MemoryContextReset(context);
		pgstat_report_activity(STATE_IDLE, NULL);
	}
}
