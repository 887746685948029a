/*
 * wal.c
 *		A point in the WAL that every visible commit lies before.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "access/xlog_internal.h"
#include "access/xlogrecovery.h"

#include "core/wal.h"

XLogRecPtr
wal_flush_inserted(void)
{
	XLogRecPtr end = GetXLogInsertRecPtr();

	/* That is where the next record starts, which on a new page is after the page's header. */
	if (XLogSegmentOffset(end, wal_segment_size) == SizeOfXLogLongPHD)
		end -= SizeOfXLogLongPHD;
	else if (end % XLOG_BLCKSZ == SizeOfXLogShortPHD)
		end -= SizeOfXLogShortPHD;
	XLogFlush(end);
	return end;
}

/* After a clean shutdown nothing is replayed, and the last record is the checkpoint. */
XLogRecPtr
wal_end_at_start(void)
{
	XLogRecPtr replayed = GetXLogReplayRecPtr(NULL);

	return replayed != InvalidXLogRecPtr ? replayed : GetRedoRecPtr();
}
