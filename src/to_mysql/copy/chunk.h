/*
 * chunk.h
 *		What the worker and its copier say to each other.
 */
#ifndef CDC_CHUNK_H
#define CDC_CHUNK_H

#include "access/htup_details.h"
#include "access/xlogdefs.h"

/*
 * After the array come the cursor and the keys to reread, as terminated strings (see key_text.h).
 * The cursor is the last reply's, or empty.  For the heap, it continues that reply's snapshot.
 */
typedef struct ChunkRequest
{
	Oid leaf;
	int nkeys; /* 0 to read the heap instead of the key's index */
	NameData keys[INDEX_MAX_KEYS];
	bool range_done; /* only the keys to reread are wanted */
	int max_rows; /* from the range */
	Size max_bytes;
	int nrereads;
	int nestimated;
	Oid estimated[FLEXIBLE_ARRAY_MEMBER]; /* relations whose rows to estimate */
} ChunkRequest;

typedef enum ChunkOutcome
{
	CHUNK_READ,
	CHUNK_LOCKED, /* someone holds or awaits a lock on the leaf; ask again later */
	CHUNK_FAILED /* perhaps over DDL that the worker has yet to decode */
} ChunkOutcome;

/* The running XIDs follow, then the tuples, then the cursor or the error message. */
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
	int ntuples;
	Size tuples_at; /* these two count from the end of this struct */
	Size text_at;
} Chunk;

StaticAssertDecl(sizeof(Chunk) % MAXIMUM_ALIGNOF == 0, "the tuples must be aligned");

/* Each tuple is its length in a MAXALIGNed uint32, then the tuple with no external values. */
#define TUPLE_PREFIX MAXALIGN(sizeof(uint32))

static inline const char *
chunk_part(const Chunk *chunk, Size offset)
{
	return (const char *) (chunk + 1) + offset;
}

#endif
