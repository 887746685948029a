/*
 * replica_watch.h
 *		The worker's eye on a source that is a replica, or may become one.
 */
#ifndef CDC_FROM_MYSQL_REPLICA_WATCH_H
#define CDC_FROM_MYSQL_REPLICA_WATCH_H

#include "access/xlogdefs.h"
#include "datatype/timestamp.h"

#include "mysql/binlog/event.h"

/*
 * Between groups.  Once a second, notes how far a replica is behind, and throws if changes from its
 * primary cannot reach the stream.
 */
extern void replica_watch_step(void);

/* Asks the server now. */
extern bool replica_watch_allows_writes(void);

/* Takes a GTID event, and returns when its transaction committed: behind a replica, at the primary.
 */
extern TimestampTz replica_watch_note_commit(const BinlogEvent *event);

/*
 * Between groups.  After the first, the second returns a position before which lies all that was
 * committed by the time of the first; or PG_UINT64_MAX for as long as a replica has not come so
 * far.
 */
extern void replica_watch_begin_sync(void);
extern XLogRecPtr replica_watch_sync_goal(void);

#endif
