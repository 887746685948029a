/*
 * status.h
 *		What a stream worker tells its supervisor, and learns from it.
 *
 * The worker may not write tables, so small live figures go into shared memory and everything else
 * into a queue of JSON reports, which the supervisor records in order.  Nothing here blocks or
 * needs a transaction, and a worker that is frozen in any of these calls holds up no reader.
 *
 * Errors need no call: the worker throws, and the process ends.  SQLSTATE classes 08, 40, 53 and 57
 * and 55P03 and 55006 are retried with backoff; all others fail it.  Row values and a server's own
 * words belong in the error's detail, which pg_monitor does not see, never in its message or hint.
 */
#ifndef CDC_ENGINE_STATUS_H
#define CDC_ENGINE_STATUS_H

#include "access/xlogdefs.h"
#include "datatype/timestamp.h"
#include "port/atomics.h"
#include "storage/shm_mq.h"

#define STATUS_MAX_TABLES 32
#define STATUS_TEXT_SIZE 256

typedef enum WorkerPhase
{
	PHASE_STARTING,
	PHASE_STANDBY, /* it waits for the owner to fall silent */
	PHASE_COPYING, /* some table is not yet streaming */
	PHASE_STREAMING
} WorkerPhase;

typedef struct WorkerStatus
{
	WorkerPhase phase;
	int64 epoch;
	XLogRecPtr received_lsn; /* read and decoded */
	XLogRecPtr applied_lsn; /* the watermark that the target has committed */

	/*
	 * All that concerns the stream before this point is applied.  It runs ahead of applied_lsn over
	 * WAL that holds nothing to apply, and it is what lag_bytes is measured from.
	 */
	XLogRecPtr current_lsn;
	TimestampTz oldest_unapplied; /* that change's commit time; 0 when the worker knows of none */
	TimestampTz source_behind_since; /* since when a replica that is the source lags; else 0 */
	int64 lag_bytes; /* of the source's log; the views measure WAL by themselves */
	bool has_work; /* changes, a copy or DDL are outstanding */
	uint64 commits; /* rises with each commit at the target: real progress */
	uint64 effort; /* rises while a large transaction, a long read or an index build gets on */
	char waiting_on[STATUS_TEXT_SIZE]; /* empty unless a wait has lasted; no row values */
	int ntables; /* the tables that the oldest outstanding work concerns */
	Oid tables[STATUS_MAX_TABLES];
} WorkerStatus;

/* Makes the worker's figures visible.  Costs about one copy of the struct. */
extern void status_publish(const WorkerStatus *status);

/*
 * Queues a report, a JSON object in the database's encoding, with one of these kinds:
 *
 * tables     {lsn, complete, tables: [{relid, gone, table_id, table_name, target_table, state,
 *            rows_copied, copy_percent, copy_eta (seconds), inserts, updates, deletes, columns:
 *            [{column_name, source_type, target_name, target_type}]}]}.  The tables that changed;
 *            with complete, all there are.  The three counts are increments.  columns is left out
 *            if unchanged.
 * event      {event, detail: {}}
 * rejected   {batch, rows: [{table_name, source_position, ordinal, action, row_data, error}]}.  May
 *            be repeated; rows that agree in table_name, source_position and ordinal are one row.
 * syncpoints {suppressed, capped, retention, syncpoints: [{scheduled_at, source_lsn,
 *            target_position, copy_complete, created_at}]}.  Totals, and times in UTC.  May repeat.
 * withheld   {receipt, notes}: see withheld.h.  The receipt is a number that no earlier one had.
 * generation {generation}: the target has begun it.
 * owned      {claim, seized, server}: the target names this server as the owner.
 * deposed    {claim, server, forked_lsn}: it names another, which this one does not succeed.
 * synced     {ticket}: releases wait_for_sync, once all earlier reports are recorded.
 */
extern void status_report(const char *json);

/* An event's report, with table_name and one more key as its detail.  Either may be NULL. */
extern char *status_event_report(const char *kind, const char *table_name, const char *key,
								 const char *value);

/* Passes queued reports on, as far as there is room; returns the bytes still queued. */
extern Size status_flush_reports(void);

/* The highest batch whose "rejected" report from this worker is durably recorded, or 0. */
extern int64 status_recorded_batch(void);

/* The receipt of the latest report that had one and is durably recorded. */
extern int64 status_recorded_receipt(void);

/*
 * The newest wait_for_sync call that has not been released and that saw no newer definition than
 * this worker's: its ticket, or 0, and the flushed WAL position that it waits for.  The caller of
 * wait_for_sync sets the worker's latch.
 */
extern uint64 status_sync_request(XLogRecPtr *lsn);

/* The source_behind_since that was last published, also by an earlier worker. */
extern TimestampTz status_source_behind_since(void);

/* Where the latest heartbeat's commit ends.  The worker moves the target's watermark past it. */
extern XLogRecPtr status_beat_lsn(void);

/* Names the table that the coming error is about; InvalidOid for none. */
extern void status_blame_table(Oid relid);

/* Ends the worker with no error recorded.  Its reports say whether another is started. */
extern void status_end_quietly(void) __attribute__((noreturn));

/*
 * Ends the worker, to be started again at once and with no error recorded.  The next worker gets
 * the position from status_isolated_lsn, and commits all earlier transactions before it tries that.
 */
extern void status_restart_isolating(XLogRecPtr commit_lsn);
extern XLogRecPtr status_isolated_lsn(void);

/* The handle of a line that a SQL function has left for the worker, or DSM_HANDLE_INVALID. */
extern uint32 status_take_caller(void);

/* While on, each commit in this database sets the worker's latch.  Cheap to toggle. */
extern void status_wake_on_commit(bool on);

/*
 * The shared memory behind all this, and its other end.  There is no lock, because a worker may be
 * frozen at any instruction.
 */
typedef struct PublishedStatus
{
	WorkerStatus status;
	TimestampTz progress_at; /* of the latest commit that got the stream further */
	uint32 version;
} PublishedStatus;

typedef struct StatusChannel
{
	/* The one writer fills the copy that readers are not directed to, and then directs them. */
	pg_atomic_uint32 version;
	PublishedStatus copies[2];

	pg_atomic_uint64 sync_lsn; /* written before sync_ticket */
	pg_atomic_uint64 sync_ticket;
	pg_atomic_uint64 released_ticket;
	pg_atomic_uint64 beat_lsn;
	pg_atomic_uint64 recorded_batch;
	pg_atomic_uint64 recorded_receipt;
	pg_atomic_uint32 wake_on_commit;
	pg_atomic_uint32 caller; /* a dsm_handle; set only while it is invalid, which is 0 */

	/* The worker's while it lives; the supervisor reads them afterwards. */
	Oid blamed_table;
	bool restart_at_once;
	XLogRecPtr isolated_lsn;
} StatusChannel;

extern void status_channel_init(StatusChannel *channel);
extern void status_channel_read(StatusChannel *channel, PublishedStatus *copy);

/* For the worker, or for the supervisor while there is none. */
extern void status_channel_write(StatusChannel *channel, const PublishedStatus *published);

/* Makes this process the worker that the calls above speak for. */
extern void status_attach(StatusChannel *channel, shm_mq_handle *queue);

#endif
