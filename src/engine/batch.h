/*
 * batch.h
 *		Changes that go to the target together, and the net rows that they come to.
 */
#ifndef CDC_ENGINE_BATCH_H
#define CDC_ENGINE_BATCH_H

#include "datatype/timestamp.h"
#include "nodes/pg_list.h"

#include "engine/checkpoint.h"
#include "engine/net_rows.h"
#include "model/config.h"

/* One table's share of a batch. */
typedef struct BatchPart
{
	BatchTable *table;
	Change *first;
	Change *last;
	int64 counts[ROW_CHANGE_KINDS];
	bool in_order; /* its changes cannot be merged */
	bool exclusive; /* it may lock rows beyond its keys, so it runs beside no other batch's share */

	/* Set by batch_merge. */
	bool late; /* all of it must wait for the earlier batches */
	bool merged; /* apply rows; else the changes as they are */
	NetRow *rows;
	NetRow *last_row;
} BatchPart;

typedef struct Batch
{
	int64 number;
	MemoryContext context; /* holds the batch and all that belongs to it */
	Change *first; /* all changes, in the source's order */
	Change *last;
	int nchanges;
	Size bytes;
	List *parts;

	/* Set by batcher.c. */
	List *records; /* for rejected_rows, known beforehand */
	TimestampTz oldest_commit; /* of its changes; 0 for none */
	bool has_data; /* changes, records or tables' state, and not only a later checkpoint */
	bool is_first_piece; /* it begins its target transaction */
	bool continues; /* it does not commit */
	bool is_full; /* so more is likely to follow */

	/* Set when it is sealed. */
	Checkpoint checkpoint; /* where the stream is once it has committed */
	void *payload; /* what the sink has made of it */

	/* Set by batch_merge. */
	NetRows *net_rows;
	int nrows;
	int nlate; /* of them */
} Batch;

/* Whether it is one of several that share a target transaction.  Those run with no batch beside. */
static inline bool
batch_is_piece(const Batch *batch)
{
	return batch->continues || !batch->is_first_piece;
}

extern Batch *batch_create(int64 number);

/* Copies the change, with its rows. */
extern void batch_add(Batch *batch, const Change *change);

/* Works out the net rows, and which must wait for the earlier, unfinished batches (oldest first).
 */
extern void batch_merge(Batch *batch, List *earlier);

/* The bytes that all batches together may hold, and the size at which one is full. */
extern Size batch_byte_budget(const StreamOptions *options);
extern Size batch_byte_limit(const StreamOptions *options);

#endif
