/*
 * snapshot.c
 *		Takes a snapshot without a global lock, and finds its place in the binlog.
 *
 * MariaDB tells that place, and MySQL only a stretch: from low, up to which all commits are visible
 * (see visible.c), to the binlog's end just after.  On MariaDB, each XA commit that the stream
 * reads while it comes up to the snapshot counts as lying in such a stretch.
 *
 * What lies between low and high may or may not be seen.  That is harmless for rows with a key: the
 * stream has written them, and the copy leaves alone those and the deleted ones.  A cascade, or a
 * change of a table without a key, spoils the snapshot for its table.  If that keeps happening, the
 * table is locked against writes for the moment that taking the snapshot takes.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "from_mysql/apply/ops.h"
#include "from_mysql/copy/snapshot.h"
#include "from_mysql/source/source.h"
#include "from_mysql/source/visible.h"
#include "mysql/errors.h"
#include "mysql/quote.h"

#define GATE_TRIES 20
#define SPOILS_BEFORE_LOCK 3

static SourceSnapshot *current;

bool
snapshot_needs_lock(const SourceTable *table)
{
	return !table->definition->transactional || table->spoiled_snapshots >= SPOILS_BEFORE_LOCK;
}

/* Returns false if there is no telling yet what is visible. */
static bool
pass_gate(SourceSnapshot *snapshot)
{
	snapshot->place.low = source_ask_end();
	for (int tries = 0; tries < GATE_TRIES; tries++)
	{
		snapshot->place.counted_until = source_ask_end();
		snapshot->place.in_doubt = visible_count_unfinished();
		if (snapshot->place.in_doubt == 0)
			return true;
		pg_usleep(1000);
	}
	return snapshot->place.counted_until > snapshot->place.low && visible_in_binlog_order();
}

static XLogRecPtr
exact_position(Connection *reader)
{
	const ResultSet *status = connection_query(reader, "SHOW STATUS LIKE 'binlog_snapshot_%'");

	if (status->nrows != 2)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("MariaDB does not tell a snapshot's place in the binlog"),
				errhint("Start it with log_bin."));
	return position_of(result_cell(status, 0, 1), strtou64(result_cell(status, 1, 1), NULL, 10));
}

/* Returns false if writers have kept the table for a second. */
static bool
lock_table(Connection *connection, const SourceTable *table)
{
	const Failure *failure;

	connection_query(connection, "SET lock_wait_timeout = 1");
	if (connection_try_query(connection, psprintf("LOCK TABLES %s READ",
												  quoted_name(table->definition->name))) != NULL)
		return true;
	failure = connection_failure(connection);
	if (failure->kind != FAILURE_CONFLICT && failure->code != ERROR_NO_SUCH_TABLE)
		connection_raise(connection, failure,
						 psprintf("lock table %s for its copy", table->definition->name));
	return false;
}

static void
introspect_members(SourceSnapshot *snapshot, List *tables)
{
	ListCell *cell;

	foreach(cell, tables)
	{
		Member *member = palloc0(sizeof(Member));

		member->table = lfirst(cell);
		if (member->table->base.stage == TABLE_PENDING)
			member->introspected =
				introspect_table(source_scope, source_control(), member->table->definition->name);
		snapshot->members = lappend(snapshot->members, member);
	}
}

static void
begin_transaction(SourceSnapshot *snapshot)
{
	connection_query(snapshot->connection, "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY");
	if (source_server()->mariadb)
		snapshot->place.low = snapshot->place.high = exact_position(snapshot->connection);
	else
		snapshot->place.high = source_ask_end();
}

/* A table without transactions has no snapshot, so the session that reads it keeps the lock. */
static bool
take(SourceSnapshot *snapshot, List *tables, XLogRecPtr stream_lsn)
{
	const SourceTable *first = linitial(tables);
	Connection *locker;

	if (!source_server()->mariadb && !pass_gate(snapshot))
		return false;
	introspect_members(snapshot, tables);
	if (!first->definition->transactional &&
		(snapshot->holds_lock = lock_table(snapshot->connection, first)))
		snapshot->place.high = source_ask_end();
	else if (snapshot_needs_lock(first))
	{
		/* Only so does InnoDB wait for a prepared transaction whose session has gone. */
		locker = source_connect();
		connection_query(locker, "SET autocommit = 0, innodb_lock_wait_timeout = 1");
		snapshot->place.is_exact = first->definition->transactional && lock_table(locker, first);
		begin_transaction(snapshot);
		connection_close(locker);
	}
	else
		begin_transaction(snapshot);
	if (snapshot->holds_lock && source_server()->mariadb)
		snapshot->place.low = snapshot->place.high;
	snapshot->place.is_exact |= snapshot->holds_lock;
	return snapshot->place.low >= stream_lsn;
}

