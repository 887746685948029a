/*
 * checkpoint.h
 *		How far a stream has got.  The sink stores it in the same transaction as the rows.
 */
#ifndef CDC_ENGINE_CHECKPOINT_H
#define CDC_ENGINE_CHECKPOINT_H

#include "access/xlogdefs.h"

#include "engine/schedule.h"
#include "engine/source.h"

typedef struct Checkpoint
{
	XLogRecPtr lsn; /* every source transaction that commits before this position is applied */

	/*
	 * 0 between transactions.  Otherwise DDL has forced a commit within the transaction that
	 * commits at lsn, and this is the number, from 1, of its first change that is not applied.
	 */
	int64 ordinal;
	Schedule schedule; /* of the syncpoints */
} Checkpoint;

/*
 * The rest is for a sink on this server, which keeps the checkpoint and the source's resume point
 * in the extension's tables.  checkpoint_claim runs inside a transaction: it fences off earlier
 * workers, loads both, and returns this worker's epoch.
 */
extern int64 checkpoint_claim(const char *stream_name, const Source *source,
							  Checkpoint *checkpoint);

/*
 * Call while the source stands at the checkpoint, as when a batch is sealed.  Begins the JSON
 * object that checkpoint_store takes, and leaves it open for more.
 */
extern void checkpoint_open_ending(StringInfo ending, const Source *source,
								   const Checkpoint *checkpoint, int64 epoch);

/* In the transaction that applies the rows.  Throws if another worker has claimed the stream. */
extern void checkpoint_store(const char *stream_name, const char *ending);

#endif
