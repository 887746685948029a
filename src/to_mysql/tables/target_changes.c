/*
 * target_changes.c
 *		Finds out whether a target table that someone else has changed still has the source's rows.
 *
 * Definitions cannot answer that.  A restored backup may differ from the record by just an index,
 * and a column that was narrowed and widened again does not differ at all.  So there is one rule:
 * after any DDL that was not ours, the table is in doubt until verify has compared its rows.  The
 * stream goes on writing to it meanwhile, but wait_for_sync waits.
 *
 * Three findings need no comparison: the table is empty in spite of min_rows, a streamed column is
 * gone or narrower, or a change does not fit the rows of a table that is in doubt.
 *
 * A change is noticed when a worker starts, by guard.c before the next write, or by a look at the
 * tables in turn, which takes a hundredth of the worker's time at most.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "core/backoff.h"
#include "engine/comparer.h"
#include "engine/pipeline.h"
#include "to_mysql/schema/ddl.h"
#include "to_mysql/tables/min_rows.h"
#include "to_mysql/tables/table_target.h"
#include "to_mysql/tables/target_changes.h"
#include "to_mysql/tables/target_record.h"
#include "to_mysql/target/sessions.h"
#include "to_mysql/target/watermark.h"

#define LOOK_TABLES 100
#define LOOK_INTERVAL_US (5 * USECS_PER_SEC)
#define LOOK_REST_FACTOR 100
#define LOCK_LOOK_MS 500
#define RETRY_FIRST_MS 500
#define RETRY_CAP_MS 60000

#define ROWS_DIFFER "its rows differ since it was altered or replaced at the target"

typedef struct TargetChanges
{
	TimestampTz next_look;
	int next_table; /* a position in tables_all */

	Comparer *comparer; /* or NULL */
	Oid compared;
	int doubts; /* of that table, when its comparison began */
	TimestampTz next_lock_look;
	int failures; /* of comparisons, in a row */
	TimestampTz next_comparison;
} TargetChanges;

static TargetChanges state;

static Table *
table_bound_as(const BoundTable *target)
{
	Table *table = table_find(target->batching.id);

	return table != NULL && table->bound == target ? table : NULL;
}

static bool
promises_rows(const BoundTable *target)
{
	const Table *table = table_bound_as(target);

	return table != NULL && min_rows_promises_rows(table);
}

static bool
is_same_table(const BoundTable *target, const TargetTable *now)
{
	const Table *table = table_bound_as(target);

	return table == NULL || table->record == NULL || target_record_matches(table->record, now);
}

static void
note_misfit(Connection *connection, const BoundTable *target)
{
	const Table *table = table_bound_as(target);

	if (table == NULL || table->doubts == 0)
		return;
	target_record_refute(connection, table);
	guard_refuse(target->binding->target_name);
}

const GuardHooks target_changes_hooks = {
	.is_same_table = is_same_table, .promises_rows = promises_rows, .note_misfit = note_misfit};

/* Whether a fresh copy could delete rows that never came from the source, or are gone there. */
static bool
may_hold_other_rows(const Table *table, const TargetTable *now)
{
	if (!table_is_ours(table, now) && (table->was_ours || !stream_config->options.copy))
		return true;
	return stream_config->options.keep_dropped_partitions &&
		   shape_leaf(table->shape, table->base.id) == NULL;
}

/*
 * why follows "because".  The record stays until the copy begins, since the need for a copy is not
 * yet committed.  With its record gone, the table is taken as it stands at the next start.
 */
static void
give_up_rows(Table *table, const TargetTable *now, const char *why)
{
	if (!may_hold_other_rows(table, now) || !target_has_rows(now->name))
	{
		table_require_copy(table, why);
		return;
	}
	target_records_flush();
	target_record_forget(table);
	status_blame_table(table->base.id);
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("the rows of table %s at the target may not be the source's, because %s",
				   table->shape->name, why),
			errhint("To replace them with the source's: %s  If you know them to be right: %s",
					stream_call("resync", table->shape->name), stream_call("start_stream", NULL)));
}

