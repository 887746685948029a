/*
 * relay.h
 *		Tracks where in the binlog the batches stand, and packs each sealed one for an applier.
 *
 * Any call that adds to the relay may apply a batch, wait for room, and throw.
 */
#ifndef CDC_FROM_MYSQL_RELAY_H
#define CDC_FROM_MYSQL_RELAY_H

#include "from_mysql/apply/applier_pool.h"
#include "from_mysql/source/position.h"
#include "mysql/binlog/event.h"

extern void relay_start(const Position *position, RepOriginId origin);

/* Where the stream will be once all that was added has committed. */
extern Position *relay_position(void);
extern const Schedule *relay_committed_schedule(void);

/* Bracket a group of the binlog. */
extern void relay_begin(const BinlogGroup *group, TimestampTz commit_time);
extern void relay_end(const BinlogGroup *group, XLogRecPtr end);

/* Between groups: on within a file, and into the next. */
extern void relay_advance(XLogRecPtr lsn);
extern void relay_rotate(XLogRecPtr lsn);

/* These copy their argument.  A mark goes into the same batch as the change before it. */
extern void relay_add(const Change *change);
extern void relay_add_mark(const Change *change);
extern void relay_add_record(const char *record);
extern void relay_end_prepared(const char *xid);

/* Rows of a copy, which commit with the table's cursor.  No change may be waiting. */
extern void relay_add_chunk(const SourceTable *table, const StringInfoData *ops, bool is_full);

/*
 * Bracket work on tables' stages and definitions, before any change of the group is added.  The
 * first commits all before it and starts a transaction; the second stores the registry and the
 * position, and commits.  The current memory context stays.
 */
extern void relay_open_state(void);
extern void relay_commit_state(void);

/* Commits the open batch even if it is empty, and waits for that. */
extern void relay_store(void);

/* Keeps batches moving and the status current.  relay_sleep also waits for something to do. */
extern void relay_pump(void);
extern void relay_sleep(long timeout_ms);

#endif
