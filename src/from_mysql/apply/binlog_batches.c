/*
 * binlog_batches.c
 *		Takes the binlog's groups into the pipeline, and packs each sealed batch for an applier.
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
#include "engine/withheld.h"
#include "from_mysql/apply/binlog_batches.h"
#include "from_mysql/apply/progress_timer.h"
#include "engine/direction.h"

#define NO_CLOCK PG_INT64_MAX

typedef struct BinlogBatches
{
	Position position;
	bool in_group;
	bool group_has_changes; /* in a batch */

	/* MySQL's logical clock. */
	int64 sequence_number; /* of the last group that has ended */
	int64 low_water_mark; /* that of the last which has committed here */
	int64 group_depends_on;
	int64 depends_on; /* of the open batch */

	List *ended_xids; /* since the last batch that commits; in TopMemoryContext */

	/* Set while a batch is sealed for a chunk. */
	struct
	{
		const SourceTable *table;
		const StringInfoData *ops;
		bool is_full;
	} chunk;
} BinlogBatches;

static BinlogBatches state;

void
binlog_batch_finished(const Batch *batch)
{
	if (!batch->continues)
		state.low_water_mark = ((const Parcel *) batch->payload)->sequence_number;
}

Position *
binlog_state(void)
{
	return &state.position;
}

static void
add_net_row(StringInfo ops, BatchTable *batching, const NetRow *net)
{
	Change change = {.table = batching};

	if (batching->nkeys > 0)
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
		part->late && (part->table->nkeys > 0 || part->table->order_matters || !is_independent);

	for (const NetRow *net = part->merged ? part->rows : NULL; net; net = net->next)
		add_net_row(waits || net->late ? &parcel->late : &parcel->early, part->table, net);
	for (const Change *change = part->merged ? NULL : part->first; change;
		 change = change->next_in_part)
		ops_add(waits ? &parcel->late : &parcel->early, change, false);
}

/* Changes that keep their order keep it across tables too, as cascades need. */
static void
pack(const Batch *batch, Parcel *parcel)
{
	bool is_independent = state.depends_on <= state.low_water_mark;
	bool order_waits = !is_independent;
	bool has_order = false;
	ListCell *cell;

	foreach(cell, batch->parts)
	{
		const BatchPart *part = lfirst(cell);

		has_order |= part->in_order;
		order_waits |= part->in_order && part->table->order_matters;
		if (!part->in_order)
			pack_part(parcel, part, is_independent);
	}
	for (const Change *change = has_order ? batch->first : NULL; change; change = change->next)
		if (change->table->part->in_order)
			ops_add(order_waits ? &parcel->late : &parcel->early, change, true);
}

static char *
close_ending(StringInfo ending)
{
	if (state.ended_xids != NIL)
		json_put_strings(ending, "ended_xids", state.ended_xids);
	list_free_deep(state.ended_xids);
	state.ended_xids = NIL;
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

bool
binlog_batch_prepare(Batch *batch)
{
	Parcel *parcel = batch->payload = palloc0(sizeof(Parcel));
	StringInfoData ending;

	initStringInfo(&parcel->early);
	initStringInfo(&parcel->late);
	pack(batch, parcel);
	checkpoint_open_ending(&ending, stream_config->direction->source, &batch->checkpoint,
						   stream_status.epoch);
	if (state.chunk.table != NULL)
	{
		appendBinaryStringInfo(&parcel->early, state.chunk.ops->data, state.chunk.ops->len);
		registry_put_progress(&ending, state.chunk.table);
		batch->is_full = state.chunk.is_full;
	}
	parcel->ending = batch->continues ? "" : close_ending(&ending);
	parcel->records = records_as_json(batch->records);
	parcel->sequence_number = state.sequence_number;
	applier_pool_note(batch);

	state.depends_on = 0;
	state.chunk.table = NULL;
	return parcel->early.len > 0;
}

void
binlog_add_mark(const Change *change)
{
	state.depends_on = Max(state.depends_on, state.group_depends_on);
	state.group_has_changes = true;
	batcher_add(change);
}

void
binlog_add(const Change *change)
{
	batcher_make_room();
	binlog_add_mark(change);
}

/* The records of a chunk must commit with the chunk's rows, so no batch is sealed for them. */
void
binlog_add_record(const char *record)
{
	if (state.in_group)
		batcher_make_room();
	batcher_add_record(record);
}

void
binlog_end_prepared(const char *xid)
{
	MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);

	state.ended_xids = lappend(state.ended_xids, pstrdup(xid));
	MemoryContextSwitchTo(caller);
	batcher_request_commit();
}

void
binlog_add_chunk(const SourceTable *table, const StringInfoData *ops, bool is_full)
{
	state.chunk.table = table;
	state.chunk.ops = ops;
	state.chunk.is_full = is_full;
	batcher_flush();
}

void
binlog_begin_group(const BinlogGroup *group, TimestampTz time)
{
	state.in_group = true;
	pipeline_begin(time);
	state.group_depends_on = group->sequence_number != 0 ? group->last_committed : NO_CLOCK;
}

void
binlog_end_group(const BinlogGroup *group, XLogRecPtr end)
{
	if (group->gtid.kind == GTID_ANONYMOUS || !gtid_set_add(&state.position.gtids, &group->gtid))
		state.position.gtids.ranges.length = 0;
	state.sequence_number = group->sequence_number;
	state.in_group = state.group_has_changes = false;
	pipeline_end(end);
}

void
binlog_rotate(XLogRecPtr lsn)
{
	batcher_drain();
	state.low_water_mark = state.sequence_number = 0;
	state.in_group = false;
	state.position.file_time = 0;
	pipeline_end(lsn);

	/* The old file may be purged at once. */
	batcher_request_commit();
}

void
state_transaction_begin(void)
{
	MemoryContext caller = CurrentMemoryContext;

	if (state.group_has_changes)
		elog(ERROR, "a transaction's changes would commit without its position");
	batcher_drain();
	pipeline_publish();
	progress_timer_begin("DDL or an index build at the target");
	SetCurrentStatementStartTimestamp();
	StartTransactionCommand();
	MemoryContextSwitchTo(caller);
}

void
state_transaction_commit(void)
{
	MemoryContext caller = CurrentMemoryContext;
	StringInfoData ending;

	checkpoint_open_ending(&ending, stream_config->direction->source, pipeline_position(),
						   stream_status.epoch);
	registry_put_changes(&ending);
	json_close(&ending, '}');
	withheld_save(stream_config);
	checkpoint_store(stream_config->name, ending.data);
	CommitTransactionCommand();
	MemoryContextSwitchTo(caller);
	progress_timer_end();
	pgstat_report_stat(false);
	state.low_water_mark = state.sequence_number;
	status_blame_table(InvalidOid);
	pipeline_note_commit();
}
