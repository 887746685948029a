/*
 * copy.c
 *		Takes a snapshot, lets the stream come up to it, and reads from it for a second.
 *
 * The stream stands still during such a turn, so every row that is read is current.  Between turns
 * a table that is being copied takes all its changes, whatever their key.  So the rows that it has
 * are always current, the copy adds only those that it lacks, and no key is ever compared here.
 * Each chunk commits with its cursor, and no snapshot outlasts a turn.  The states are these:
 *
 * waiting    There is no snapshot.  The stream reads what was logged during the last turn.
 * opened     A snapshot is taken, which lies between low and high in the binlog (see snapshot.c).
 *            The stream reads up to low.
 * activated  The pending tables have their targets, and take changes.  The stream reads up to high.
 * in a turn  The worker reads rows under the snapshot, and then ends it.
 *
 * For example, one turn copies rows 1 to 100, and meanwhile the application updates rows 50 and
 * 150.  After the turn the stream applies both updates, and the second one inserts row 150.  The
 * next turn reads on from row 101 under a new snapshot, and leaves row 150 alone, as it is there.
 *
 * A table without a key to resume at has one turn, however long.  Parents go before their children,
 * because a cascade can only be followed through rows that are here.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "engine/copy.h"
#include "engine/stream.h"
#include "from_mysql/apply/binlog_batches.h"
#include "from_mysql/copy/copy.h"
#include "from_mysql/copy/scan.h"
#include "from_mysql/copy/snapshot.h"
#include "from_mysql/source/source.h"
#include "from_mysql/source/visible.h"
#include "from_mysql/tables/lifecycle.h"
#include "from_mysql/tables/withholding.h"
#include "mysql/quote.h"

#define TURN_MS 1000
#define ROW_GROWTH 2 /* from MySQL's cells to their share of a batch */
#define TABLES_PER_TURN 50
#define ROWS_PER_TURN 100000 /* expected, past which no further table is begun */
#define CHUNKS_PER_STATEMENT 8
#define MAX_FAILURES 3

typedef enum ReadEnding
{
	ENDED_TABLE,
	ENDED_STATEMENT,
	ENDED_EARLY /* the session is in the middle of a result, or has failed */
} ReadEnding;

typedef struct BinlogCopy
{
	CopySchedule schedule;
	Connection *reader; /* or NULL */
	SourceSnapshot *snapshot; /* NULL while waiting */
	bool is_activated;
	XLogRecPtr next_turn_lsn; /* the binlog's end after the last turn */
	TimestampTz turn_began;
	bool turn_is_endless;
	int failures; /* statements in a row */
} BinlogCopy;

static BinlogCopy copy;

bool
binlog_copy_is_idle(void)
{
	return copy.snapshot == NULL && tables_are_copied();
}

static bool
awaits_parent(const SourceTable *table, List *chosen)
{
	ListCell *cell;

	foreach(cell, table->definition->references)
	{
		const Reference *reference = lfirst(cell);
		const SourceTable *parent = registry_parent(reference);

		if (reference_has_action(reference) && parent != NULL && parent != table &&
			table_awaits_rows(&parent->base) && !list_member_ptr(chosen, parent))
			return true;
	}
	return false;
}

/* A pending table waits until its parents have begun, unless all tables are in a cycle. */
static List *
choose_tables(void)
{
	List *queue = copy_queue(&copy.schedule);
	List *chosen = NIL;
	double rows = 0;
	ListCell *cell;

	for (int pass = 0; pass < 2 && chosen == NIL; pass++)
		foreach(cell, queue)
		{
			SourceTable *table = lfirst(cell);

			if (pass == 0 && table->base.stage == TABLE_PENDING && awaits_parent(table, chosen))
				continue;
			if (snapshot_needs_lock(table) && chosen == NIL)
				return list_make1(table);
			if (snapshot_needs_lock(table) || rows > ROWS_PER_TURN ||
				list_length(chosen) == TABLES_PER_TURN)
				continue;
			chosen = lappend(chosen, table);
			rows += table->copy_at_once ? 0 : table->base.rows_expected;
		}
	return chosen;
}

/* One that MySQL no longer has, with no DDL to say so, went while nothing was logged. */
static void
activate(Member *member)
{
	SourceTable *table = member->table;

	state_transaction_begin();
	if (member->introspected != NULL)
		binlog_judge_table(member->introspected->definition, table);
	if (member->introspected == NULL)
		table_drop_vanished(table);
	else if (member->introspected->definition->transactional != table->definition->transactional ||
			 !introspection_includes(source_scope, member->introspected))
		table_renew(member->introspected->definition->name, member->introspected, NULL);
	else
		table_activate(table, member->introspected, true);
	state_transaction_commit();
}

