/*
 * commit.h
 *		What becomes of the spool when its transaction ends.
 */
#ifndef CDC_FROM_MYSQL_COMMIT_H
#define CDC_FROM_MYSQL_COMMIT_H

#include "from_mysql/read/rows.h"

/* Each takes the stream to the end of the group, which is at that position. */
extern void group_commit(const EventGroup *group, XLogRecPtr end);
extern void group_discard(const EventGroup *group, XLogRecPtr end);
extern void group_prepare(const EventGroup *group, const XaId *xid, XLogRecPtr end);
extern void group_end_prepared(const EventGroup *group, const XaId *xid, bool commits,
							   XLogRecPtr end);

#endif
