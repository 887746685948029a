/*
 * watermark.c
 *		The stream's row at the target, which says how far the target has got.
 *
 * The row moves in the same transaction as the data, so it is the truth whatever crashed, and a
 * lost reply to COMMIT needs no guess.  The slot only has to hold all WAL from there on.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "mysql/quote.h"
#include "to_mysql/target/bookkeeping.h"
#include "to_mysql/target/owner.h"
#include "to_mysql/target/sessions.h"
#include "to_mysql/target/watermark.h"

typedef struct WatermarkRow
{
	Watermark watermark;
	int64 generation; /* 0 until the first commit */
	const char *claim; /* these two say whose WAL the positions are in */
	Timeline timeline;
	int64 batch;
} WatermarkRow;

static int64 last_batch;
static Timeline timeline;
static bool follows_upgrade;
static const WatermarkRow no_row = {.claim = ""};

static uint64
number_at(const ResultSet *result, int column)
{
	const char *cell = result_cell(result, 0, column);

	return cell ? strtou64(cell, NULL, 10) : 0;
}

static WatermarkRow
read_row(void)
{
	const ResultSet *result = target_query(psprintf(
		"SELECT lsn, ordinal, data_lsn, generation, system_id, timeline, timeline_start, batch,"
		" stream_time, last_syncpoint, suppressing, suppressed, capped, claim"
		" FROM " STREAM_TABLE " WHERE stream_id = '%s'",
		stream_config->id));

	if (result->nrows == 0 || result_cell(result, 0, 13) == NULL)
		return no_row;
	return (WatermarkRow){
		.watermark = {.checkpoint.lsn = number_at(result, 0),
					  .checkpoint.ordinal = (int64) number_at(result, 1),
					  .data_lsn = number_at(result, 2),
					  .checkpoint.schedule = {.time = (int64) number_at(result, 8),
											  .passed = (int64) number_at(result, 9),
											  .suppressing = number_at(result, 10) != 0,
											  .suppressed = (int64) number_at(result, 11),
											  .capped = (int64) number_at(result, 12)}},
		.generation = (int64) number_at(result, 3),
		.claim = result_cell(result, 0, 13),
		.timeline = {number_at(result, 4), (TimeLineID) number_at(result, 5), number_at(result, 6)},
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
end_of_common_history(const WatermarkRow *row)
{
	const Ownership *ownership = &stream_config->ownership;
	XLogRecPtr common = server_common_wal(&row->timeline);

	if (strcmp(row->claim, ownership->claim) == 0)
		return common;
	if (strcmp(row->claim, ownership->former_claim) != 0)
		return InvalidXLogRecPtr;

	/* A copy goes on along the same timeline, but with WAL of its own. */
	return ownership->forked_lsn != InvalidXLogRecPtr ? Min(common, ownership->forked_lsn) : common;
}

/* Whether the row is as prepare_upgrade left it. */
static bool
is_drained_for_upgrade(const WatermarkRow *row)
{
	const Ownership *ownership = &stream_config->ownership;

	return ownership->resumed_lsn != InvalidXLogRecPtr &&
		   strcmp(row->claim, ownership->former_claim) == 0 &&
		   row->watermark.checkpoint.lsn >= ownership->drained_lsn &&
		   row->watermark.checkpoint.ordinal == 0;
}

static Watermark
continue_from(const WatermarkRow *row, XLogRecPtr slot_lsn)
{
	Watermark watermark = row->watermark;
	XLogRecPtr common = end_of_common_history(row);

	if (row->generation == 0)
		fail_with_gap("the target has no record of this stream: it is another database, or was "
					  "emptied or restored from a backup");
	if (row->generation != stream_config->generation)
		fail_with_gap("the target's record is not of the stream's latest resync: the target or the "
					  "source was restored from a backup");
	follows_upgrade = is_drained_for_upgrade(row);
	if (follows_upgrade)
		watermark.checkpoint.lsn = watermark.data_lsn = common =
			stream_config->ownership.resumed_lsn;
	if (common == InvalidXLogRecPtr || watermark.data_lsn > common)
		fail_with_gap(psprintf("the target holds changes up to %X/%X that this server's history "
							   "lacks: the source was restored, replaced or failed over",
							   LSN_FORMAT_ARGS(watermark.data_lsn)));

	/* What lies beyond the fork carried no data. */
	if (watermark.checkpoint.lsn >= common)
		watermark.checkpoint.ordinal = 0;
	watermark.checkpoint.lsn = Min(watermark.checkpoint.lsn, common);
	if (watermark.checkpoint.lsn < slot_lsn)
		fail_with_gap(psprintf("the target is at %X/%X, but the slot has gone on to %X/%X: the "
							   "target was restored from a backup, or the slot was made anew",
							   LSN_FORMAT_ARGS(watermark.checkpoint.lsn),
							   LSN_FORMAT_ARGS(slot_lsn)));
	return watermark;
}

static Watermark
judge_row(const WatermarkRow *row, XLogRecPtr slot_lsn, bool *fresh)
{
	Schedule schedule = row->watermark.checkpoint.schedule;

	/* Another owner has counted its own resyncs. */
	*fresh = !stream_config->generation_begun &&
			 (row->generation < stream_config->generation ||
			  (stream_config->generation > 1 &&
			   strcmp(row->claim, stream_config->ownership.claim) != 0));
	if (!*fresh)
		return continue_from(row, slot_lsn);
	schedule.time = Max(schedule.time, GetCurrentTimestamp());
	return (Watermark){
		.checkpoint.lsn = slot_lsn, .data_lsn = slot_lsn, .checkpoint.schedule = schedule};
}

/* A server that could not go on leaves the target as it is, to an owner that may come back. */
static void
take_stream(XLogRecPtr slot_lsn)
{
	while (!owner_has_taken())
	{
		Turn turn = owner_await_turn();
		WatermarkRow row = turn == TURN_SUCCESSION ? read_row() : no_row;
		bool fresh;

		if (turn != TURN_OWN)
			(void) judge_row(&row, slot_lsn, &fresh);
		(void) owner_take();
	}
}

Watermark
watermark_claim(XLogRecPtr slot_lsn, bool *fresh)
{
	Watermark watermark;
	WatermarkRow row;

	timeline = server_timeline();
	take_stream(slot_lsn);
	target_query(psprintf("INSERT INTO " STREAM_TABLE " (stream_id, format_version, name, epoch)"
						  " VALUES ('%s', %d, %s, " INT64_FORMAT ")"
						  " ON DUPLICATE KEY UPDATE epoch = " INT64_FORMAT,
						  stream_config->id, FIRST_FORMAT_VERSION,
						  quoted_string(stream_config->name), stream_status.epoch,
						  stream_status.epoch));
	row = read_row();
	last_batch = row.batch;
	watermark = judge_row(&row, slot_lsn, fresh);
	bookkeeping_upgrade();

	/* In a database that was restored from a dump, the same OIDs are other tables. */
	if (*fresh && row.generation != 0 && strcmp(row.claim, stream_config->ownership.claim) != 0 &&
		strcmp(row.claim, stream_config->ownership.former_claim) != 0)
		target_query(
			psprintf("DELETE FROM " TABLE_TABLE " WHERE stream_id = '%s'", stream_config->id));
	return watermark;
}

bool
watermark_follows_upgrade(void)
{
	return follows_upgrade;
}

/* Commits take place in order or not at all, so only the first need name every column. */
void
watermark_write(Writer *writer, const Watermark *watermark)
{
	const struct
	{
		const char *column;
		uint64 value;
	} cells[] = {{"lsn", watermark->checkpoint.lsn},
				 {"ordinal", watermark->checkpoint.ordinal},
				 {"data_lsn", watermark->data_lsn},
				 {"generation", stream_config->generation},
				 {"system_id", timeline.system_id},
				 {"timeline", timeline.id},
				 {"timeline_start", timeline.start},
				 {"stream_time", watermark->checkpoint.schedule.time},
				 {"last_syncpoint", watermark->checkpoint.schedule.passed},
				 {"suppressing", watermark->checkpoint.schedule.suppressing},
				 {"suppressed", watermark->checkpoint.schedule.suppressed},
				 {"capped", watermark->checkpoint.schedule.capped}};
	static uint64 written[lengthof(cells)];
	static bool has_written;
	StringInfo sql = &writer->sql;

	appendStringInfoString(sql, "UPDATE " STREAM_TABLE " SET batch=batch+1");
	if (!has_written)
		appendStringInfo(sql, ",claim='%s'", stream_config->ownership.claim);
	for (size_t i = 0; i < lengthof(cells); i++)
	{
		if (!has_written || cells[i].value != written[i])
			appendStringInfo(sql, ",%s=" UINT64_FORMAT, cells[i].column, cells[i].value);
		written[i] = cells[i].value;
	}
	has_written = true;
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
