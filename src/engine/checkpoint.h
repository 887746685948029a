/*
 * checkpoint.h
 *		How far a stream has got.  The sink stores it in the same transaction as the rows.
 */
#ifndef CDC_ENGINE_CHECKPOINT_H
#define CDC_ENGINE_CHECKPOINT_H

#include "access/xlogdefs.h"

#include "engine/schedule.h"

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

#endif
