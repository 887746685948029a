/*
 * bodies.h
 *		The bodies of events that need nothing from earlier ones.  Private to this folder.
 *
 * Each fills in a zeroed event.  Malformed input makes the cursor fail.
 */
#ifndef CDC_BINLOG_BODIES_H
#define CDC_BINLOG_BODIES_H

#include "mysql/binlog/event.h"

extern void binlog_take_mysql_gtid(ByteCursor *body, bool anonymous, BinlogEvent *event);
extern void binlog_take_tagged_gtid(ByteCursor *body, BinlogEvent *event);
extern void binlog_take_mariadb_gtid(ByteCursor *body, BinlogEvent *event);
extern void binlog_take_xa_prepare(ByteCursor *body, BinlogEvent *event);
extern void binlog_take_heartbeat(ByteCursor *body, BinlogEvent *event);

/* LOAD DATA has more fixed fields than other queries: that many bytes. */
extern void binlog_take_query(ByteCursor *body, size_t extra, BinlogEvent *event);

#endif