Connection *
snapshot_connect(void)
{
	Connection *connection = source_connect();

	connection_query(connection, "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ");
	connection_query(connection, "SET character_set_results = NULL, lock_wait_timeout = 1");
	return connection;
}

/* Switches to its memory context. */
static SourceSnapshot *
create(void)
{
	SourceSnapshot *snapshot;

	MemoryContextSwitchTo(
		AllocSetContextCreate(CurrentMemoryContext, "cdc_bridge snapshot", ALLOCSET_DEFAULT_SIZES));
	snapshot = palloc0(sizeof(SourceSnapshot));
	snapshot->context = CurrentMemoryContext;
	snapshot->deleted = net_rows_create(0);
	return snapshot;
}

SourceSnapshot *
snapshot_open(Connection *connection, List *tables, XLogRecPtr stream_lsn)
{
	MemoryContext caller = CurrentMemoryContext;
	SourceSnapshot *snapshot = create();
	bool is_taken;

	snapshot->connection = connection;
	is_taken = take(snapshot, tables, stream_lsn);
	MemoryContextSwitchTo(caller);
	if (is_taken)
		return snapshot;
	snapshot_close(snapshot);
	return NULL;
}

void
snapshot_watch(SourceSnapshot *snapshot)
{
	Assert(current == NULL);
	MemoryContextSetParent(snapshot->context, TopMemoryContext);
	current = snapshot;
}

SourceSnapshot *
snapshot_observe(const SnapshotPlace *place, SourceTable *table)
{
	MemoryContext caller = CurrentMemoryContext;
	SourceSnapshot *snapshot = create();

	snapshot->place = *place;
	introspect_members(snapshot, list_make1(table));
	initStringInfo(&snapshot->changed);
	MemoryContextSwitchTo(caller);
	snapshot_watch(snapshot);
	return snapshot;
}

void
snapshot_close(SourceSnapshot *snapshot)
{
	if (current == snapshot)
		current = NULL;
	MemoryContextDelete(snapshot->context);
}

bool
snapshot_is_sound(const SourceSnapshot *snapshot)
{
	return snapshot->place.in_doubt <= 0;
}

bool
snapshot_row_is_gone(const SourceSnapshot *snapshot, const SourceTable *table, const Row *row)
{
	return snapshot->has_deleted && table->batching.nkeys > 0 &&
		   net_rows_find(snapshot->deleted, &table->batching, row) != NULL;
}

static Member *
member_of(const SourceTable *table)
{
	ListCell *cell;

	foreach(cell, current != NULL ? current->members : NIL)
		if (((Member *) lfirst(cell))->table == table)
			return lfirst(cell);
	return NULL;
}

/* Under a lock, all that changed the table was visible. */
static bool
may_be_unseen(XLogRecPtr end)
{
	return current != NULL && end > current->place.low && !current->place.is_exact;
}

void
snapshot_note_group(XLogRecPtr end)
{
	if (current != NULL && end > current->place.low && end <= current->place.counted_until)
		current->place.in_doubt--;
}

XLogRecPtr
snapshot_note_xa_commit(XLogRecPtr end)
{
	ListCell *cell;

	if (!source_server()->mariadb || !may_be_unseen(PG_UINT64_MAX))
		return end;
	foreach(cell, current->members)
	{
		Member *member = lfirst(cell);

		member->is_spoiled |= member->table != NULL && member->table->base.stage == TABLE_PENDING;
	}
	return PG_UINT64_MAX;
}

void
snapshot_note_cascade(const SourceTable *table, XLogRecPtr end)
{
	Member *member = may_be_unseen(end) ? member_of(table) : NULL;

	if (member != NULL)
		member->is_spoiled = true;
}

static void
note_changed_key(const Row *row)
{
	if (row == NULL)
		return;
	appendBinaryStringInfo(&current->changed, (const char *) row, (int) row_size(row));
	appendStringInfoSpaces(&current->changed, (int) (MAXALIGN(row_size(row)) - row_size(row)));
}

void
snapshot_note_change(const Change *change, XLogRecPtr end)
{
	MemoryContext caller;
	bool found;

	if (!may_be_unseen(end) || member_of(table_of(change)) == NULL)
		return;
	if (change->table->nkeys == 0)
		snapshot_note_cascade(table_of(change), end);
	else if (current->changed.data != NULL)
	{
		note_changed_key(change->old);
		note_changed_key(change->new);
	}
	else if (change->old != NULL)
	{
		caller = MemoryContextSwitchTo(current->context);
		net_rows_enter(current->deleted, change->table, row_copy(change->old), &found);
		current->has_deleted = true;
		MemoryContextSwitchTo(caller);
	}
}

void
snapshot_drop_table(const SourceTable *table)
{
	Member *member = member_of(table);

	if (member != NULL)
		member->table = NULL;
}
