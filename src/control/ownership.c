/*
 * ownership.c
 *		The SQL functions that move a stream to another server: take_over, and those for pg_upgrade.
 *
 * Standbys, clones and restored backups all hold the same streams, and only one server may run
 * each.  A stream's row in cdc_bridge.owners describes the server that last owned it.  A server
 * compares that description with itself, and finds that it is in one of these states:
 *
 * self       It is that server.  Its worker runs.
 * successor  It was a standby of that server, and has been promoted.  Its worker waits until the
 *            owner has been silent at the target for checkin_interval, and then takes the stream.
 *            Where this server is the target, there is no one to wait for.
 * stranger   It is a copy, or it has learnt that it was replaced.  It starts no worker.
 * seizing    take_over has made it self, and the target does not know yet.  Its worker takes the
 *            stream at once, even from an owner that is alive.
 *
 * The functions here change only this server's row.  The worker settles the matter at the target:
 * it raises the epoch there, after which the former owner's commits fail.
 *
 * For example, server A owns a stream in epoch 7, and B is started from a snapshot of A's disk.  B
 * finds that the row describes other files than its own, so it is a stranger.  The user calls
 * take_over on B.  The row now describes B, with a new claim and seizing set.  B's worker writes
 * that claim and epoch 8 to the target and ends A's sessions, and B is self.  A's next worker finds
 * a claim that is not its own, and A becomes a stranger.  If the target holds changes that A made
 * after the snapshot, B's stream fails and asks for a resync.
 *
 * An upgrade is a move too.  A slot does not survive pg_upgrade before 17, and from 17 on only if
 * nothing at all was written after the stream stopped.  So prepare_upgrade drains the stream, takes
 * a fingerprint of each table and drops the slot.  finish_upgrade makes a new slot.  A write in
 * between is in neither slot, but it changes a fingerprint, and that table is copied again.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include "control/guard.h"
#include "control/stream.h"
#include "core/wal.h"
#include "runtime/catalog.h"
#include "runtime/identity.h"
#include "runtime/runtime.h"
#include "runtime/shared.h"

PG_FUNCTION_INFO_V1(cdc_bridge_take_over);
PG_FUNCTION_INFO_V1(cdc_bridge_prepare_upgrade);
PG_FUNCTION_INFO_V1(cdc_bridge_finish_upgrade);

/* The dump has no position, so this is a resync under the original's id. */
static void
take_over_from_dump(const Stream *stream)
{
	StreamConfig *config = catalog_load_config(stream->name);

	config->id = json_get_string(
		catalog_row("SELECT origin_id FROM cdc_bridge.streams WHERE name = $1", stream->name),
		"origin_id");
	if (config->id == NULL || stream->direction->await_turn == NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("stream \"%s\" has no owner to replace", stream->name),
				stream_hint_start(stream));
	stream_prepare_draft(stream, config);
	catalog_query("UPDATE cdc_bridge.streams SET id = origin_id, generation = 2 WHERE name = $1",
				  stream->name);
	identity_seize(stream->name, true);
	stream_set_running(stream, true);
}

Datum
cdc_bridge_take_over(PG_FUNCTION_ARGS)
{
	const Stream *stream = stream_lock(fcinfo);
	const SlotMethods *slot = stream->direction->slot;

	stream_refuse_during_upgrade(stream);
	if (slot != NULL && slot->inspect(stream->slot_name) == SLOT_FOREIGN)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_IN_USE),
			errmsg("the slot of stream \"%s\" belongs to the database that this one is a copy of",
				   stream->name),
			errhint("Drop the stream there first."));
	if (stream->is_draft)
		take_over_from_dump(stream);
	else
	{
		identity_seize(stream->name, true);
		stream_changed(stream);
		stream_notice_if_stopped(stream, "it replaces the owner");
	}
	PG_RETURN_VOID();
}

/* A fingerprint must see all that is committed when it is taken. */
static void
guard_fresh_snapshots(void)
{
	if (IsolationUsesXactSnapshot())
		ereport(ERROR, errcode(ERRCODE_ACTIVE_SQL_TRANSACTION),
				errmsg("an upgrade needs isolation level READ COMMITTED"),
				errhint("SET default_transaction_isolation = 'read committed';"));
}

