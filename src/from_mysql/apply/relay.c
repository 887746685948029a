/*
 * relay.c
 *		Tracks where in the binlog the batches stand, and packs each sealed one for an applier.
 *
 * Keys order the rows that have them.  Changes of tables without a key, and cascades, wait for all
 * earlier batches unless MySQL's logical clock says that they depend on none that is uncommitted.
 * That clock starts anew in each file, so the low-water mark must too, with nothing in flight.
 */
#include "postgres.h"

#include "access/xact.h"
#include "pgstat.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "engine/stream.h"
#include "from_mysql/apply/progress_timer.h"
#include "from_mysql/apply/relay.h"
#include "from_mysql/source/source.h"
#include "from_mysql/tables/withholding.h"

#define NO_CLOCK PG_INT64_MAX
#define SILENCE_MS 1000

/* How long a batch waits for more while there is more to read: enough to fill under load. */
#define BINLOG_LINGER_MS 100

static Position position;
static Schedule committed_schedule;
static bool in_group;
static bool group_has_changes; /* in a batch */

static int64 sequence_number; /* of the last group that has ended */
static int64 low_water_mark; /* that of the last which has committed here */
static int64 group_depends_on;

static int64 depends_on; /* of the open batch */
static List *ended_xids; /* since the last batch that commits; in TopMemoryContext */

/* Set while a batch is sealed for a chunk. */
static struct
{
	const SourceTable *table;
	const StringInfoData *ops;
	bool is_full;
} chunk;

static void
note_commit(XLogRecPtr lsn, const Schedule *schedule, int64 sequence)
{
	stream_status.applied_lsn = lsn;
	stream_status.commits++;
	committed_schedule = *schedule;
	low_water_mark = sequence;
}

static void
finish_batch(Batch *batch)
{
	const Parcel *parcel = batch->payload;
	ListCell *cell;

	foreach(cell, batch->parts)
	{
		const BatchPart *part = lfirst(cell);
		SourceTable *table = (SourceTable *) part->sink;

		for (int kind = 0; kind < ROW_CHANGE_KINDS; kind++)
			table->report.counts[kind] += part->counts[kind];
		table->is_unreported = true;
	}
	if (!batch->continues)
		note_commit(parcel->lsn, &parcel->schedule, parcel->sequence_number);
}

Position *
relay_position(void)
{
	return &position;
}

const Schedule *
relay_committed_schedule(void)
{
	return &committed_schedule;
}

/* Since when the binlog has been known to hold more without the stream moving; else 0. */
static TimestampTz
starved_since(void)
{
	static XLogRecPtr seen;
	static TimestampTz since;

	if (position.lsn >= source_end.lsn)
		since = 0;
	else if (since == 0 || seen != position.lsn)
		since = GetCurrentTimestamp();
	seen = position.lsn;
	return since;
}

static void
publish(void)
{
	TimestampTz starved = starved_since();

	batcher_update_status(position.lsn);
	if (stream_status.oldest_unapplied == 0)
		stream_status.oldest_unapplied = starved;
	stream_status.has_work |= starved != 0;
	stream_set_waiting(
		WAIT_FOR_SOURCE,
		batcher_is_idle() && starved != 0 &&
				TimestampDifferenceExceeds(starved, GetCurrentTimestamp(), SILENCE_MS)
			? "the source: MySQL is still to send more of its binlog"
			: NULL);
	stream_publish();
}

void
relay_pump(void)
{
	if (batcher_unfinished() != NIL)
		publish();
	crew_pump();
	publish();
}

void
relay_sleep(long timeout_ms)
{
	connection_sleep(batcher_unfinished() ? Min(timeout_ms, crew_timeout()) : timeout_ms);
	relay_pump();
}

static void
add_net_row(StringInfo ops, BatchTable *sink, const NetRow *net)
{
	Change change = {.sink = sink};

	if (sink->nkeys > 0)
	{
		change.kind = net->may_exist ? CHANGE_UPDATE : CHANGE_INSERT;
		change.old = net->row == NULL ? net->key : NULL;
		change.new = net->row;
		if (net->row != NULL || net->may_exist)
			ops_add(ops, &change, false);
		return;
	}
	*(net->copies > 0 ? &change.new : &change.old) = net->key;
	for (int i = 0; i < abs(net->copies); i++)
		ops_add(ops, &change, false);
}

static void
pack_part(Parcel *parcel, const BatchPart *part, bool is_independent)
{
	bool waits =
		part->late && (part->sink->nkeys > 0 || part->sink->order_matters || !is_independent);

	for (const NetRow *net = part->merged ? part->rows : NULL; net; net = net->next)
		add_net_row(waits || net->late ? &parcel->late : &parcel->early, part->sink, net);
	for (const Change *change = part->merged ? NULL : part->first; change;
		 change = change->next_in_part)
		ops_add(waits ? &parcel->late : &parcel->early, change, false);
}

/* Changes that keep their order keep it across tables too, as cascades need. */
static void
pack(const Batch *batch, Parcel *parcel)
{
	bool is_independent = depends_on <= low_water_mark;
	bool order_waits = !is_independent;
	bool has_order = false;
	ListCell *cell;

	foreach(cell, batch->parts)
	{
		const BatchPart *part = lfirst(cell);

		has_order |= part->in_order;
		order_waits |= part->in_order && part->sink->order_matters;
		if (!part->in_order)
			pack_part(parcel, part, is_independent);
	}
	for (const Change *change = has_order ? batch->first : NULL; change; change = change->next)
		if (change->sink->part->in_order)
			ops_add(order_waits ? &parcel->late : &parcel->early, change, true);
}

