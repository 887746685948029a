/*
 * scan.h
 *		Reads one chunk of a table, in the copier.
 */
#ifndef CDC_SCAN_H
#define CDC_SCAN_H

#include "lib/stringinfo.h"
#include "utils/snapshot.h"

#include "to_mysql/copy/chunk.h"

/* The snapshot that a copier reads under, and how far it has read the heap.  Starts zeroed. */
typedef struct ChunkSnapshot
{
	Snapshot snapshot; /* set while the transaction is open */
	Oid filenode;
	ItemPointerData last_tid;
} ChunkSnapshot;

/* Makes the chunk and what follows it.  Manages its own transactions, and catches any error. */
extern void scan_chunk(ChunkSnapshot *held, const ChunkRequest *request, Chunk *chunk,
					   StringInfo body);

#endif
