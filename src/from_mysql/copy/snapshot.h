/*
 * snapshot.h
 *		A snapshot at MySQL, and the stretch of the binlog within which it lies.
 *
 * It sees all that was committed up to low, and nothing after high.  One at a time is watched.
 */
#ifndef CDC_FROM_MYSQL_SNAPSHOT_H
#define CDC_FROM_MYSQL_SNAPSHOT_H

#include "engine/net_rows.h"
#include "from_mysql/tables/introspection.h"
#include "from_mysql/tables/registry.h"

/* A table that is to be read under it. */
typedef struct Member
{
	SourceTable *table; /* NULL once DDL or a restart has made this useless */
	Introspected *introspected; /* of a pending table; NULL if MySQL no longer has it */
	bool is_spoiled; /* between low and high it changed in a way that cannot be made up for */
} Member;

typedef struct SnapshotPlace
{
	XLogRecPtr low;
	XLogRecPtr high;
	int64 in_doubt; /* commits that were not visible yet, less those read up to counted_until */
	XLogRecPtr counted_until;
	bool is_exact; /* the snapshot was taken under a lock on its one table */
} SnapshotPlace;

typedef struct SourceSnapshot
{
	MemoryContext context;
	Connection *connection; /* in its transaction; results are not converted */
	SnapshotPlace place;
	List *members;
	bool holds_lock;
	StringInfoData changed; /* if it is observed: the Rows that changed in between, MAXALIGNed */

	/* Private. */
	NetRows *deleted; /* keys that were given up between low and high */
	bool has_deleted;
} SourceSnapshot;

/* A session that is fit to take snapshots. */
extern Connection *snapshot_connect(void);

/*
 * NULL if it would be older than the stream, which is at that position; the session may then be in
 * a transaction.  Introspects the pending among the tables.  Lives below the current memory
 * context.
 */
extern SourceSnapshot *snapshot_open(Connection *connection, List *tables, XLogRecPtr stream_lsn);

/* Has the stream's changes noted in it.  snapshot_observe does so for another session's snapshot.
 */
extern void snapshot_watch(SourceSnapshot *snapshot);
extern SourceSnapshot *snapshot_observe(const SnapshotPlace *place, SourceTable *table);

/* Once the stream is at high: whether it did see all up to low; whether the row is deleted. */
extern bool snapshot_is_sound(const SourceSnapshot *snapshot);
extern bool snapshot_row_is_gone(const SourceSnapshot *snapshot, const SourceTable *table,
								 const Row *row);

/* Leaves the session as it is. */
extern void snapshot_close(SourceSnapshot *snapshot);

/* What the stream reads while one is open.  end is that of the group. */
extern void snapshot_note_group(XLogRecPtr end);
extern void snapshot_note_change(const Change *change, XLogRecPtr end);
extern void snapshot_note_cascade(const SourceTable *table, XLogRecPtr end);
extern void snapshot_drop_table(const SourceTable *table);

/* Returns the end under which the transaction's changes are to be noted. */
extern XLogRecPtr snapshot_note_xa_commit(XLogRecPtr end);

/* Whether the table is read under a lock, and so must have a snapshot to itself. */
extern bool snapshot_needs_lock(const SourceTable *table);

#endif
