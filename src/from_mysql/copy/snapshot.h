/*
 * snapshot.h
 *		A snapshot at MySQL, and the stretch of the binlog within which it lies.
 *
 * It sees all that was committed up to low, and nothing after high.  There is one at a time.
 */
#ifndef CDC_FROM_MYSQL_SNAPSHOT_H
#define CDC_FROM_MYSQL_SNAPSHOT_H

#include "core/net_rows.h"
#include "from_mysql/tables/registry.h"
#include "from_mysql/tables/survey.h"

/* A table that is to be read under it. */
typedef struct Member
{
	SourceTable *table; /* NULL once DDL or a restart has made this useless */
	Surveyed *surveyed; /* of a pending table; NULL if MySQL no longer has it */
	bool is_spoiled; /* between low and high it changed in a way that cannot be made up for */
} Member;

typedef struct SourceSnapshot
{
	MemoryContext context;
	Connection *connection; /* in its transaction; results are not converted */
	XLogRecPtr low;
	XLogRecPtr high;
	List *members;

	/* Private. */
	NetRows *deleted; /* keys that were given up between low and high */
	XLogRecPtr counted_until;
	int64 in_doubt;
	bool holds_lock;
	bool is_exact; /* it was taken under a lock on its one table */
	bool has_deleted;
} SourceSnapshot;

/* NULL if it would be older than the stream.  Surveys the pending among the tables. */
extern SourceSnapshot *snapshot_open(List *tables);

/* Once the stream is at high: whether it did see all up to low; and whether it has the row for
 * nothing. */
extern bool snapshot_is_sound(const SourceSnapshot *snapshot);
extern bool snapshot_row_is_gone(const SourceSnapshot *snapshot, const SourceTable *table,
								 const Row *row);

/* Closes the session too if it is in the middle of a result, or no longer needed. */
extern void snapshot_close(SourceSnapshot *snapshot, bool disconnect);

/* What the stream reads while one is open.  end is that of the group. */
extern void snapshot_note_group(XLogRecPtr end);
extern void snapshot_note_change(const Change *change, XLogRecPtr end);
extern void snapshot_note_cascade(const SourceTable *table, XLogRecPtr end);
extern void snapshot_drop_table(const SourceTable *table);

/* Whether the table is read under a lock, and so must have a snapshot to itself. */
extern bool snapshot_needs_lock(const SourceTable *table);

#endif
