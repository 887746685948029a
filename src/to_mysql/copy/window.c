/*
 * window.c
 *		The changes to a leaf since a snapshot of it was asked for.
 */
#include "postgres.h"

#include "access/transam.h"
#include "miscadmin.h"
#include "storage/buffile.h"
#include "utils/memutils.h"
#include "utils/resowner.h"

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

static void
create_file(void)
{
	MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);
	ResourceOwner owner = CurrentResourceOwner;

	/* The file remembers its owner, and outlives this transaction's. */
	CurrentResourceOwner = NULL;
	file = BufFileCreateTemp(true);
	CurrentResourceOwner = owner;
	MemoryContextSwitchTo(caller);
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
	MemoryContext caller;

	if (file == NULL)
		create_file();
	caller = MemoryContextSwitchTo(TopMemoryContext);
	BufFileWrite(file, &entry, sizeof(entry));
	BufFileWrite(file, unconstify(Row *, change->old), entry.old_size);
	BufFileWrite(file, unconstify(Row *, change->new), entry.new_size);
	MemoryContextSwitchTo(caller);
	entries++;
}

static void *
read_next(Size size)
{
	void *data = size > 0 ? palloc(size) : NULL;

	if (size > 0 && BufFileRead(file, data, size) != size)
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not read from a temporary file: %m"));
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
	if (file != NULL && BufFileSeek(file, 0, 0, SEEK_SET) != 0)
		ereport(ERROR, errcode_for_file_access(), errmsg("could not rewind a temporary file: %m"));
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
