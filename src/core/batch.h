/*
 * batch.h
 *		Changes that go to the target together, and the net rows that they come to.
 */
#ifndef CDC_BATCH_H
#define CDC_BATCH_H

#include "nodes/pg_list.h"

#include "core/config.h"
#include "core/net_rows.h"
#include "core/status.h"

/* One table's share of a batch. */
typedef struct BatchPart
{
	Sink *sink;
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

	/* Set by batch_merge. */
	NetRows *net_rows;
	int nrows;
	int nlate; /* of them */
} Batch;

extern Batch *batch_create(int64 number);

/* Copies the change, with its rows. */
extern void batch_add(Batch *batch, const Change *change);

/* Works out the net rows, and which must wait for the earlier, unfinished batches (oldest first).
 */
extern void batch_merge(Batch *batch, List *earlier);

/* The bytes that all batches together may hold, and the size at which one is full. */
extern Size batch_byte_budget(const StreamOptions *options);
extern Size batch_byte_limit(const StreamOptions *options);

/* Whether it has reached so many times the limit in rows or, with what goes along, in bytes. */
extern bool batch_exceeds(const Batch *batch, const StreamOptions *options, Size more_bytes,
						  int times);

/* Names its tables in the status. */
extern void batch_list_tables(const Batch *batch, WorkerStatus *status);

#endif
