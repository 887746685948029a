/*
 * stream.h
 *		The one stream that this worker serves, and what it says of itself.
 */
#ifndef CDC_ENGINE_STREAM_H
#define CDC_ENGINE_STREAM_H

#include "engine/status.h"
#include "model/config.h"

extern const StreamConfig *stream_config;

/* Each part of the worker keeps its own fields current; stream_publish makes them visible. */
extern WorkerStatus stream_status;

/* What the worker waits for, most pressing first.  waiting_on shows the first that is set. */
typedef enum WaitCause
{
	WAIT_FOR_BATCH,
	WAIT_FOR_QUERY,
	WAIT_FOR_SOURCE,
	WAIT_FOR_COPIER,
	WAIT_FOR_INDEXES,
	WAIT_FOR_COMPARER,
	WAIT_FOR_REPLICA,
	WAIT_CAUSES
} WaitCause;

/* The state of the engine's parts in this process.  Each is set when that part is started. */
typedef struct StreamParts
{
	struct Batcher *batcher;
	struct Pipeline *pipeline;
	struct Tables *tables;

	/* Kept by stream.c. */
	char waits[WAIT_CAUSES][STATUS_TEXT_SIZE];
	char activity[2 * STATUS_TEXT_SIZE]; /* as pg_stat_activity shows it */
} StreamParts;

extern StreamParts stream_parts;

/* words is NULL once the wait is over. */
extern void stream_set_waiting(WaitCause cause, const char *words);
extern void stream_publish(void);

/* Called by stream_publish, which the worker passes through wherever it works or waits. */
extern void (*stream_publish_hook)(void);

/* Records an event about a table, with one more detail unless key is NULL. */
extern void stream_event(const char *kind, const char *table_name, const char *key,
						 const char *value);

/* Whether skip_transaction has named this position. */
extern bool stream_skips(XLogRecPtr position);

/* "SELECT cdc_bridge.function('stream', 'argument');" for a hint.  argument may be NULL. */
extern char *stream_call(const char *function, const char *argument);

/* The ways past a rejected row, for a hint.  position is NULL for a copied one. */
extern char *stream_skip_hint(const char *position);

/*
 * Call before failing over a change of the table.  Unless the worker was started for it, this
 * restarts the worker to commit all earlier transactions first, so that the stream stops just
 * before the one at fault.  commit_lsn is invalid for a copied row.
 */
extern void stream_prepare_failure(Oid relid, XLogRecPtr commit_lsn);

#endif
