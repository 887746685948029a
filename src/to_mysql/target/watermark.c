/*
 * watermark.c
 *		The stream's row at the target, which says how far the target has got.
 *
 * The row moves in the same transaction as the data, so it is the truth whatever crashed, and a
 * lost reply to COMMIT needs no guess.  The slot only has to hold all WAL from there on.
 */
#include "postgres.h"

#include "access/timeline.h"
#include "access/xlog.h"
#include "utils/timestamp.h"

#include "mysql/quote.h"
#include "to_mysql/target/bookkeeping.h"
#include "to_mysql/target/sessions.h"
#include "to_mysql/target/watermark.h"

typedef struct StreamRow
{
	Watermark watermark;
	int64 generation; /* 0 until the first commit */
	uint64 system_id;
	TimeLineID timeline;
	int64 epoch;
	int64 batch;
} StreamRow;

static int64 last_batch;
static TimeLineID timeline;

static uint64
number_at(const ResultSet *result, int column)
{
	const char *cell = result_cell(result, 0, column);

	return cell ? strtou64(cell, NULL, 10) : 0;
}

/* All zeroes if there is none. */
static StreamRow
read_row(void)
{
	const ResultSet *result = target_query(
		psprintf("SELECT lsn, ordinal, data_lsn, generation, system_id, timeline, epoch, batch,"
				 " stream_time, last_syncpoint, suppressing, suppressed, capped"
				 " FROM " STREAM_TABLE " WHERE stream_id = '%s'",
				 stream_config->id));

	if (result->nrows == 0)
		return (StreamRow){0};
	return (StreamRow){.watermark = {.lsn = number_at(result, 0),
									 .ordinal = (int64) number_at(result, 1),
									 .data_lsn = number_at(result, 2),
									 .schedule = {.time = (int64) number_at(result, 8),
												  .passed = (int64) number_at(result, 9),
												  .suppressing = number_at(result, 10) != 0,
												  .suppressed = (int64) number_at(result, 11),
												  .capped = (int64) number_at(result, 12)}},
					   .generation = (int64) number_at(result, 3),
					   .system_id = number_at(result, 4),
					   .timeline = (TimeLineID) number_at(result, 5),
					   .epoch = (int64) number_at(result, 6),
					   .batch = (int64) number_at(result, 7)};
}

static void
fail_with_gap(const char *message)
{
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE), errmsg("%s", message),
			errhint("Copy all tables again: %s", stream_call("resync", NULL)));
}

/* How far this server's WAL is the WAL that the row was written from; invalid if not at all. */
static XLogRecPtr
end_of_common_history(const StreamRow *row)
{
	ListCell *cell;

	if (row->system_id != GetSystemIdentifier())
		return InvalidXLogRecPtr;
	if (row->timeline == timeline)
		return GetFlushRecPtr(NULL);
	foreach(cell, readTimeLineHistory(timeline))
	{
		const TimeLineHistoryEntry *entry = lfirst(cell);

		if (entry->tli == row->timeline)
			return entry->end;
	}
	return InvalidXLogRecPtr;
}

static Watermark
continue_from(const StreamRow *row, XLogRecPtr slot_lsn)
{
	Watermark watermark = row->watermark;
	XLogRecPtr common = end_of_common_history(row);

	if (row->generation == 0)
		fail_with_gap("the target has no record of this stream: it is another database, or was "
					  "emptied or restored from a backup");
	if (row->generation != stream_config->generation)
		fail_with_gap("the target's record is not of the stream's latest resync: the target or the "
					  "source was restored from a backup");
	if (common == InvalidXLogRecPtr || watermark.data_lsn > common)
		fail_with_gap(psprintf("the target holds changes up to %X/%X that this server's history "
							   "lacks: the source was restored, replaced or failed over",
							   LSN_FORMAT_ARGS(watermark.data_lsn)));

	/* What lies beyond the fork carried no data. */
	watermark.lsn = Min(watermark.lsn, common);
	if (watermark.lsn < slot_lsn)
		fail_with_gap(psprintf("the target is at %X/%X, but the slot has gone on to %X/%X: the "
							   "target was restored from a backup, or the slot was made anew",
							   LSN_FORMAT_ARGS(watermark.lsn), LSN_FORMAT_ARGS(slot_lsn)));
	return watermark;
}

static Watermark
judge_row(const StreamRow *row, XLogRecPtr slot_lsn, bool *fresh)
{
	Schedule schedule = row->watermark.schedule;

	*fresh = !stream_config->generation_begun && row->generation < stream_config->generation;
	if (!*fresh)
		return continue_from(row, slot_lsn);
	schedule.time = Max(schedule.time, GetCurrentTimestamp());
	return (Watermark){.lsn = slot_lsn, .data_lsn = slot_lsn, .schedule = schedule};
}

Watermark
watermark_claim(XLogRecPtr slot_lsn, bool *fresh)
{
	StreamRow row;

	GetFlushRecPtr(&timeline);
	bookkeeping_prepare();
	sessions_evict_predecessors();
	target_query(psprintf("INSERT INTO " STREAM_TABLE " (stream_id, format_version, name, epoch)"
						  " VALUES ('%s', %d, %s, 1) ON DUPLICATE KEY UPDATE epoch = epoch + 1",
						  stream_config->id, FORMAT_VERSION, quoted_string(stream_config->name)));
	row = read_row();
	stream_status.epoch = row.epoch;
	last_batch = row.batch;
	return judge_row(&row, slot_lsn, fresh);
}

static void
assign(StringInfo sql, const char *column, uint64 value)
{
	appendStringInfo(sql, ",%s=" UINT64_FORMAT, column, value);
}

void
watermark_write(Writer *writer, const Watermark *watermark)
{
	StringInfo sql = &writer->sql;

	appendStringInfoString(sql, "UPDATE " STREAM_TABLE " SET batch=batch+1");
	assign(sql, "lsn", watermark->lsn);
	assign(sql, "ordinal", watermark->ordinal);
	assign(sql, "data_lsn", watermark->data_lsn);
	assign(sql, "generation", stream_config->generation);
	assign(sql, "system_id", GetSystemIdentifier());
	assign(sql, "timeline", timeline);
	assign(sql, "stream_time", watermark->schedule.time);
	assign(sql, "last_syncpoint", watermark->schedule.passed);
	assign(sql, "suppressing", watermark->schedule.suppressing);
	assign(sql, "suppressed", watermark->schedule.suppressed);
	assign(sql, "capped", watermark->schedule.capped);
	appendStringInfo(sql,
					 " WHERE stream_id='%s' AND epoch=" INT64_FORMAT " AND batch=" INT64_FORMAT,
					 stream_config->id, stream_status.epoch, last_batch++);
	writer_end(writer, 1);
}

int64
watermark_last_batch(void)
{
	return last_batch;
}
