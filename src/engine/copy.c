/*
 * copy.c
 *		Which table is copied next, and when, whichever way the source reads the rows.
 */
#include "postgres.h"

#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "core/backoff.h"
#include "engine/copy.h"
#include "engine/stream.h"

/* How much of a pause in the copy counts towards copy_rate_limit. */
#define MAX_CREDIT (USECS_PER_SEC / 4)

#define CHUNKS_PER_SECOND_WHEN_LIMITED 10
#define FIRST_PAUSE_MS 50
#define LONGEST_PAUSE_MS 1000

void
copy_require(StreamTable *table, const char *name, const char *reason)
{
	if (table_is_active(table))
		stream_event("copy_required", name, "reason", reason);
	table->rows_copied = 0;
	table_set_stage(table, TABLE_PENDING);
}

void
copy_begin(StreamTable *table, const char *name)
{
	Assert(table->stage == TABLE_PENDING);
	table->copy_since = 0;
	table_set_stage(table, TABLE_COPYING);
	stream_event("copy_started", name, NULL, NULL);
}

void
copy_finish(StreamTable *table, const char *name)
{
	Assert(table_is_active(table));
	table_set_stage(table, TABLE_STREAMING);
	stream_event("copy_finished", name, "rows", psprintf(INT64_FORMAT, table->rows_copied));
}

List *
copy_queue(const CopySchedule *schedule)
{
	List *queue = NIL;
	ListCell *cell;

	for (TableStage stage = TABLE_COPYING; stage >= TABLE_PENDING; stage--)
		foreach(cell, tables_busy())
		{
			StreamTable *table = lfirst(cell);

			if (table->stage == stage && !list_member_oid(schedule->deferred, table->id))
				queue = lappend(queue, table);
		}
	foreach(cell, schedule->deferred)
	{
		StreamTable *table = tables_find(lfirst_oid(cell));

		if (table != NULL && table_awaits_rows(table))
			queue = lappend(queue, table);
	}
	return queue;
}

void
copy_resume(CopySchedule *schedule, StreamTable *table)
{
	Assert(table->stage == TABLE_COPYING);
	if (table->copy_since != 0)
		return;
	schedule->not_before = table->copy_since = GetCurrentTimestamp();
	table->rows_at_copy_since = table->rows_copied;
}

void
copy_note_chunk(CopySchedule *schedule, const StreamTable *table, Size bytes)
{
	int64 rate = stream_config->options.copy_rate_limit;

	stream_set_waiting(WAIT_FOR_COPIER, NULL);
	schedule->setbacks = 0;
	schedule->deferred = list_delete_oid(schedule->deferred, table->id);
	schedule->not_before = Max(schedule->not_before, GetCurrentTimestamp() - MAX_CREDIT);
	if (rate > 0)
		schedule->not_before += (int64) ((double) bytes * USECS_PER_SEC / (double) rate);
}

void
copy_defer(CopySchedule *schedule, const StreamTable *table, const char *name)
{
	MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);

	schedule->deferred = lappend_oid(list_delete_oid(schedule->deferred, table->id), table->id);
	MemoryContextSwitchTo(caller);
	stream_set_waiting(WAIT_FOR_COPIER,
					   psprintf("a source transaction that has locked table %s", name));
}

void
copy_pause(CopySchedule *schedule)
{
	schedule->not_before = TimestampTzPlusMilliseconds(
		GetCurrentTimestamp(),
		backoff_delay(++schedule->setbacks, FIRST_PAUSE_MS, LONGEST_PAUSE_MS, 1));
}

Size
copy_chunk_bytes(int growth)
{
	Size bytes = batch_byte_limit(&stream_config->options) / growth;
	Size rate = stream_config->options.copy_rate_limit;

	return rate > 0 ? Min(rate / CHUNKS_PER_SECOND_WHEN_LIMITED, bytes) : bytes;
}
