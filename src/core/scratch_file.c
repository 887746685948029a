/*
 * scratch_file.c
 *		A buffered temporary file that outlives transactions: written, then read from its start.
 */
#include "postgres.h"

#include "utils/memutils.h"
#include "utils/resowner.h"

#include "core/scratch_file.h"

BufFile *
scratch_file_create(void)
{
	MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);
	ResourceOwner owner = CurrentResourceOwner;
	BufFile *file;

	/* The file would remember this transaction's owner. */
	CurrentResourceOwner = NULL;
	file = BufFileCreateTemp(true);
	CurrentResourceOwner = owner;
	MemoryContextSwitchTo(caller);
	return file;
}

void
scratch_file_write(BufFile *file, const void *data, Size size)
{
	BufFileWrite(file, unconstify(void *, data), size);
}

void
scratch_file_rewind(BufFile *file)
{
	if (BufFileSeek(file, 0, 0, SEEK_SET) != 0)
		ereport(ERROR, errcode_for_file_access(), errmsg("could not rewind a temporary file: %m"));
}

void
scratch_file_read(BufFile *file, void *data, Size size)
{
	if (BufFileRead(file, data, size) != size)
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not read from a temporary file: %m"));
}
