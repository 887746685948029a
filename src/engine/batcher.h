/*
 * batcher.h
 *		Keeps the open batch and the unfinished ones, and decides when the open one is sealed.
 *
 * Any call that seals may wait for room, and may throw what the target reported.
 */
#ifndef CDC_ENGINE_BATCHER_H
#define CDC_ENGINE_BATCHER_H

#include "engine/batch.h"

/* The pipeline's part. */
typedef struct BatcherHooks
{
	/* How long a batch waits for more while the target is idle and there is more to read. */
	int linger_ms;

	/* Whether one more batch can be taken beside the unfinished ones. */
	bool (*has_room)(void);

	/* Takes a sealed, merged batch.  What it allocates lives as long as the batch. */
	void (*send)(Batch *batch);
	void (*finished)(Batch *batch);

	/* Both keep the unfinished batches moving; the second also waits for something to do. */
	void (*pump)(void);
	void (*sleep)(long timeout_ms);
} BatcherHooks;

extern void batcher_start(const BatcherHooks *hooks);

extern Batch *batcher_open_batch(void);

/* The sealed batches that have not finished, oldest first; and one of them. */
extern List *batcher_unfinished(void);
extern Batch *batcher_batch(int64 number);

/* Frees the batches up to that number, each after the hook. */
extern void batcher_finish(int64 last_number);

/* Whether no batch is unfinished, and the open one has no reason to commit. */
extern bool batcher_is_idle(void);

/* Whether the batch with that number has committed; and whether pieces wait for their commit. */
extern bool batcher_has_committed(int64 number);
extern bool batcher_has_uncommitted_pieces(void);

/* The commit time of the source transaction that is being read; 0 between transactions. */
extern void batcher_set_commit_time(TimestampTz time);

/* The commit time of the oldest change that is read but not applied, or 0. */
extern TimestampTz batcher_oldest_commit(void);

/* Puts all that follows from the batches into stream_status.  position is how far they reach. */
extern void batcher_update_status(XLogRecPtr position);

/* Has the open batch commit even if it is empty, and returns its number. */
extern int64 batcher_request_commit(void);

/* The same, for something that the transaction being read has brought. */
extern int64 batcher_note_addition(void);

/* Before an addition: sends a piece of the transaction being read, if that has grown too large. */
extern void batcher_make_room(void);

/* Both copy their argument into the open batch. */
extern void batcher_add(const Change *change);
extern void batcher_add_record(const char *record);

/* Call between transactions, after each: seals the batch if it is full. */
extern void batcher_boundary(void);

/* Between transactions: seals the batch if the target should have it now. */
extern void batcher_flush_if_idle(bool caught_up);

/* After a chunk, which gains nothing from a larger batch, and must not run ahead of the target. */
extern void batcher_flush_if_full(void);

/* Seals the batch now, to commit. */
extern void batcher_flush(void);

/* Commits all that was added, also within a source transaction, and waits for that. */
extern void batcher_drain(void);

#endif
