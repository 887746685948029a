/*
 * binlog_batches.h
 *		Takes the binlog's groups into the pipeline, and packs each sealed batch for an applier.
 *
 * Any call that adds to the pipeline may apply a batch, wait for room, and throw.
 */
#ifndef CDC_FROM_MYSQL_BINLOG_BATCHES_H
#define CDC_FROM_MYSQL_BINLOG_BATCHES_H

#include "engine/pipeline.h"
#include "from_mysql/apply/applier_pool.h"
#include "from_mysql/source/position.h"
#include "mysql/binlog/event.h"

/* What is stored with the pipeline's position. */
extern Position *binlog_state(void);

/* Methods of the Sink. */
extern bool binlog_batch_prepare(Batch *batch);
extern void binlog_batch_finished(const Batch *batch);

/* Bracket a group of the binlog. */
extern void binlog_begin_group(const BinlogGroup *group, TimestampTz commit_time);
extern void binlog_end_group(const BinlogGroup *group, XLogRecPtr end);

/* Between groups: goes on to that place in the next file. */
extern void binlog_rotate(XLogRecPtr lsn);

/* These copy their argument.  A mark goes into the same batch as the change before it. */
extern void binlog_add(const Change *change);
extern void binlog_add_mark(const Change *change);
extern void binlog_add_record(const char *record);
extern void binlog_end_prepared(const char *xid);

/* Rows of a copy, which commit with the table's cursor.  No change may be waiting. */
extern void binlog_add_chunk(const SourceTable *table, const StringInfoData *ops, bool is_full);

/*
 * Bracket work on tables' stages and definitions, before any change of the group is added.  The
 * first commits all before it and starts a transaction; the second stores the registry and the
 * position, and commits.  The current memory context stays.
 */
extern void state_transaction_begin(void);
extern void state_transaction_commit(void);

#endif
