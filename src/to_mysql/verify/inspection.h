/*
 * inspection.h
 *		One attempt to compare one table, and the reading of its two sides.
 */
#ifndef CDC_INSPECTION_H
#define CDC_INSPECTION_H

#include "datatype/timestamp.h"
#include "utils/snapshot.h"

#include "engine/call.h"
#include "engine/net_rows.h"
#include "to_mysql/verify/digest.h"

typedef struct Inspection
{
	const StreamConfig *config;
	Connection *connection; /* in a transaction, with the target's snapshot */
	const char *shape_json;
	const Shape *shape;
	Digester *digester;
	Comparison *comparison;
	Snapshot snapshot;

	/* What the target has had that the source's snapshot does not see. */
	BatchTable batching;
	NetRows *superseded; /* by key in the snapshot; row is set if it only lacks large values */
	List *added; /* of Row */
	List *removed; /* of Row; only without a key */

	int64 source_rows;
	int64 rows_read; /* on both sides, in all readings */
	TimestampTz next_notice;
} Inspection;

/* Whether the table is still as its shape says. */
extern bool source_is_unchanged(const Inspection *inspection);

/* Takes the worker's notes of transactions that commit before target_lsn. */
extern void source_catch_up(Inspection *inspection, const Message *notes, XLogRecPtr target_lsn);

/* Each adds its side to the comparison.  They return false if DDL got in the way. */
extern bool source_read(Inspection *inspection);
extern bool target_read(Inspection *inspection);

/* Adds rows of the source, asking MySQL how it spells their documents.  Returns as above. */
extern bool target_add_as_spelled(Inspection *inspection, List *rows, int weight);

/* Counts rows, and now and then tells the user. */
extern void inspection_count(Inspection *inspection, int64 rows);

#endif
