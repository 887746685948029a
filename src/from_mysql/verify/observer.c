/*
 * observer.c
 *		The worker's part in verify: it stands still at a snapshot's place in the binlog.
 *
 * The stream stands still only while the session takes its two snapshots, and goes on if it hangs
 * up or takes too long.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "from_mysql/apply/binlog_batches.h"
#include "from_mysql/copy/copy.h"
#include "from_mysql/copy/snapshot.h"
#include "from_mysql/source/source.h"
#include "from_mysql/source/visible.h"
#include "from_mysql/tables/lifecycle.h"
#include "from_mysql/verify/observer.h"

#define LONGEST_HOLD_MS 10000

typedef struct BinlogObserver
{
	Observer base;
	XLogRecPtr defined_at; /* of the table */
	XLogRecPtr limit; /* where the stream is to stand still */
	TimestampTz held_since;
	SourceSnapshot *watched; /* once the session has told its snapshot's place */
} BinlogObserver;

/* One observer at a time holds the stream. */
static BinlogObserver *holder;

static void
release(void *observer)
{
	if (holder != observer)
		return;
	if (holder->watched != NULL)
		snapshot_close(holder->watched);
	holder = NULL;
}

XLogRecPtr
binlog_observer_limit(void)
{
	if (holder != NULL && pipeline_position()->lsn >= holder->limit &&
		TimestampDifferenceExceeds(holder->held_since, GetCurrentTimestamp(), LONGEST_HOLD_MS))
		release(holder);
	return holder != NULL ? holder->limit : InvalidXLogRecPtr;
}

static const char *
server(void)
{
	return source_url()->server;
}

static bool
is_ready(StreamTable *table)
{
	return holder == NULL && binlog_copy_is_idle() && visible_xa_commits();
}

static void
begin(Observer *observer, StringInfo description)
{
	const SourceTable *table = tables_find(observer->table);
	BinlogDescription head = {.lsn = pipeline_position()->lsn, .target = table->target};

	Assert(holder == NULL);
	appendBinaryStringInfo(description, (const char *) &head,
						   offsetof(BinlogDescription, definition_json));
	appendStringInfoString(description, definition_to_json(table->definition));
	holder = (BinlogObserver *) observer;
	holder->defined_at = table->defined_at;
	holder->limit = head.lsn;
	holder->held_since = GetCurrentTimestamp();
}

/* NULL if the observer has lost its hold, or the table is no longer as it was described. */
static SourceTable *
held_table(const Observer *observer)
{
	SourceTable *table = tables_find(observer->table);

	if ((const Observer *) holder != observer || table == NULL)
		return NULL;
	return table->base.stage == TABLE_STREAMING && table->defined_at == holder->defined_at ? table
																						   : NULL;
}

static bool
reach(Observer *observer, const void *place)
{
	SourceTable *table = held_table(observer);

	if (table == NULL)
		return true;
	if (holder->watched == NULL)
		holder->watched = snapshot_observe(place, table);
	holder->limit = holder->watched->place.high;
	if (pipeline_position()->lsn < holder->limit)
		return false;
	batcher_drain();
	holder->held_since = GetCurrentTimestamp();
	return true;
}

static bool
collect(Observer *observer, StringInfo changes)
{
	const SourceSnapshot *watched = held_table(observer) != NULL ? holder->watched : NULL;
	bool is_usable = watched != NULL && pipeline_position()->lsn >= watched->place.high &&
					 snapshot_is_sound(watched) &&
					 !((Member *) linitial(watched->members))->is_spoiled;

	if (is_usable)
		appendBinaryStringInfo(changes, watched->changed.data, watched->changed.len);
	release(observer);
	return is_usable;
}

static void
recopy(StreamTable *table, const char *reason)
{
	state_transaction_begin();
	table_restart((SourceTable *) table, reason);
	state_transaction_commit();
}

const ObserverMethods binlog_observer = {.size = sizeof(BinlogObserver),
										 .server = server,
										 .is_ready = is_ready,
										 .begin = begin,
										 .reach = reach,
										 .collect = collect,
										 .end = release,
										 .recopy = recopy};
