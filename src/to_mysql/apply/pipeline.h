/*
 * pipeline.h
 *		Tracks where in the WAL the batches stand, and turns each sealed one into statements.
 *
 * Any call that adds to the pipeline may wait for room, and may throw what the target reported.
 */
#ifndef CDC_PIPELINE_H
#define CDC_PIPELINE_H

#include "engine/batcher.h"
#include "to_mysql/apply/guard.h"
#include "to_mysql/target/watermark.h"

typedef struct PipelineHooks
{
	/* Sees each batch and each piece as it is sealed.  It may still change the tables' state. */
	void (*filled)(const Batch *batch);

	/* Adds the tables' state to a batch that commits. */
	void (*sealing)(Writer *ending);
	void (*finished)(const Batch *batch);
	GuardTest is_same_table;
} PipelineHooks;

extern void pipeline_start(const Watermark *watermark, const PipelineHooks *hooks);

/* Bracket a source transaction.  first_ordinal is 1 unless part of it is applied already. */
extern void pipeline_begin(XLogRecPtr commit_lsn, TimestampTz commit_time, int64 first_ordinal);
extern void pipeline_set_ordinal(int64 next_ordinal);
extern void pipeline_end(XLogRecPtr end_lsn);

/* Between transactions: all WAL before lsn is decoded.  Seals the batch if it is full. */
extern void pipeline_advance(XLogRecPtr lsn);

/* What the target's watermark will be once all that was added has committed. */
extern const Watermark *pipeline_position(void);

/* What it is now; and the schedule that commits with the open batch. */
extern const Watermark *pipeline_committed(void);
extern Schedule *pipeline_schedule(void);

/* Both copy their argument into the open batch. */
extern void pipeline_add(const Change *change);
extern void pipeline_add_record(const char *record);

/* Has the open batch commit, for state that follows from the WAL up to here; returns its number. */
extern int64 pipeline_request_state_commit(void);

/* Between transactions: has the watermark stored if it is below lsn, and decoding has got there. */
extern void pipeline_store_past(XLogRecPtr lsn);

/* Deletes the memory context once no batch can point into it. */
extern void pipeline_retire(MemoryContext context);

/* Keeps batches moving and the status current.  pipeline_sleep also waits for something to do. */
extern void pipeline_pump(void);
extern void pipeline_sleep(long timeout_ms);

/* Call for each change that is read, whether or not it is added. */
extern void pipeline_tick(void);

/* The last batch that has committed, and whether pieces after it wait for their commit. */
extern int64 pipeline_committed_batch(void);
extern bool pipeline_has_uncommitted_pieces(void);

#endif
