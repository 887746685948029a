/*
 * relay.c
 *		Decides what of a batch may run beside earlier ones, and writes its ending.
 *
 * Keys order the rows that have them.  Changes of tables without a key, and cascades, wait for all
 * earlier batches unless MySQL's logical clock says that they depend on none that is uncommitted.
 * That clock starts anew in each file, so the low-water mark must too, with nothing in flight.
 */
#include "postgres.h"

#include <limits.h>

#include "access/xact.h"
#include "pgstat.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "core/stream.h"
#include "from_mysql/apply/relay.h"
#include "from_mysql/apply/vigil.h"
#include "from_mysql/source/source.h"

#define NO_CLOCK PG_INT64_MAX
#define SILENCE_MS 1000

/* How long a batch waits for more while there is more to read: enough to fill under load. */
#define BINLOG_LINGER_MS 100

static Position position;
static Schedule committed_schedule;
static TimestampTz commit_time; /* of the group being read, or 0 */

static int64 sequence_number; /* of the last group that has ended */
static int64 low_water_mark; /* that of the last which has committed here */
static int64 group_depends_on;

/* The open batch. */
static Parcel *filling;
static TimestampTz open_since; /* when it first had a reason to commit, or 0 */
static int64 depends_on;
static StringInfoData records;
static List *ended_xids;

static void
open_batch(int64 number, bool is_first_piece)
{
	Batch *batch = batch_create(number);

	filling = MemoryContextAllocZero(batch->context, sizeof(Parcel));
	filling->batch = batch;
	filling->is_first_piece = is_first_piece;
	open_since = is_first_piece ? 0 : GetCurrentTimestamp();
	depends_on = 0;
	resetStringInfo(&records);
	ended_xids = NIL;
}

static void
note_commit(XLogRecPtr lsn, const Schedule *schedule, int64 sequence)
{
	stream_status.applied_lsn = lsn;
	stream_status.commits++;
	committed_schedule = *schedule;
	low_water_mark = sequence;
}

static void
finish_parcel(Parcel *parcel)
{
	ListCell *cell;

	foreach(cell, parcel->batch->parts)
	{
		const BatchPart *part = lfirst(cell);
		SourceTable *table = (SourceTable *) part->sink;

		for (int kind = 0; kind < ROW_CHANGE_KINDS; kind++)
			table->report.counts[kind] += part->counts[kind];
		table->is_unreported = true;
	}
	if (parcel->continues)
		stream_status.effort++;
	else
		note_commit(parcel->lsn, &parcel->schedule, parcel->sequence_number);
	MemoryContextDelete(parcel->batch->context);
}

void
relay_start(const Position *start, RepOriginId origin)
{
	MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);

	position = *start;
	committed_schedule = start->schedule;
	stream_status.applied_lsn = stream_status.current_lsn = stream_status.received_lsn = start->lsn;
	initStringInfo(&records);
	crew_start(origin, finish_parcel);
	open_batch(1, true);
	MemoryContextSwitchTo(caller);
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

bool
relay_is_idle(void)
{
	return open_since == 0 && crew_parcels() == NIL;
}

TimestampTz
relay_oldest_commit(void)
{
	ListCell *cell;

	foreach(cell, crew_parcels())
		if (((Parcel *) lfirst(cell))->oldest_commit != 0)
			return ((Parcel *) lfirst(cell))->oldest_commit;
	return filling->oldest_commit != 0 ? filling->oldest_commit : commit_time;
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
	const Parcel *oldest = crew_parcels() ? linitial(crew_parcels()) : filling;
	TimestampTz starved = starved_since();
	bool is_idle = relay_is_idle();

	stream_status.current_lsn =
		is_idle ? position.lsn : Max(stream_status.current_lsn, stream_status.applied_lsn);
	stream_status.oldest_unapplied = relay_oldest_commit() ? relay_oldest_commit() : starved;
	stream_status.has_work =
		!is_idle || commit_time != 0 || starved != 0 || stream_status.phase != PHASE_STREAMING;
	stream_set_waiting(
		WAIT_FOR_SOURCE,
		is_idle && starved != 0 &&
				TimestampDifferenceExceeds(starved, GetCurrentTimestamp(), SILENCE_MS)
			? "the source: MySQL is still to send more of its binlog"
			: NULL);
	batch_list_tables(oldest->batch, &stream_status);
	stream_publish();
}

void
relay_pump(void)
{
	if (crew_parcels() != NIL)
		publish();
	crew_pump();
	publish();
}

void
relay_sleep(long timeout_ms)
{
	connection_sleep(crew_parcels() ? Min(timeout_ms, crew_timeout()) : timeout_ms);
	relay_pump();
}