static bool
turn_is_over(int times)
{
	return !copy.turn_is_endless &&
		   TimestampDifferenceExceeds(copy.turn_began, GetCurrentTimestamp(), times * TURN_MS);
}

static void
keep_to_rate(void)
{
	long remaining;

	while ((remaining = TimestampDifferenceMilliseconds(GetCurrentTimestamp(),
														copy.schedule.not_before)) > 0)
	{
		stream_status.effort++;
		pipeline_sleep(Min(remaining, TURN_MS / 4));
	}
}

typedef struct OpenChunk
{
	SourceTable *table;
	StringInfoData ops;
	int rows;
	Size bytes;
} OpenChunk;

/* DDL up to read_until may already have shown in the rows, so it is never followed directly. */
static void
send_chunk(OpenChunk *chunk, const SourceScan *scan, bool is_full)
{
	SourceTable *table = chunk->table;

	table->base.rows_copied = table->rows_before_cursor + chunk->rows;
	if (is_full || !scan_can_resume(table->definition))
		table->rows_before_cursor = table->base.rows_copied;
	if (is_full && scan_can_resume(table->definition))
		registry_set_text(&table->cursor, scan_cursor(scan));
	table_touch(&table->base);
	binlog_add_chunk(table, &chunk->ops, is_full);
	tables_report(false);
	copy_note_chunk(&copy.schedule, &table->base, chunk->bytes);
	keep_to_rate();
	resetStringInfo(&chunk->ops);
	chunk->rows = 0;
	chunk->bytes = 0;
}

static void
add_row(OpenChunk *chunk, const SourceScan *scan, const Row *row)
{
	SourceTable *table = chunk->table;
	Change change = {.table = &table->batching,
					 .kind = CHANGE_COPY,
					 .lenient = table->has_changes,
					 .new = row,
					 .lsn = copy.snapshot->place.high,
					 .ordinal = table->base.rows_copied + ++chunk->rows};

	chunk->bytes += scan->rows.row_bytes;
	table_note_values(table, row);
	if (scan->maker.unfit != NULL)
		binlog_add_record(row_admit_unfit(&scan->maker, table, change.lsn, change.ordinal, true));
	if (!snapshot_row_is_gone(copy.snapshot, table, row))
		ops_add(&chunk->ops, &change, false);
}

/* DDL after the snapshot fails the SELECT, and the stream is about to come upon that DDL. */
static void
note_failure(const SourceTable *table)
{
	const Failure *failure = connection_failure(copy.snapshot->connection);

	if (failure->kind == FAILURE_CONFLICT)
		copy_defer(&copy.schedule, &table->base, table->definition->name);
	else if (failure->kind == FAILURE_CONNECTION || ++copy.failures > MAX_FAILURES)
	{
		status_blame_table(table->batching.id);
		connection_raise(copy.snapshot->connection, failure,
						 psprintf("copy table %s", table->definition->name));
	}
}

/* Counts its own rows, because chunks that fill by bytes do not add up to its limit. */
static ReadEnding
copy_statement(SourceTable *table)
{
	bool can_pause = scan_can_resume(table->definition);
	int max_rows = stream_config->options.batch_rows;
	Size max_bytes = copy_chunk_bytes(ROW_GROWTH);
	int64 limit = can_pause ? (int64) max_rows * CHUNKS_PER_STATEMENT : 0;
	OpenChunk chunk = {.table = table};
	int64 count = 0;
	SourceScan scan;
	const Row *row;

	initStringInfo(&chunk.ops);
	scan_begin(&scan, copy.snapshot->connection, table->definition, table->cursor, limit);
	while ((row = scan_next(&scan)) != NULL)
	{
		add_row(&chunk, &scan, row);
		if (++count != limit && chunk.rows < max_rows && chunk.bytes < max_bytes)
			continue;
		send_chunk(&chunk, &scan, true);
		if (can_pause && count != limit && turn_is_over(2))
			return ENDED_EARLY;
	}
	if (scan.rows.has_failed)
	{
		note_failure(table);
		return ENDED_EARLY;
	}
	copy.failures = 0;
	copy_note_chunk(&copy.schedule, &table->base, 0);
	if (chunk.rows > 0)
		send_chunk(&chunk, &scan, false);
	return count == limit && limit > 0 ? ENDED_STATEMENT : ENDED_TABLE;
}

static ReadEnding
copy_table(SourceTable *table)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "cdc_bridge copy", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	ReadEnding ending;

	copy_resume(&copy.schedule, &table->base);
	do
	{
		ending = copy_statement(table);
		MemoryContextReset(context);
	} while (ending == ENDED_STATEMENT && !turn_is_over(1));
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
	return ending;
}

