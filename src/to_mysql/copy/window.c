/*
 * window.c
 *		The changes to a leaf since a snapshot of it was asked for.
 */
#include "postgres.h"

#include "access/transam.h"
#include "miscadmin.h"

#include "core/scratch_file.h"
#include "to_mysql/copy/window.h"

/* Followed by the old row and the new. */
typedef struct Entry
{
	TransactionId xid;
	ChangeKind kind;
	XLogRecPtr lsn;
	int64 ordinal;
	Size old_size;
	Size new_size;
} Entry;

static BufFile *file;
static int64 entries;

void
window_clear(void)
{
	if (file != NULL)
		BufFileClose(file);
	file = NULL;
	entries = 0;
}

bool
window_is_empty(void)
{
	return entries == 0;
}

void
window_add(const Change *change, TransactionId xid)
{
	Entry entry = {.xid = xid,
				   .kind = change->kind,
				   .lsn = change->lsn,
				   .ordinal = change->ordinal,
				   .old_size = change->old ? row_size(change->old) : 0,
				   .new_size = change->new ? row_size(change->new) : 0};

	if (file == NULL)
		file = scratch_file_create();
	scratch_file_write(file, &entry, sizeof(entry));
	scratch_file_write(file, change->old, entry.old_size);
	scratch_file_write(file, change->new, entry.new_size);
	entries++;
}

static void *
read_next(Size size)
{
	void *data = size > 0 ? palloc(size) : NULL;

	scratch_file_read(file, data, size);
	return data;
}

static bool
is_visible(const Chunk *chunk, TransactionId xid)
{
	if (TransactionIdPrecedes(xid, chunk->xmin))
		return true;
	for (int i = 0; i < chunk->nrunning; i++)
		if (chunk_running(chunk)[i] == xid)
			return false;
	return TransactionIdPrecedes(xid, chunk->xmax);
}

void
window_replay(const Chunk *chunk, void (*visit)(Change *change, void *state), void *state)
{
	if (file != NULL)
		scratch_file_rewind(file);
	for (int64 i = 0; i < entries; i++)
	{
		Entry *entry = read_next(sizeof(Entry));
		Row *old = read_next(entry->old_size);
		Row *new = read_next(entry->new_size);
		Change change = {.kind = entry->kind,
						 .old = old,
						 .new = new,
						 .lsn = entry->lsn,
						 .ordinal = entry->ordinal};

		CHECK_FOR_INTERRUPTS();
		if (!is_visible(chunk, entry->xid))
			visit(&change, state);
		pfree(entry);
		if (old != NULL)
			pfree(old);
		if (new != NULL)
			pfree(new);
	}
}
