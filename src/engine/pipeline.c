/*
 * pipeline.c
 *		Takes a source's transactions, and tracks how far the sink has committed them.
 *
 * A change goes from here into the batcher's open batch.  When the batcher seals that, the batch
 * takes the position of the moment as its checkpoint, and goes to the dispatcher.  When the
 * sink has committed it, that checkpoint becomes the committed one.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "engine/dispatcher.h"
#include "engine/pipeline.h"
#include "engine/stream.h"
#include "engine/tables.h"

/* In changes read: how often to look for steps that have ended, and to publish the status anyway.
 */
#define TICKS_PER_POLL 32
#define TICKS_PER_PUBLISH 8192

typedef struct Pipeline
{
	const Source *source;
	const Sink *sink;
	Dispatcher *dispatcher;
	Checkpoint position;
	Checkpoint committed;
	uint32 ticks;
} Pipeline;

static void
note_commit(Pipeline *pipeline, const Checkpoint *checkpoint)
{
	pipeline->committed = *checkpoint;
	stream_status.applied_lsn = checkpoint->lsn;
	stream_status.commits++;
}

static bool
has_room(void)
{
	return dispatcher_has_room(stream_parts.pipeline->dispatcher);
}

static void
send_batch(Batch *batch)
{
	Pipeline *pipeline = stream_parts.pipeline;

	batch->checkpoint = pipeline->position;
	dispatcher_add(pipeline->dispatcher, batch);
}

static void
finish_batch(Batch *batch)
{
	Pipeline *pipeline = stream_parts.pipeline;

	if (!batch->continues)
		note_commit(pipeline, &batch->checkpoint);
	tables_count(batch);
	pipeline->sink->finished(batch);
}

void
pipeline_start(const Source *source, const Sink *sink, const Checkpoint *checkpoint)
{
	MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);
	Pipeline *pipeline = stream_parts.pipeline = palloc(sizeof(Pipeline));

	*pipeline = (Pipeline){.source = source,
						   .sink = sink,
						   .dispatcher = dispatcher_create(sink),
						   .position = *checkpoint,
						   .committed = *checkpoint};
	MemoryContextSwitchTo(caller);
	stream_status.applied_lsn = stream_status.current_lsn = checkpoint->lsn;
	batcher_start(&(BatcherHooks){.linger_ms = sink->linger_ms,
								  .has_room = has_room,
								  .send = send_batch,
								  .finished = finish_batch,
								  .pump = pipeline_pump,
								  .sleep = pipeline_sleep});
}

Checkpoint *
pipeline_position(void)
{
	return &stream_parts.pipeline->position;
}

const Checkpoint *
pipeline_committed(void)
{
	return &stream_parts.pipeline->committed;
}

void
pipeline_publish(void)
{
	const Pipeline *pipeline = stream_parts.pipeline;

	batcher_update_status(pipeline->position.lsn);
	if (pipeline->source->update_status != NULL)
		pipeline->source->update_status();
	stream_publish();
}

void
pipeline_pump(void)
{
	dispatcher_pump(stream_parts.pipeline->dispatcher);
	pipeline_publish();
}

void
pipeline_sleep(long timeout_ms)
{
	const Pipeline *pipeline = stream_parts.pipeline;

	if (batcher_unfinished() != NIL)
		timeout_ms = Min(timeout_ms, dispatcher_timeout(pipeline->dispatcher));
	pipeline->sink->sleep(timeout_ms);
	pipeline_pump();
}

void
pipeline_tick(void)
{
	Pipeline *pipeline = stream_parts.pipeline;
	bool is_due = ++pipeline->ticks % TICKS_PER_PUBLISH == 0;

	if (pipeline->ticks % TICKS_PER_POLL != 0)
		return;
	if (is_due && batcher_unfinished() == NIL)
		stream_status.effort++;
	if (is_due || dispatcher_needs_pump(pipeline->dispatcher))
		pipeline_pump();
}

void
pipeline_store(void)
{
	batcher_request_commit();
	batcher_drain();
}

void
pipeline_store_past(XLogRecPtr lsn)
{
	if (pipeline_committed()->lsn < lsn && pipeline_position()->lsn >= lsn && batcher_is_idle())
		batcher_request_commit();
}

void
pipeline_note_commit(void)
{
	Assert(batcher_unfinished() == NIL);
	note_commit(stream_parts.pipeline, pipeline_position());
	pipeline_publish();
}

void
pipeline_add(const Change *change)
{
	batcher_make_room();
	batcher_add(change);
}

void
pipeline_add_record(const char *record)
{
	batcher_make_room();
	batcher_add_record(record);
}

void
pipeline_retire(MemoryContext context)
{
	MemoryContextSetParent(context, batcher_open_batch()->context);
}

void
pipeline_begin(TimestampTz commit_time)
{
	batcher_set_commit_time(commit_time);
}

void
pipeline_set_ordinal(XLogRecPtr commit_lsn, int64 next_ordinal)
{
	Checkpoint *position = pipeline_position();

	Assert(position->ordinal == 0 || position->lsn == commit_lsn);
	position->lsn = commit_lsn;
	position->ordinal = Max(position->ordinal, next_ordinal);
}

void
pipeline_end(XLogRecPtr end)
{
	pipeline_position()->ordinal = 0;
	batcher_set_commit_time(0);
	pipeline_advance(end);
}

void
pipeline_advance(XLogRecPtr lsn)
{
	Checkpoint *position = pipeline_position();

	if (position->ordinal == 0)
		position->lsn = Max(position->lsn, lsn);
	batcher_boundary();
}
