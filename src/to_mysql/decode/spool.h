/*
 * spool.h
 *		Keeps the rows of large transactions on disk until they commit.
 */
#ifndef CDC_SPOOL_H
#define CDC_SPOOL_H

#include "replication/logical.h"

typedef struct DecodedRow
{
	ReorderBufferChangeType action;
	RepOriginId origin_id;
	XLogRecPtr lsn;
	HeapTuple old; /* either may be NULL */
	HeapTuple new;
} DecodedRow;

extern DecodedRow decoded_row(ReorderBufferChange *change);

/* The decoder's callbacks for a transaction that is still in progress. */
extern void spool_block(LogicalDecodingContext *decoding, ReorderBufferTXN *txn);
extern void spool_change(LogicalDecodingContext *decoding, ReorderBufferTXN *txn, Relation relation,
						 ReorderBufferChange *change);
extern void spool_abort(LogicalDecodingContext *decoding, ReorderBufferTXN *txn, XLogRecPtr lsn);

/*
 * At the commit of a spooled transaction, before anything else.  If it changed the catalogs, this
 * restarts the worker, to decode it again without the spool.
 */
extern void spool_require_replayable(const ReorderBufferTXN *txn);

/* With the catalogs open.  Calls take for each row that was not rolled back, and frees the spool.
 */
extern void spool_replay(const ReorderBufferTXN *txn,
						 void (*take)(const ReorderBufferTXN *txn, Relation relation,
									  const DecodedRow *row));

/* Between WAL records: tells the decoder whether to spool, and how much it may hold in memory. */
extern void spool_steer(LogicalDecodingContext *decoding);

#endif
