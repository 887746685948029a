/*
 * pipeline.c
 *		Tracks where in the WAL the batches stand, and turns each sealed one into statements.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "to_mysql/apply/apply_connections.h"
#include "to_mysql/apply/pipeline.h"
#include "to_mysql/apply/render.h"
#include "to_mysql/target/rejected.h"
#include "to_mysql/target/sessions.h"

#define LINGER_MS 20

static PipelineHooks hooks;
static Watermark position;
static Watermark committed;
static bool carries_data; /* something was added since data_lsn was set */

static int64 committed_batch;
static int64 finished_batch;
static bool uncommitted_records;

static void
send_batch(Batch *batch)
{
	Delivery *delivery = batch->payload = palloc0(sizeof(Delivery));

	hooks.filled(batch);

	/* Within a transaction, its commit record counts as written. */
	if (carries_data)
		position.data_lsn = Max(position.data_lsn, position.lsn + (position.ordinal > 0));
	carries_data = batch->continues;
	delivery->watermark = position;

	writer_init(&delivery->early);
	writer_init(&delivery->late);
	writer_init(&delivery->ending);
	if (!batch->is_first_piece)
		writer_add(&delivery->early, "SAVEPOINT piece", false);
	render_batch(batch, &delivery->early, &delivery->late);
	if (!batch->continues)
	{
		hooks.sealing(&delivery->ending);
		watermark_write(&delivery->ending, &delivery->watermark);
		writer_add(&delivery->ending, "COMMIT", true);
	}
	lanes_add(batch);
}

static void
finish_batch(Batch *batch)
{
	const Delivery *delivery = batch->payload;

	finished_batch = batch->number;
	uncommitted_records |= batch->records != NIL || delivery->isolated_records != NIL;
	hooks.finished(batch);
	if (batch->continues)
		return;
	committed_batch = finished_batch;
	committed = delivery->watermark;
	stream_status.applied_lsn = delivery->watermark.lsn;
	stream_status.commits++;
	if (uncommitted_records)
		rejected_note_commit();
	uncommitted_records = false;
}

void
pipeline_start(const Watermark *watermark, const PipelineHooks *given_hooks)
{
	hooks = *given_hooks;
	position = committed = *watermark;
	stream_status.applied_lsn = stream_status.current_lsn = watermark->lsn;
	session_idle_hook = lanes_pump;
	lanes_start(hooks.is_same_table);
	batcher_start(&(BatcherHooks){.linger_ms = LINGER_MS,
								  .has_room = lanes_have_room,
								  .send = send_batch,
								  .finished = finish_batch,
								  .pump = pipeline_pump,
								  .sleep = pipeline_sleep});
}

int64
pipeline_committed_batch(void)
{
	return committed_batch;
}

bool
pipeline_has_uncommitted_pieces(void)
{
	return finished_batch > committed_batch;
}

const Watermark *
pipeline_position(void)
{
	return &position;
}

const Watermark *
pipeline_committed(void)
{
	return &committed;
}

Schedule *
pipeline_schedule(void)
{
	return &position.schedule;
}

void
pipeline_pump(void)
{
	lanes_pump();
	batcher_update_status(position.lsn);
	stream_publish();
}

void
pipeline_sleep(long timeout_ms)
{
	connection_sleep(batcher_unfinished() ? Min(timeout_ms, lanes_timeout()) : timeout_ms);
	pipeline_pump();
}

void
pipeline_tick(void)
{
	static uint32 ticks;

	if (++ticks % 32 != 0)
		return;
	if (ticks % 8192 == 0 && batcher_unfinished() == NIL)
		stream_status.effort++;
	if (ticks % 8192 == 0 || lanes_need_pump())
		pipeline_pump();
}

int64
pipeline_request_state_commit(void)
{
	carries_data = true;
	return batcher_note_addition();
}

void
pipeline_store_past(XLogRecPtr lsn)
{
	if (committed.lsn < lsn && position.lsn >= lsn && batcher_is_idle())
		batcher_request_commit();
}

void
pipeline_add(const Change *change)
{
	batcher_make_room();
	carries_data = true;
	batcher_add(change);
}

void
pipeline_add_record(const char *record)
{
	batcher_make_room();
	carries_data = true;
	batcher_add_record(record);
}

void
pipeline_retire(MemoryContext context)
{
	MemoryContextSetParent(context, batcher_open_batch()->context);
}

void
pipeline_begin(XLogRecPtr commit_lsn, TimestampTz time, int64 first_ordinal)
{
	position.lsn = commit_lsn;
	position.ordinal = first_ordinal;
	batcher_set_commit_time(time);
}

void
pipeline_set_ordinal(int64 next_ordinal)
{
	position.ordinal = Max(position.ordinal, next_ordinal);
}

void
pipeline_end(XLogRecPtr end_lsn)
{
	position.ordinal = 0;
	batcher_set_commit_time(0);
	pipeline_advance(end_lsn);
}

void
pipeline_advance(XLogRecPtr lsn)
{
	if (position.ordinal == 0)
		position.lsn = Max(position.lsn, lsn);
	batcher_boundary();
}
