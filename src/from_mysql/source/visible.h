/*
 * visible.h
 *		Whether commits that are in the binlog can be seen in MySQL's tables yet.
 */
#ifndef CDC_FROM_MYSQL_VISIBLE_H
#define CDC_FROM_MYSQL_VISIBLE_H

#include "mysql/binlog/event.h"

/* Not for MariaDB: at most how many cannot, and whether those are the binlog's last. */
extern int64 visible_count_unfinished(void);
extern bool visible_in_binlog_order(void);

/* Outside a transaction, once the worker knows its position. */
extern void visible_start(void);

/* What the stream reads: each group, and each that prepares or ends an XA transaction. */
extern void visible_note_group(void);
extern void visible_note_xa(const XaId *xid, bool commits);

/* As binlog_prepared spells it. */
extern char *xid_text(const XaId *xid);

/* Neither waits.  The first is for DDL before the worker's start. */
extern bool visible_up_to_start(void);
extern bool visible_xa_commits(void);

#endif
