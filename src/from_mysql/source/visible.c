/*
 * visible.c
 *		Asks the server which commits it has logged, but not finished.
 *
 * MySQL logs every commit first, and stays in that state for as long as a sync, or a
 * semi-synchronous replica, takes.  But it counts those commits, and finishes them in the binlog's
 * order.  So if it counts n after n groups or more have followed some place, all up to that place
 * are visible.
 *
 * MariaDB makes a commit visible as it moves the place that it tells for a snapshot, except that of
 * a prepared XA transaction.  That one follows a moment later, and XA RECOVER lists it until then.
 * Of one that is listed when the worker starts, and that the stream does not know as prepared,
 * nothing tells whether it is in that moment or was prepared long ago.  It is given a few seconds.
 */
#include "postgres.h"

#include "access/xact.h"
#include "nodes/value.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "core/query.h"
#include "core/text.h"
#include "engine/stream.h"
#include "from_mysql/source/source.h"
#include "from_mysql/source/visible.h"
#include "mysql/result_cursor.h"

#define MAX_UNCONFIRMED 256
#define STRANGERS_MS 3000

static int64 groups_read;

/* Of String, in TopMemoryContext: XA transactions whose commit may not be visible yet. */
static List *unconfirmed; /* the stream has read it */
static List *strangers; /* they were listed at the start */
static TimestampTz strangers_until;

int64
visible_count_unfinished(void)
{
	const ResultSet *anonymous = connection_query(
		source_control(), "SHOW GLOBAL STATUS LIKE 'Ongoing_anonymous_transaction_count'");
	const ResultSet *owned = connection_query(source_control(), "SELECT @@global.gtid_owned");
	int64 count = anonymous->nrows > 0 ? strtoi64(result_cell(anonymous, 0, 1), NULL, 10) : 0;

	for (const char *at = result_cell(owned, 0, 0); at != NULL && *at != '\0'; at++)
		count += *at == '#';
	return count;
}

bool
visible_in_binlog_order(void)
{
	const ResultSet *result = connection_query(source_control(), "SELECT @@binlog_order_commits");

	return strcmp(result_cell(result, 0, 0), "1") == 0;
}

void
visible_note_group(void)
{
	groups_read++;
}

bool
visible_up_to_start(void)
{
	int64 count = source_server()->mariadb ? 0 : visible_count_unfinished();

	return count == 0 || (count <= groups_read && visible_in_binlog_order());
}

char *
xid_text(const XaId *xid)
{
	return psprintf(
		"%u:%u:%s", xid->format, xid->gtrid_length,
		hex_text(xid->data, Min(xid->gtrid_length + xid->bqual_length, sizeof(xid->data))));
}

static List *
add_xid(List *kept, const char *xid)
{
	MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);

	kept = lappend(kept, makeString(pstrdup(xid)));
	MemoryContextSwitchTo(caller);
	return kept;
}

/* Keeps those that are among the ids, or those that are not. */
static List *
filter_xids(List *kept, List *xids, bool keeps_those)
{
	ListCell *cell;

	foreach(cell, kept)
	{
		String *xid = lfirst(cell);

		if (list_member(xids, xid) == keeps_those)
			continue;
		kept = foreach_delete_current(kept, cell);
		pfree(strVal(xid));
		pfree(xid);
	}
	return kept;
}

void
visible_note_xa(const XaId *xid, bool commits)
{
	List *same = list_make1(makeString(xid_text(xid)));

	/* Whatever had that id before is over. */
	unconfirmed = filter_xids(unconfirmed, same, false);
	strangers = filter_xids(strangers, same, false);
	if (commits && source_server()->mariadb)
		unconfirmed = add_xid(unconfirmed, xid_text(xid));
	if (list_length(unconfirmed) >= MAX_UNCONFIRMED)
		visible_xa_commits();
}

static uint32
number_in(ByteSpan cell)
{
	return cell.data != NULL ? (uint32) strtoi64(cell.data, NULL, 10) : 0;
}

/* By a cursor, because the ids are bytes and not text. */
static List *
recover(void)
{
	ByteSpan cells[4];
	ResultCursor cursor = {source_control(), "XA RECOVER", lengthof(cells), .cells = cells};
	List *xids = NIL;

	while (result_cursor_next(&cursor))
	{
		XaId xid = {.format = number_in(cells[0]),
					.gtrid_length = number_in(cells[1]),
					.bqual_length = number_in(cells[2])};

		if (cells[3].data != NULL)
			memcpy(xid.data, cells[3].data, Min(cells[3].length, sizeof(xid.data)));
		xids = lappend(xids, makeString(xid_text(&xid)));
	}
	if (cursor.has_failed)
		connection_raise(source_control(), connection_failure(source_control()),
						 "list the prepared XA transactions");
	return xids;
}

void
visible_start(void)
{
	MemoryContext caller = CurrentMemoryContext;
	List *listed = source_server()->mariadb ? recover() : NIL;
	ListCell *cell;

	StartTransactionCommand();
	foreach(cell, listed)
		if (catalog_query("SELECT FROM cdc_bridge.binlog_prepared WHERE stream = $1 AND xid = $2",
						  stream_config->name, strVal(lfirst(cell))) == NIL)
			strangers = add_xid(strangers, strVal(lfirst(cell)));
	CommitTransactionCommand();
	MemoryContextSwitchTo(caller);
	strangers_until = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), STRANGERS_MS);
}

bool
visible_xa_commits(void)
{
	List *listed = unconfirmed != NIL || strangers != NIL ? recover() : NIL;

	unconfirmed = filter_xids(unconfirmed, listed, true);
	strangers =
		filter_xids(strangers, GetCurrentTimestamp() < strangers_until ? listed : NIL, true);
	return unconfirmed == NIL && strangers == NIL;
}