/* This keeps DDL out until the snapshot ends, so the binlog's end covers all that got in. */
static bool
pin_table(SourceTable *table)
{
	if (connection_try_query(
			copy.snapshot->connection,
			psprintf("SELECT 1 FROM %s LIMIT 1", quoted_name(table->definition->name))) == NULL)
	{
		note_failure(table);
		return false;
	}
	table->read_until = source_ask_end();
	return true;
}

/* The session must go if it is in the middle of a result. */
static void
end_snapshot(bool disconnect)
{
	if (disconnect || (copy.snapshot != NULL && copy.snapshot->holds_lock))
	{
		connection_close(copy.reader);
		copy.reader = NULL;
	}
	else
		connection_query(copy.reader, "COMMIT");
	if (copy.snapshot != NULL)
		snapshot_close(copy.snapshot);
	copy.snapshot = NULL;
}

static void
take_turn(void)
{
	ReadEnding ending = ENDED_TABLE;
	List *finished = NIL;
	SourceTable *last = NULL;
	bool has_failed;
	ListCell *cell;

	Assert(copy.is_activated && pipeline_position()->lsn >= copy.snapshot->place.high);
	batcher_drain();
	copy.turn_began = GetCurrentTimestamp();
	copy.turn_is_endless = false;
	foreach(cell, copy.snapshot->members)
		copy.turn_is_endless |=
			((Member *) lfirst(cell))->table && ((Member *) lfirst(cell))->table->copy_at_once;
	foreach(cell, snapshot_is_sound(copy.snapshot) ? copy.snapshot->members : NIL)
	{
		const Member *member = lfirst(cell);

		if (member->table == NULL || member->table->base.stage != TABLE_COPYING ||
			!(member->table->definition->transactional || copy.snapshot->holds_lock))
			continue;
		member->table->spoiled_snapshots += member->is_spoiled;
		if (member->is_spoiled || !pin_table(member->table))
			continue;
		ending = copy_table(last = member->table);
		if (ending == ENDED_TABLE)
			finished = lappend(finished, last);
		if (ending != ENDED_TABLE || turn_is_over(1))
			break;
	}
	has_failed = connection_failure(copy.reader) != NULL;
	end_snapshot(ending == ENDED_EARLY || list_length(finished) == list_length(tables_busy()));

	/* Batches know nothing of a chunk's keys, so a change could overtake its row. */
	batcher_drain();
	if (last == NULL || has_failed)
		copy_pause(&copy.schedule);
	if (last != NULL && ending == ENDED_EARLY && !scan_can_resume(last->definition))
		finished = lappend(finished, last);
	foreach(cell, finished)
	{
		state_transaction_begin();
		if (lfirst(cell) == last && ending == ENDED_EARLY)
			table_restart(last, "its copy was interrupted, and it has no key to resume at");
		else
			table_finish_copy(lfirst(cell));
		state_transaction_commit();
	}
	copy.next_turn_lsn = source_ask_end();
}

static void
open_snapshot(void)
{
	if (copy.next_turn_lsn == InvalidXLogRecPtr)
		copy.next_turn_lsn = source_ask_end();
	if (pipeline_position()->lsn < copy.next_turn_lsn ||
		GetCurrentTimestamp() < copy.schedule.not_before || !visible_xa_commits())
		return;
	if (copy.reader == NULL)
		copy.reader = snapshot_connect();
	copy.snapshot = snapshot_open(copy.reader, choose_tables(), pipeline_position()->lsn);
	copy.is_activated = false;
	stream_set_waiting(
		WAIT_FOR_INDEXES,
		copy.snapshot ? NULL : "the source: a commit is in the binlog, but not visible yet");
	if (copy.snapshot != NULL)
	{
		snapshot_watch(copy.snapshot);
		return;
	}
	end_snapshot(true);
	copy_pause(&copy.schedule);
}

XLogRecPtr
binlog_copy_step(void)
{
	ListCell *cell;

	if (copy.snapshot == NULL && tables_are_copied())
		copy.next_turn_lsn = InvalidXLogRecPtr;
	else if (copy.snapshot == NULL)
		open_snapshot();
	if (copy.snapshot == NULL)
		return copy.next_turn_lsn > pipeline_position()->lsn ? copy.next_turn_lsn : PG_UINT64_MAX;
	if (pipeline_position()->lsn < copy.snapshot->place.low)
		return copy.snapshot->place.low;
	foreach(cell, copy.is_activated ? NIL : copy.snapshot->members)
		if (((Member *) lfirst(cell))->table != NULL &&
			((Member *) lfirst(cell))->table->base.stage == TABLE_PENDING)
			activate(lfirst(cell));
	copy.is_activated = true;
	if (pipeline_position()->lsn < copy.snapshot->place.high)
		return copy.snapshot->place.high;
	take_turn();
	return copy.next_turn_lsn;
}