static char *
close_ending(StringInfo ending)
{
	if (ended_xids != NIL)
		json_put_strings(ending, "ended_xids", ended_xids);
	list_free_deep(ended_xids);
	ended_xids = NIL;
	json_close(ending, '}');
	return ending->data;
}

static const char *
records_as_json(List *records)
{
	StringInfoData json;
	ListCell *cell;

	if (records == NIL)
		return "";
	initStringInfo(&json);
	json_open(&json, NULL, '{');
	json_open(&json, "rows", '[');
	foreach(cell, records)
		json_put_raw(&json, NULL, lfirst(cell));
	json_close(&json, ']');
	json_close(&json, '}');
	return json.data;
}

static void
send_batch(Batch *batch)
{
	Parcel *parcel = batch->payload = palloc0(sizeof(Parcel));
	StringInfoData ending;

	initStringInfo(&parcel->early);
	initStringInfo(&parcel->late);
	pack(batch, parcel);
	position_open_ending(&ending, &position, stream_status.epoch);
	if (chunk.table != NULL)
	{
		appendBinaryStringInfo(&parcel->early, chunk.ops->data, chunk.ops->len);
		registry_put_progress(&ending, chunk.table);
		batch->is_full = chunk.is_full;
	}
	parcel->ending = batch->continues ? "" : close_ending(&ending);
	parcel->records = records_as_json(batch->records);
	parcel->lsn = position.lsn;
	parcel->schedule = position.schedule;
	parcel->sequence_number = sequence_number;
	crew_add(batch);

	depends_on = 0;
	chunk.table = NULL;
}

void
relay_start(const Position *start, RepOriginId origin)
{
	position = *start;
	committed_schedule = start->schedule;
	stream_status.applied_lsn = stream_status.current_lsn = stream_status.received_lsn = start->lsn;
	crew_start(origin);
	batcher_start(&(BatcherHooks){.linger_ms = BINLOG_LINGER_MS,
								  .has_room = crew_has_room,
								  .send = send_batch,
								  .finished = finish_batch,
								  .pump = relay_pump,
								  .sleep = relay_sleep});
}

void
relay_add_mark(const Change *change)
{
	depends_on = Max(depends_on, group_depends_on);
	group_has_changes = true;
	batcher_add(change);
}

void
relay_add(const Change *change)
{
	batcher_make_room();
	relay_add_mark(change);
}

/* Those of a chunk stay with it. */
void
relay_add_record(const char *record)
{
	if (in_group)
		batcher_make_room();
	batcher_add_record(record);
}

void
relay_end_prepared(const char *xid)
{
	MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);

	ended_xids = lappend(ended_xids, pstrdup(xid));
	MemoryContextSwitchTo(caller);
	batcher_request_commit();
}

void
relay_add_chunk(const SourceTable *table, const StringInfoData *ops, bool is_full)
{
	chunk.table = table;
	chunk.ops = ops;
	chunk.is_full = is_full;
	batcher_flush();
}

void
relay_begin(const BinlogGroup *group, TimestampTz time)
{
	in_group = true;
	batcher_set_commit_time(time);
	group_depends_on = group->sequence_number != 0 ? group->last_committed : NO_CLOCK;
}

void
relay_end(const BinlogGroup *group, XLogRecPtr end)
{
	if (group->gtid.kind == GTID_ANONYMOUS || !gtid_set_add(&position.gtids, &group->gtid))
		position.gtids.ranges.length = 0;
	sequence_number = group->sequence_number;
	in_group = group_has_changes = false;
	batcher_set_commit_time(0);
	relay_advance(end);
}

void
relay_advance(XLogRecPtr lsn)
{
	position.lsn = Max(position.lsn, lsn);
	batcher_boundary();
}

void
relay_rotate(XLogRecPtr lsn)
{
	batcher_drain();
	low_water_mark = sequence_number = 0;
	in_group = false;
	batcher_set_commit_time(0);
	position.file_time = 0;
	relay_advance(lsn);

	/* The old file may be purged at once. */
	batcher_request_commit();
}

void
relay_store(void)
{
	batcher_request_commit();
	batcher_drain();
}

void
relay_open_state(void)
{
	MemoryContext caller = CurrentMemoryContext;

	if (group_has_changes)
		elog(ERROR, "a transaction's changes would commit without its position");
	batcher_drain();
	publish();
	progress_timer_begin("DDL or an index build at the target");
	SetCurrentStatementStartTimestamp();
	StartTransactionCommand();
	MemoryContextSwitchTo(caller);
}

void
relay_commit_state(void)
{
	MemoryContext caller = CurrentMemoryContext;
	StringInfoData ending;

	position_open_ending(&ending, &position, stream_status.epoch);
	registry_put_changes(&ending);
	json_close(&ending, '}');
	binlog_save_withheld();
	position_store(stream_config->name, ending.data);
	CommitTransactionCommand();
	MemoryContextSwitchTo(caller);
	progress_timer_end();
	pgstat_report_stat(false);
	note_commit(position.lsn, &position.schedule, sequence_number);
	status_blame_table(InvalidOid);
	publish();
}