static void
judge_definition(Table *table, const TargetTable *now)
{
	const TargetRecord *record = table->record;
	bool is_altered = record != NULL && record->digest != inspect_digest(now);
	const char *column = is_altered ? target_record_find_damage(table, now) : NULL;

	if (column != NULL && target_has_rows(now->name))
		give_up_rows(table, now,
					 psprintf("column \"%s\" was narrowed or dropped at the target", column));
	else if (record != NULL && record->is_refuted)
		give_up_rows(table, now, ROWS_DIFFER);
	else if (record == NULL || !target_record_is_at_home(record) ||
			 !target_record_matches(record, now))
	{
		if (is_altered || (record != NULL && target_record_is_at_home(record)))
			target_record_doubt(table);
		target_record_write(table, now);
	}
}

void
target_changes_start(void)
{
	List *promised = NIL;
	List *emptied;
	bool has_required_copy = false;
	ListCell *cell;

	target_records_load();
	foreach(cell, tables_all())
	{
		const Table *table = lfirst(cell);

		if (table->inspected != NULL && min_rows_promises_rows(table))
			promised = lappend(promised, table->inspected->name);
	}
	emptied = inspect_find_empty(session_get(SESSION_CONTROL), target_database(), promised);
	foreach(cell, tables_all())
	{
		Table *table = lfirst(cell);
		const TargetTable *now = table->inspected;

		if (table->base.stage == TABLE_PENDING || now == NULL)
			continue;

		if (table->min_rows == 0 && table->record == NULL && now->rows > 0 &&
			target_has_rows(now->name))
			min_rows_note_found(table);
		if (list_member_ptr(emptied, now->name))
			table_require_copy(table, "its target table has lost its rows");
		else
			judge_definition(table, now);
		has_required_copy |= table->base.stage == TABLE_PENDING;
	}
	target_records_flush();

	/* Or a misfit in the first batch would have the next worker announce the same copies again. */
	if (has_required_copy && !target_changes_are_judged() && !watermark_follows_upgrade())
		batcher_drain();
	state.next_look = GetCurrentTimestamp() + LOOK_INTERVAL_US;
}

/* Batches commit while this waits for the target, so only earlier promises of rows count. */
static void
look_at_tables(List *tables)
{
	Connection *control = session_get(SESSION_CONTROL);
	List *names = NIL;
	List *promised = NIL;
	List *emptied;
	ListCell *cell;

	foreach(cell, tables)
	{
		const Table *table = lfirst(cell);

		names = lappend(names, table->target);
		if (min_rows_promises_rows(table))
			promised = lappend(promised, table->target);
	}
	if ((emptied = inspect_find_empty(control, target_database(), promised)) != NIL)
		guard_refuse(linitial(emptied));
	foreach(cell, inspect_named_tables(control, target_database(), names))
	{
		Table *table = list_nth(tables, foreach_current_index(cell));
		const TargetTable *now = lfirst(cell);

		/* A table that is missing may be about to come back.  The next write to it will tell. */
		if (now != NULL && !target_record_matches(table->record, now))
			guard_refuse(table->target);
	}
}

static void
look_at_next_tables(void)
{
	TimestampTz start = GetCurrentTimestamp();
	List *all = tables_all();
	List *tables = NIL;

	if (start < state.next_look)
		return;
	if (state.next_table >= list_length(all))
		state.next_table = 0;
	while (state.next_table < list_length(all) && list_length(tables) < LOOK_TABLES)
	{
		Table *table = list_nth(all, state.next_table++);

		if (!table->base.is_busy && table->record != NULL)
			tables = lappend(tables, table);
	}
	if (tables != NIL)
		look_at_tables(tables);
	state.next_look =
		start + Max(LOOK_INTERVAL_US, (GetCurrentTimestamp() - start) * LOOK_REST_FACTOR);
}

/* Whether the user may have wanted the table to differ in this way, before it was changed. */
static bool
may_be_intended(const Table *table, const TargetTable *now, const int64 *counts)
{
	const StreamConfig *config = stream_config;

	if (config->skipped_transactions != NIL)
		return true;
	if (counts[DIFFERENCE_CHANGED] > 0)
		return false;
	if (table->was_ours && !table_is_ours(table, now))
		return counts[DIFFERENCE_MISSING] == 0 && config->options.keep_dropped_partitions;
	if (counts[DIFFERENCE_MISSING] > 0)
		return !config->options.copy && !table_is_ours(table, now);
	return !table_is_ours(table, now) || may_hold_other_rows(table, now);
}

static void
try_again_later(const char *words)
{
	stream_set_waiting(WAIT_FOR_COMPARER, words);
	state.next_comparison = TimestampTzPlusMilliseconds(
		GetCurrentTimestamp(), backoff_delay(++state.failures, RETRY_FIRST_MS, RETRY_CAP_MS, 1));
}

