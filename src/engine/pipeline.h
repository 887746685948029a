/*
 * pipeline.h
 *		Takes a source's transactions, and tracks how far the sink has committed them.
 *
 * A worker has one pipeline.  Any call that adds to it may wait for room, and may throw what the
 * target reported.
 */
#ifndef CDC_ENGINE_PIPELINE_H
#define CDC_ENGINE_PIPELINE_H

#include "engine/batcher.h"
#include "engine/sink.h"
#include "engine/source.h"

/* Goes on from the checkpoint that the sink has stored. */
extern void pipeline_start(const Source *source, const Sink *sink, const Checkpoint *checkpoint);

/* The checkpoint once all that was added has committed, and the one that the sink has now. */
extern Checkpoint *pipeline_position(void);
extern const Checkpoint *pipeline_committed(void);

/* These bracket a source transaction.  end is the position after it. */
extern void pipeline_begin(TimestampTz commit_time);
extern void pipeline_end(XLogRecPtr end);

/*
 * For a sink that may have to commit within a transaction: the transaction commits at that
 * position, and its changes before the one with this number have been added or were applied
 * earlier.
 */
extern void pipeline_set_ordinal(XLogRecPtr commit_lsn, int64 next_ordinal);

/* Between transactions: all of the log before lsn is read.  Seals the batch if it is full. */
extern void pipeline_advance(XLogRecPtr lsn);

/* Both copy their argument into the open batch.  A record is one for rejected_rows. */
extern void pipeline_add(const Change *change);
extern void pipeline_add_record(const char *record);

/* Commits all that was added, and the checkpoint even if nothing was, and waits for that. */
extern void pipeline_store(void);

/* Between transactions: has the checkpoint stored if it is below lsn, and reading has got there. */
extern void pipeline_store_past(XLogRecPtr lsn);

/* With no batch in flight, the sink has stored the current position by itself. */
extern void pipeline_note_commit(void);

/* Deletes the memory context once no batch can point into it. */
extern void pipeline_retire(MemoryContext context);

/* Brings stream_status up to date, and publishes it. */
extern void pipeline_publish(void);

/* Keeps batches moving and the status current.  pipeline_sleep also waits for something to do. */
extern void pipeline_pump(void);
extern void pipeline_sleep(long timeout_ms);

/* Call for each change that is read, whether or not it is added. */
extern void pipeline_tick(void);

#endif
