/*
 * copy.c
 *		Takes a snapshot, lets the stream come up to it, and reads from it for a second.
 *
 * The stream stands still during such a turn, so every row that is read is current.  Between turns
 * a table that is being copied takes all its changes, whatever their key.  So the rows that it has
 * are always current, the copy adds only those that it lacks, and no key is ever compared here.
 * Each chunk commits with its cursor, and no snapshot outlasts a turn.
 *
 * A table without a key to resume at has one turn, however long.  Parents go before their children,
 * because a cascade can only be followed through rows that are here.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "core/backoff.h"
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
#define RETRY_MS 50
#define LONGEST_RETRY_MS 1000
#define TABLES_PER_TURN 50
#define ROWS_PER_TURN 100000 /* expected, past which no further table is begun */
#define CHUNKS_PER_STATEMENT 8
#define MAX_FAILURES 3

typedef enum Ending
{
	ENDED_TABLE,
	ENDED_STATEMENT,
	ENDED_EARLY /* the session is in the middle of a result, or has failed */
} Ending;

static Connection *reader;
static SourceSnapshot *snapshot;
static bool is_activated;
static XLogRecPtr next_turn_lsn;
static TimestampTz next_turn_at;
static TimestampTz turn_began;
static bool turn_is_endless;
static int failures;
static int fruitless_turns; /* in a row */

static bool
needs_copy(const SourceTable *table)
{
	return table->base.stage == TABLE_PENDING || table->base.stage == TABLE_COPYING;
}

bool
binlog_copy_is_idle(void)
{
	return snapshot == NULL && tables_are_copied();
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
			needs_copy(parent) && !list_member_ptr(chosen, parent))
			return true;
	}
	return false;
}

/* First those that have begun, then those whose parents have; in a cycle, any. */
static List *
choose_tables(void)
{
	List *chosen = NIL;
	double rows = 0;
	ListCell *cell;

	for (int pass = 0; pass < 3 && (pass < 2 || chosen == NIL); pass++)
		foreach(cell, tables_all())
		{
			SourceTable *table = lfirst(cell);

			if (table->base.stage != (pass == 0 ? TABLE_COPYING : TABLE_PENDING) ||
				(pass == 1 && awaits_parent(table, chosen)))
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
	return !turn_is_endless &&
		   TimestampDifferenceExceeds(turn_began, GetCurrentTimestamp(), times * TURN_MS);
}

static void
keep_to_rate(Size bytes)
{
	static TimestampTz paid_until;

	paid_until = copy_throttle(paid_until, bytes);
	for (TimestampTz now = GetCurrentTimestamp(); now < paid_until; now = GetCurrentTimestamp())
	{
		stream_status.effort++;
		pipeline_sleep(Min(TimestampDifferenceMilliseconds(now, paid_until), TURN_MS / 4));
	}
}

typedef struct Chunk
{
	SourceTable *table;
	StringInfoData ops;
	int rows;
	Size bytes;
} Chunk;

static bool
chunk_is_full(const Chunk *chunk)
{
	const StreamOptions *options = &stream_config->options;

	return chunk->rows >= options->batch_rows || chunk->bytes >= batch_byte_limit(options) / 2 ||
		   (options->copy_rate_limit > 0 && (int64) chunk->bytes >= options->copy_rate_limit / 4);
}

/* DDL up to read_until may already have shown in the rows, so it is never followed directly. */
static void
send_chunk(Chunk *chunk, const SourceScan *scan, bool is_full)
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
	keep_to_rate(chunk->bytes);
	resetStringInfo(&chunk->ops);
	chunk->rows = 0;
	chunk->bytes = 0;
}

static void
add_row(Chunk *chunk, const SourceScan *scan, const Row *row)
{
	SourceTable *table = chunk->table;
	Change change = {.table = &table->batching,
					 .kind = CHANGE_COPY,
					 .lenient = table->has_changes,
					 .new = row,
					 .lsn = snapshot->place.high,
					 .ordinal = table->base.rows_copied + ++chunk->rows};

	chunk->bytes += scan->row_bytes;
	table_note_values(table, row);
	if (scan->maker.unfit != NULL)
		binlog_add_record(row_admit_unfit(&scan->maker, table, change.lsn, change.ordinal, true));
	if (!snapshot_row_is_gone(snapshot, table, row))
		ops_add(&chunk->ops, &change, false);
}

/* DDL after the snapshot fails the SELECT, and the stream is about to come upon that DDL. */
static void
note_failure(const SourceTable *table)
{
	const Failure *failure = connection_failure(snapshot->connection);

	if (failure->kind == FAILURE_CONFLICT)
		stream_set_waiting(WAIT_FOR_COPIER, "lock at the source, on a table that is to be copied");
	else if (failure->kind == FAILURE_CONNECTION || ++failures > MAX_FAILURES)
	{
		status_blame_table(table->batching.id);
		connection_raise(snapshot->connection, failure,
						 psprintf("copy table %s", table->definition->name));
	}
}

