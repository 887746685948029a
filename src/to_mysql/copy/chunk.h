/*
 * chunk.h
 *		What the worker and its copier say to each other.
 *
 * A request is a JSON object:
 *
 * leaf      the relation to read
 * key       its key's column names; none to read the heap instead of the key's index
 * cursor    the last reply's, or null to begin.  For the heap, it continues that reply's snapshot
 * range     whether to read on from the cursor
 * keys to reread     keys to read besides, each a JSON object {key: [text, ...]}
 * rows      at most this many from the range
 * bytes     and no more once they are this large
 * estimate  relations whose rows to estimate
 */
#ifndef CDC_CHUNK_H
#define CDC_CHUNK_H

#include "access/htup_details.h"
#include "access/xlogdefs.h"

typedef enum ChunkOutcome
{
	CHUNK_READ,
	CHUNK_LOCKED, /* someone holds or awaits a lock on the leaf; ask again later */
	CHUNK_FAILED /* perhaps over DDL that the worker has yet to decode */
} ChunkOutcome;

/* Followed by the running XIDs, then the text, then the tuples; each part MAXALIGNed. */
typedef struct Chunk
{
	ChunkOutcome outcome;
	int sqlstate; /* if failed */
	XLogRecPtr lsn; /* every transaction that the snapshot sees has committed before this */
	bool range_done;
	double estimate;
	Size source_bytes;
	TransactionId xmin;
	TransactionId xmax;
	int nrunning;
	int text_size; /* of the cursor or the error message, with its terminator */
	int ntuples;
} Chunk;

/* Each tuple is its length in a MAXALIGNed uint32, then its header and data with nothing external.
 */
#define TUPLE_PREFIX MAXALIGN(sizeof(uint32))

static inline const TransactionId *
chunk_running(const Chunk *chunk)
{
	return (const TransactionId *) ((const char *) chunk + MAXALIGN(sizeof(Chunk)));
}

static inline const char *
chunk_text(const Chunk *chunk)
{
	return (const char *) chunk_running(chunk) + MAXALIGN(chunk->nrunning * sizeof(TransactionId));
}

static inline const char *
chunk_tuples(const Chunk *chunk)
{
	return chunk_text(chunk) + MAXALIGN(chunk->text_size);
}

#endif
