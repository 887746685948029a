/*
 * copy.c
 *		The course of a table's copy, whichever way its source reads the rows.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "engine/copy.h"
#include "engine/stream.h"

/* How much of a pause in the copy counts towards copy_rate_limit. */
#define MAX_CREDIT (USECS_PER_SEC / 4)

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

void
copy_resume(StreamTable *table)
{
	if (table->copy_since != 0)
		return;
	table->copy_since = GetCurrentTimestamp();
	table->rows_at_copy_since = table->rows_copied;
}

TimestampTz
copy_throttle(TimestampTz paid_until, Size bytes)
{
	int64 rate = stream_config->options.copy_rate_limit;

	if (rate == 0)
		return 0;
	return Max(paid_until, GetCurrentTimestamp() - MAX_CREDIT) +
		   (int64) ((double) bytes * USECS_PER_SEC / (double) rate);
}
