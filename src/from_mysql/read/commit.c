/*
 * commit.c
 *		Passes a committed transaction's changes on to the pipeline.
 *
 * A table that the transaction would make wrong is first set to be copied afresh, in a commit of
 * its own.  So it is never shown as streaming while it is wrong.
 */
#include "postgres.h"

#include "access/xact.h"

#include "engine/stream.h"
#include "from_mysql/apply/binlog_batches.h"
#include "from_mysql/copy/snapshot.h"
#include "from_mysql/read/cascade_analysis.h"
#include "from_mysql/read/commit.h"
#include "from_mysql/read/spool.h"
#include "from_mysql/source/position.h"
#include "from_mysql/source/visible.h"
#include "from_mysql/tables/lifecycle.h"

/* A transaction whose changes are being passed on. */
typedef struct Passage
{
	XLogRecPtr start;
	XLogRecPtr end;
	XLogRecPtr prepared_at; /* of its changes; the highest LSN if they are new */
	List *doubted;
} Passage;

/* A table that has no rows yet cannot be wrong. */
static void
doubt(SourceTable *table, bool is_exact, void *argument)
{
	Passage *passage = argument;

	if (!is_exact &&
		(table->base.stage == TABLE_STREAMING || table->base.rows_copied > 0 || table->has_changes))
		passage->doubted = list_append_unique_ptr(passage->doubted, table);
}

static bool
is_outdated(const Passage *passage, const Change *change)
{
	return table_of(change)->defined_at > passage->prepared_at;
}

static void
look_for_doubts(Change *change, void *argument)
{
	Passage *passage = argument;

	if (is_outdated(passage, change) || change->mark == MARK_DOUBT)
	{
		change->mark = MARK_DOUBT;
		if (table_is_active(&table_of(change)->base))
			passage->doubted = list_append_unique_ptr(passage->doubted, table_of(change));
		cascade_visit(change, doubt, passage);
	}
	else if (change->kind != CHANGE_STATEMENT)
		table_of(change)->has_changes |= change->table->nkeys > 0; /* for a cascade that follows */
	else if (change->mark == MARK_CASCADE)
		cascade_visit(change, doubt, passage);
}

static void
restart_doubted(List *doubted, const char *reason)
{
	ListCell *cell;

	foreach(cell, doubted)
	{
		SourceTable *table = lfirst(cell);

		table->copy_at_once |= table->base.stage == TABLE_COPYING;
		state_transaction_begin();
		table_restart(table, reason);
		state_transaction_commit();
	}
}

static void
keep_in_order(SourceTable *table, bool is_exact, void *argument)
{
	const Passage *passage = argument;

	snapshot_note_cascade(table, passage->end);
	binlog_add_mark(
		&(Change){.table = &table->batching, .kind = CHANGE_STATEMENT, .mark = MARK_ORDER});
}

static void
note_blindness(SourceTable *table, bool is_exact, void *argument)
{
	const Passage *passage = argument;

	snapshot_note_cascade(table, passage->end);
}

static void
pass_statement(Passage *passage, const Change *change)
{
	const SourceTable *table = table_of(change);
	uint32 length;

	if (change->mark == MARK_RECORD)
		binlog_add_record(row_field(change->new, 0, &length));
	else if (change->mark == MARK_DOUBT)
		cascade_visit(change, note_blindness, passage);
	else if (change->mark == MARK_CASCADE)
	{
		if (table->base.stage == TABLE_STREAMING ||
			(table->base.stage == TABLE_COPYING &&
			 (table->base.rows_copied > 0 || table->has_changes)))
			binlog_add(change);
		cascade_visit(change, keep_in_order, passage);
	}
}

static void
pass_on(Change *change, void *argument)
{
	Passage *passage = argument;
	SourceTable *table = table_of(change);

	if (is_outdated(passage, change))
		return;
	change->lsn = passage->start;
	if (change->kind != CHANGE_STATEMENT && table_is_active(&table->base))
		snapshot_note_change(change, passage->end);
	if (change->kind == CHANGE_STATEMENT)
		pass_statement(passage, change);
	else if (table->base.stage == TABLE_STREAMING)
		binlog_add(change);
	else if (table->base.stage == TABLE_COPYING)
	{
		change->lenient = true;

		/* Rows without a key all come from one snapshot, and the stream waits for them. */
		table->has_changes |= table->batching.nkeys > 0;
		if (table->batching.nkeys > 0)
			binlog_add(change);
	}
}

static void
pass_spool(const EventGroup *group, XLogRecPtr prepared, XLogRecPtr end)
{
	Passage passage = {.start = group->start, .end = end, .prepared_at = prepared};

	if (spool_has_statements(group->spool))
		spool_visit(group->spool, look_for_doubts, &passage);
	restart_doubted(passage.doubted, "its rows changed in a way that the binlog does not show");
	spool_visit(group->spool, pass_on, &passage);
}

void
group_discard(const EventGroup *group, XLogRecPtr end)
{
	spool_reset(group->spool);
	snapshot_note_group(end);
	visible_note_group();
	binlog_end_group(&group->header, end);
}

void
group_commit(const EventGroup *group, XLogRecPtr end)
{
	if (!group->is_loopback && !spool_is_empty(group->spool))
		pass_spool(group, PG_UINT64_MAX, end);
	if (group->is_skipped)
		stream_event("transaction_skipped", NULL, "source_position", position_text(group->start));
	group_discard(group, end);
}

void
group_prepare(const EventGroup *group, const XaId *xid, XLogRecPtr end)
{
	visible_note_xa(xid, false);
	state_transaction_begin();
	spool_store(group->spool, xid_text(xid), group->start);
	group_discard(group, end);
	state_transaction_commit();
}

/* What the transaction did to these tables was not kept. */
static void
restart_joined_after(XLogRecPtr prepared)
{
	List *doubted = NIL;
	ListCell *cell;

	foreach(cell, tables_all())
	{
		SourceTable *table = lfirst(cell);

		if (table_is_active(&table->base) && table->joined_at > prepared)
			doubted = lappend(doubted, table);
	}
	restart_doubted(doubted,
					"an XA transaction committed that was prepared before it joined the stream");
}

void
group_end_prepared(const EventGroup *group, const XaId *xid, bool commits, XLogRecPtr end)
{
	visible_note_xa(xid, commits);
	if (commits && !group->is_skipped)
	{
		XLogRecPtr prepared;

		state_transaction_begin();
		prepared = spool_load(group->spool, xid_text(xid));
		state_transaction_commit();
		restart_joined_after(prepared);
		pass_spool(group, prepared, snapshot_note_xa_commit(end));
	}
	binlog_end_prepared(xid_text(xid));
	group_discard(group, end);
}