static void
add_net_row(StringInfo ops, Sink *sink, const NetRow *net)
{
	Change change = {.sink = sink, .lenient = net->may_exist};

	if (sink->nkeys > 0)
	{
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
pack(Parcel *parcel)
{
	Batch *batch = parcel->batch;
	bool is_independent = depends_on <= low_water_mark;
	bool order_waits = !is_independent;
	bool has_order = false;
	List *earlier = NIL;
	ListCell *cell;

	foreach(cell, crew_parcels())
		earlier = lappend(earlier, ((Parcel *) lfirst(cell))->batch);
	batch_merge(batch, earlier);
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
	json_close(ending, '}');
	return ending->data;
}

/* A chunk's table and rows are NULL for a batch of changes. */
static void
seal(bool continues, bool is_full, const SourceTable *copied, const StringInfoData *chunk)
{
	Parcel *parcel = filling;
	MemoryContext caller;
	StringInfoData ending;

	while (!crew_has_room())
		relay_sleep(INT_MAX);

	/* Buffers grow by doubling, which the batch's own kind of context is not made for. */
	caller = MemoryContextSwitchTo(
		AllocSetContextCreate(parcel->batch->context, "cdc_bridge parcel", ALLOCSET_DEFAULT_SIZES));
	initStringInfo(&parcel->early);
	initStringInfo(&parcel->late);
	pack(parcel);
	position_open_ending(&ending, &position, stream_status.epoch);
	if (copied != NULL)
	{
		appendBinaryStringInfo(&parcel->early, chunk->data, chunk->len);
		registry_put_progress(&ending, copied);
	}
	parcel->ending = continues ? "" : close_ending(&ending);
	parcel->records = records.len > 0 ? psprintf("{\"rows\": [%s]}", records.data) : "";
	MemoryContextSwitchTo(caller);

	parcel->continues = continues;
	parcel->is_full = is_full;
	parcel->lsn = position.lsn;
	parcel->schedule = position.schedule;
	parcel->sequence_number = sequence_number;
	open_batch(parcel->batch->number + 1, !continues);
	crew_add(parcel);
	relay_pump();
}

static bool
open_exceeds(int times)
{
	return batch_exceeds(filling->batch, &stream_config->options, records.len, times);
}

void
relay_request_commit(void)
{
	if (open_since == 0)
		open_since = GetCurrentTimestamp();
}

static void
note_addition(void)
{
	relay_request_commit();
	depends_on = Max(depends_on, group_depends_on);
	if (filling->oldest_commit == 0)
		filling->oldest_commit = commit_time;
}

void
relay_add_mark(const Change *change)
{
	note_addition();
	batch_add(filling->batch, change);
}

void
relay_add(const Change *change)
{
	if (open_exceeds(2))
		seal(true, true, NULL, NULL);
	relay_add_mark(change);
}

void
relay_add_record(const char *record)
{
	if (commit_time != 0 && open_exceeds(2))
		seal(true, true, NULL, NULL);
	note_addition();
	appendStringInfo(&records, "%s%s", records.len > 0 ? "," : "", record);
}

void
relay_end_prepared(const char *xid)
{
	MemoryContext caller = MemoryContextSwitchTo(filling->batch->context);

	ended_xids = lappend(ended_xids, pstrdup(xid));
	MemoryContextSwitchTo(caller);
	relay_request_commit();
}

void
relay_add_chunk(const SourceTable *table, const StringInfoData *ops, bool is_full)
{
	seal(false, is_full, table, ops);
}

void
relay_begin(const BinlogGroup *group, TimestampTz time)
{
	commit_time = time;
	group_depends_on = group->sequence_number != 0 ? group->last_committed : NO_CLOCK;
}

void
relay_end(const BinlogGroup *group, XLogRecPtr end)
{
	if (group->gtid.kind == GTID_ANONYMOUS || !gtid_set_add(&position.gtids, &group->gtid))
		position.gtids.ranges.length = 0;
	sequence_number = group->sequence_number;
	commit_time = 0;
	relay_advance(end);
}

void
relay_advance(XLogRecPtr lsn)
{
	position.lsn = Max(position.lsn, lsn);
	if (open_exceeds(1) || !filling->is_first_piece)
		seal(false, true, NULL, NULL);
}

void
relay_rotate(XLogRecPtr lsn)
{
	relay_drain();
	low_water_mark = sequence_number = 0;
	commit_time = 0;
	position.file_time = 0;
	relay_advance(lsn);

	/* The old file may be purged at once. */
	relay_request_commit();
}

void
relay_flush_if_idle(bool caught_up)
{
	if (open_since != 0 && crew_parcels() == NIL &&
		(caught_up ||
		 TimestampDifferenceExceeds(open_since, GetCurrentTimestamp(), BINLOG_LINGER_MS)))
		seal(false, false, NULL, NULL);
}

void
relay_drain(void)
{
	if (open_since != 0)
		seal(false, false, NULL, NULL);
	while (crew_parcels() != NIL)
		relay_sleep(INT_MAX);
}

void
relay_store(void)
{
	relay_request_commit();
	relay_drain();
}

void
relay_open_state(void)
{
	MemoryContext caller = CurrentMemoryContext;

	relay_drain();
	publish();
	vigil_begin("DDL or an index build at the target");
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
	position_store(stream_config->name, ending.data);
	CommitTransactionCommand();
	MemoryContextSwitchTo(caller);
	vigil_end();
	pgstat_report_stat(false);
	note_commit(position.lsn, &position.schedule, sequence_number);
	status_blame_table(InvalidOid);
	publish();
}
