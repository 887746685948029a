/*
 * change.h
 *		One change to one table, on its way to the target.
 */
#ifndef CDC_MODEL_CHANGE_H
#define CDC_MODEL_CHANGE_H

#include "access/xlogdefs.h"

#include "model/row.h"

/* A target table, as far as batching needs to know it.  It outlives the batches that name it. */
typedef struct BatchTable
{
	Oid id; /* within the stream */
	int nkeys;
	const int *keys;
	int statement_bytes; /* what a statement for one change has besides its values */
	bool order_matters; /* it has unique keys, foreign keys or triggers that see each change */
	bool moves_in_place; /* it has columns of its own, which a delete and an insert would lose */

	/* Kept by batch.c. */
	int64 exclusive_batch; /* the last batch that may lock rows beyond its own keys */
	int64 part_batch; /* the batch that part belongs to */
	struct BatchPart *part;
} BatchTable;

typedef enum ChangeKind
{
	CHANGE_INSERT,
	CHANGE_UPDATE,
	CHANGE_DELETE,
	CHANGE_COPY, /* a row of a chunk, which the stream may have brought already */
	CHANGE_STATEMENT /* about many rows: a truncation, a dropped partition, a filled column */
} ChangeKind;

#define ROW_CHANGE_KINDS (CHANGE_COPY + 1)

typedef struct Change
{
	BatchTable *table;
	ChangeKind kind;
	bool lenient; /* the table is being copied, so the row may or may not be at the target */
	uint8 mark; /* of a statement without text: its source's code for what it stands for */
	int16 reference; /* of a cascade: the number of its foreign key among the table's */
	const Row *old; /* NULL for an insert, and for an update that leaves the key alone */
	const Row *new; /* NULL for a delete */
	const char *statement;
	XLogRecPtr lsn; /* where its transaction's commit record starts */
	int64 ordinal; /* tells it from the others of its table with that lsn */

	/* Kept by batch.c. */
	struct Change *next;
	struct Change *next_in_part;
} Change;

#endif