static XLogRecPtr
last_application_commit(void)
{
	DatabaseEntry *database;
	XLogRecPtr lsn;

	LWLockAcquire(shared->lock, LW_SHARED);
	database = shared_find_database(MyDatabaseId);
	lsn = database != NULL ? pg_atomic_read_u64(&database->last_commit_lsn) : InvalidXLogRecPtr;
	LWLockRelease(shared->lock);
	return lsn;
}

static const char *
take_fingerprints(const char *name)
{
	return json_get_string(catalog_row("SELECT cdc_bridge.fingerprints($1)::text AS marks", name),
						   "marks");
}

Datum
cdc_bridge_prepare_upgrade(PG_FUNCTION_ARGS)
{
	const char *fingerprints = "{}";
	XLogRecPtr last_commit;
	XLogRecPtr drained_lsn;
	const Stream *stream;

	guard_writable(fcinfo);
	guard_not_null(fcinfo, 1, "check_rows");
	guard_fresh_snapshots();
	stream = stream_find(fcinfo);
	stream_refuse_during_upgrade(stream);
	runtime_wait_for_sync(stream->name, PG_INT64_MAX);

	last_commit = last_application_commit();
	if (PG_GETARG_BOOL(1) && stream->direction->slot != NULL)
		fingerprints = take_fingerprints(stream->name);
	drained_lsn = wal_flush_inserted();
	runtime_wait_for_sync(stream->name, PG_INT64_MAX);
	stream = stream_lock(fcinfo);
	runtime_stop_worker(stream->slot_name);

	/* The target would not be what the fingerprints describe. */
	if (stream->direction->slot != NULL && last_application_commit() != last_commit)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_IN_USE), errmsg("the database is still being written"),
			errhint("Stop the applications, and call prepare_upgrade again. The stream goes on."));
	catalog_query("UPDATE cdc_bridge.owners SET fingerprints = $2::jsonb, drained_lsn = $3::pg_lsn"
				  " WHERE stream = $1",
				  stream->name, fingerprints, catalog_lsn(drained_lsn));
	stream_set_running(stream, false);
	runtime_drop_at_commit(stream->slot_name, stream->direction, NULL);
	PG_RETURN_VOID();
}

/* With the new slot in place, so that no write is missed by both. */
static void
resync_written_tables(const Stream *stream)
{
	List *rows = catalog_query(
		"WITH written AS (INSERT INTO cdc_bridge.table_rules AS r (stream, table_id, relid, resync)"
		" SELECT $1, key, key::oid, 1 FROM cdc_bridge.owners o, jsonb_each(CASE"
		" WHEN o.fingerprints <> '{}' THEN cdc_bridge.fingerprints($1) END)"
		" WHERE o.stream = $1 AND value IS DISTINCT FROM o.fingerprints->key"
		" ON CONFLICT (stream, table_id) DO UPDATE SET resync = r.resync + 1 RETURNING relid)"
		" SELECT relid::text FROM written ORDER BY 1",
		stream->name);
	ListCell *cell;

	foreach(cell, rows)
		ereport(WARNING, errmsg("table %s was written after prepare_upgrade, and is copied again",
								json_get_string(lfirst(cell), "relid")));
}

Datum
cdc_bridge_finish_upgrade(PG_FUNCTION_ARGS)
{
	const Stream *stream = stream_lock(fcinfo);

	guard_fresh_snapshots();
	if (!stream->awaits_upgrade)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("stream \"%s\" is not prepared for an upgrade", stream->name),
			errhint(
				"If the server was upgraded without prepare_upgrade, call take_over and then resync."));
	if (!stream_ensure_slot(stream->direction, stream->slot_name))
		ereport(ERROR, errcode(ERRCODE_ACTIVE_SQL_TRANSACTION),
				errmsg("cannot finish an upgrade in a transaction that has written"),
				errhint("Call finish_upgrade for each stream in a transaction of its own."));
	resync_written_tables(stream);
	identity_seize(stream->name, false);
	catalog_query(
		"UPDATE cdc_bridge.owners SET fingerprints = NULL, forked_lsn = NULL, resumed_lsn ="
		" (SELECT confirmed_flush_lsn FROM pg_replication_slots WHERE slot_name = $2)"
		" WHERE stream = $1",
		stream->name, stream->slot_name);
	stream_set_running(stream, true);
	PG_RETURN_VOID();
}