/*
 * A comment of the user's has taken the place of our mark.  It stays, after the mark.  Returns
 * false if the table is in use for too long.
 */
static bool
restore_mark(Table *table, const TargetTable *now)
{
	TargetTable marked = {.name = now->name, .remark = now->comment};
	FailureKind failure;

	batcher_drain();
	table_dismiss_readers(table);
	target_record_suspend(table);
	failure = target_run_briefly(ddl_set_comment(&marked, table_comment(table->shape)),
								 target_server()->collation);
	table_unbind(table);
	return failure != FAILURE_CONFLICT;
}

static void
judge_rows(Table *table, const int64 *counts)
{
	const TargetTable *now = target_inspect(table->target);
	bool differs =
		counts[DIFFERENCE_MISSING] + counts[DIFFERENCE_EXTRA] + counts[DIFFERENCE_CHANGED] > 0;

	if (now == NULL || (table->record != NULL && !target_record_matches(table->record, now)))
		guard_refuse(table->target);
	if (differs && !may_be_intended(table, now, counts))
	{
		give_up_rows(table, now, ROWS_DIFFER);
		return;
	}
	if (differs)
		stream_event("diverged", table->shape->name, "reason",
					 psprintf("its target table was changed, and has " INT64_FORMAT
							  " missing, " INT64_FORMAT " extra and " INT64_FORMAT
							  " different rows",
							  counts[DIFFERENCE_MISSING], counts[DIFFERENCE_EXTRA],
							  counts[DIFFERENCE_CHANGED]));
	if (table->was_ours && !table_is_ours(table, now) && now->comment[0] != '\0' &&
		!restore_mark(table, now))
		try_again_later(psprintf("a lock at the target, to mark %s", table->shape->name));
	else
		table->doubts = 0;
	target_record_request(table);
}

/* The comparison holds the table against the user's next DDL, and all readers queue behind that. */
static bool
must_make_way(const Table *table)
{
	TimestampTz now = GetCurrentTimestamp();

	if (now < state.next_lock_look)
		return false;
	state.next_lock_look = TimestampTzPlusMilliseconds(now, LOCK_LOOK_MS);
	return inspect_is_locked(session_get(SESSION_CONTROL), target_database(), table->target);
}

static void
collect_comparison(void)
{
	const ComparerJob *job = comparer_poll(state.comparer);
	Table *table = table_find(state.compared);
	bool is_current = table != NULL && table->doubts == state.doubts && table->target != NULL &&
					  !table->base.is_busy;

	if (job == NULL && is_current && !must_make_way(table))
		return;
	stream_set_waiting(WAIT_FOR_COMPARER, NULL);
	if (is_current && job == NULL)
		try_again_later(psprintf("a lock at the target, to compare %s", table->shape->name));
	else if (is_current && !job->has_succeeded)
		try_again_later(psprintf("another comparison of %s: %s", table->shape->name, job->error));
	else if (is_current)
	{
		state.failures = 0;
		judge_rows(table, job->counts);
	}
	comparer_close(state.comparer);
	state.comparer = NULL;
}

/* After a failure, another table has its turn. */
static void
start_comparison(void)
{
	List *relids = target_records_in_doubt();

	for (int i = 0; i < list_length(relids); i++)
	{
		const Table *table =
			table_find(list_nth_oid(relids, (i + state.failures) % list_length(relids)));

		if (table->base.is_busy)
			continue;
		state.compared = table->base.id;
		Assert(table->doubts > 0 && state.comparer == NULL);
		state.doubts = table->doubts;
		if ((state.comparer = comparer_start(table->base.id)) == NULL)
			try_again_later("a free process to compare a table: raise max_worker_processes");
		else
			stream_set_waiting(WAIT_FOR_COMPARER,
							   psprintf("a comparison of %s, which was changed at the target",
										table->shape->name));
		return;
	}
}

void
target_changes_step(void)
{
	look_at_next_tables();
	if (state.comparer != NULL)
		collect_comparison();
	else if (state.failures > 0 && target_changes_are_judged())
	{
		state.failures = 0;
		stream_set_waiting(WAIT_FOR_COMPARER, NULL);
	}
	target_records_step();
	if (state.comparer == NULL && GetCurrentTimestamp() >= state.next_comparison)
		start_comparison();
}

bool
target_changes_are_judged(void)
{
	return target_records_in_doubt() == NIL;
}