/* Counts its own rows, because chunks that fill by bytes do not add up to its limit. */
static Ending
copy_statement(SourceTable *table)
{
	bool can_pause = scan_can_resume(table->definition);
	int64 limit = can_pause ? (int64) stream_config->options.batch_rows * CHUNKS_PER_STATEMENT : 0;
	Chunk chunk = {.table = table};
	int64 count = 0;
	SourceScan scan;
	const Row *row;

	initStringInfo(&chunk.ops);
	scan_begin(&scan, snapshot->connection, table->definition, table->cursor, limit);
	while ((row = scan_next(&scan)) != NULL)
	{
		add_row(&chunk, &scan, row);
		if (++count != limit && !chunk_is_full(&chunk))
			continue;
		send_chunk(&chunk, &scan, true);
		if (can_pause && count != limit && turn_is_over(2))
			return ENDED_EARLY;
	}
	if (scan.has_failed)
	{
		note_failure(table);
		return ENDED_EARLY;
	}
	failures = 0;
	stream_set_waiting(WAIT_FOR_COPIER, NULL);
	if (chunk.rows > 0)
		send_chunk(&chunk, &scan, false);
	return count == limit && limit > 0 ? ENDED_STATEMENT : ENDED_TABLE;
}

static Ending
copy_table(SourceTable *table)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "cdc_bridge copy", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	Ending ending;

	copy_resume(&table->base);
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
			snapshot->connection,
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
	if (disconnect || (snapshot != NULL && snapshot->holds_lock))
	{
		connection_close(reader);
		reader = NULL;
	}
	else
		connection_query(reader, "COMMIT");
	if (snapshot != NULL)
		snapshot_close(snapshot);
	snapshot = NULL;
}

/* The stall check bounds these retries. */
static void
postpone_turn(void)
{
	next_turn_at = TimestampTzPlusMilliseconds(
		GetCurrentTimestamp(), backoff_delay(++fruitless_turns, RETRY_MS, LONGEST_RETRY_MS, 1));
}

static void
take_turn(void)
{
	Ending ending = ENDED_TABLE;
	List *finished = NIL;
	SourceTable *last = NULL;
	bool has_failed;
	ListCell *cell;

	batcher_drain();
	turn_began = GetCurrentTimestamp();
	turn_is_endless = false;
	foreach(cell, snapshot->members)
		turn_is_endless |=
			((Member *) lfirst(cell))->table && ((Member *) lfirst(cell))->table->copy_at_once;
	foreach(cell, snapshot_is_sound(snapshot) ? snapshot->members : NIL)
	{
		const Member *member = lfirst(cell);

		if (member->table == NULL || member->table->base.stage != TABLE_COPYING ||
			!(member->table->definition->transactional || snapshot->holds_lock))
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
	has_failed = connection_failure(reader) != NULL;
	end_snapshot(ending == ENDED_EARLY || list_length(finished) == list_length(tables_busy()));

	/* Batches know nothing of a chunk's keys, so a change could overtake its row. */
	batcher_drain();
	if (last == NULL || has_failed)
		postpone_turn();
	else
		fruitless_turns = 0;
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
	next_turn_lsn = source_ask_end();
}

static void
open_snapshot(void)
{
	TimestampTz now = GetCurrentTimestamp();

	if (next_turn_lsn == InvalidXLogRecPtr)
		next_turn_lsn = source_ask_end();
	if (pipeline_position()->lsn < next_turn_lsn || now < next_turn_at || !visible_xa_commits())
		return;
	if (reader == NULL)
		reader = snapshot_connect();
	snapshot = snapshot_open(reader, choose_tables(), pipeline_position()->lsn);
	is_activated = false;
	stream_set_waiting(WAIT_FOR_INDEXES,
					   snapshot ? NULL
								: "the source: a commit is in the binlog, but not visible yet");
	if (snapshot != NULL)
	{
		snapshot_watch(snapshot);
		return;
	}
	end_snapshot(true);
	postpone_turn();
}

XLogRecPtr
binlog_copy_step(void)
{
	ListCell *cell;

	if (snapshot == NULL && tables_are_copied())
		next_turn_lsn = InvalidXLogRecPtr;
	else if (snapshot == NULL)
		open_snapshot();
	if (snapshot == NULL)
		return next_turn_lsn > pipeline_position()->lsn ? next_turn_lsn : PG_UINT64_MAX;
	if (pipeline_position()->lsn < snapshot->place.low)
		return snapshot->place.low;
	foreach(cell, is_activated ? NIL : snapshot->members)
		if (((Member *) lfirst(cell))->table != NULL &&
			((Member *) lfirst(cell))->table->base.stage == TABLE_PENDING)
			activate(lfirst(cell));
	is_activated = true;
	if (pipeline_position()->lsn < snapshot->place.high)
		return snapshot->place.high;
	take_turn();
	return next_turn_lsn;
}
