/*
 * window.h
 *		Keeps a leaf's changes while a chunk is read, and lays them over the chunk's rows.
 */
#ifndef CDC_WINDOW_H
#define CDC_WINDOW_H

#include "storage/buffile.h"

#include "to_mysql/copy/chunk.h"
#include "to_mysql/tables/table.h"

/* What is kept of a change to hold against a snapshot.  The old row and the new follow it. */
typedef struct ChangeNote
{
	TransactionId xid;
	ChangeKind kind;
	XLogRecPtr lsn;
	int64 ordinal;
	Size old_size;
	Size new_size;
} ChangeNote;

extern ChangeNote change_note(const Change *change, TransactionId xid);

typedef struct CopyWindow
{
	Oid relid; /* it is open for this table, */
	uint64 version; /* if the table's version is still this */
	BufFile *file; /* temporary, so the changes may be of any size */
	int64 nchanges;
	int64 ordinals_used; /* by the rows of all chunks so far */
} CopyWindow;

extern void window_close(CopyWindow *window);
extern void window_add(CopyWindow *window, const Change *change, TransactionId xid);

/*
 * Puts the chunk's rows into the pipeline, as they are at this point of the stream.  Call with the
 * catalogs open and the table bound.  with_rereads: a key may be in the chunk twice.
 */
extern void window_apply_chunk(CopyWindow *window, Table *table, const Chunk *chunk,
							   bool with_rereads);

#endif
