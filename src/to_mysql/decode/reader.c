/*
 * reader.c
 *		Holds the slot, and feeds WAL to the decoder without ever blocking on it.
 */
#include "postgres.h"

#include "access/xact.h"
#include "access/xlog_internal.h"
#include "access/xlogutils.h"
#include "miscadmin.h"
#include "replication/decode.h"
#include "replication/logical.h"
#include "replication/slot.h"
#include "replication/snapbuild.h"
#include "replication/syncrep.h"
#include "replication/walsender_private.h"
#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "engine/stream.h"
#include "to_mysql/decode/plugin.h"
#include "to_mysql/decode/reader.h"
#include "to_mysql/decode/spool.h"

#define RECORDS_AT_A_TIME 1000
#define STANDBY_PATIENCE_MS 1000

/* A target that loses its last commits in a crash or a failover is simply fed again. */
#define CONFIRM_DELAY_MS 3000

/* A process holds one slot, so it has one reader. */
typedef struct WalReader
{
	LogicalDecodingContext *decoding;
	XLogRecPtr read_limit;
	XLogRecPtr exhausted_limit; /* the next record does not end below this */
	TimestampTz held_back_since; /* by a standby; or 0 */
	MemoryContext context_outside_catalogs;
	XLogRecPtr awaited; /* the position that the standbys' slots are asked about */
	XLogRecPtr candidate; /* the next position to be confirmed */
	TimestampTz candidate_since;
} WalReader;

static WalReader wal;

XLogRecPtr
reader_acquire_slot(void)
{
	const ReplicationSlot *slot = SearchNamedReplicationSlot(stream_config->slot_name, true);

	if (slot == NULL || slot->data.restart_lsn == InvalidXLogRecPtr || !SlotIsLogical(slot) ||
		strcmp(NameStr(slot->data.plugin), "cdc_bridge") != 0)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("replication slot \"%s\" is lost, and with it the changes not yet applied",
					   stream_config->slot_name),
				errhint("Copy all tables again: %s", stream_call("resync", NULL)));
	if (slot->active_pid != 0)
		ereport(ERROR, errcode(ERRCODE_LOCK_NOT_AVAILABLE),
				errmsg("replication slot \"%s\" is in use by process %d", stream_config->slot_name,
					   (int) slot->active_pid));
	CheckLogicalDecodingRequirements();
	compat_acquire_slot(stream_config->slot_name);
	return MyReplicationSlot->data.confirmed_flush;
}

/* Never reads what a failover to a standby would take back. */
static XLogRecPtr
cap_for_standbys(XLogRecPtr flushed)
{
	XLogRecPtr limit = flushed;

	if (SyncRepStandbyNames != NULL && SyncRepStandbyNames[0] != '\0')
	{
		LWLockAcquire(SyncRepLock, LW_SHARED);
		limit = Min(limit, WalSndCtl->lsn[SYNC_REP_WAIT_FLUSH]);
		LWLockRelease(SyncRepLock);
	}
	if (compat_standby_slots_have(limit))
		return limit;

	/* The slots can only be asked about a given point, so keep asking about the same one. */
	if (wal.awaited <= wal.read_limit)
		wal.awaited = limit;
	return compat_standby_slots_have(wal.awaited) ? wal.awaited : wal.read_limit;
}

static void
refresh_limit(void)
{
	XLogRecPtr flushed = GetFlushRecPtr(NULL);
	XLogRecPtr limit = Max(cap_for_standbys(flushed), wal.read_limit);

	if (limit == flushed || limit > wal.read_limit)
	{
		if (wal.held_back_since != 0)
			stream_set_waiting(WAIT_FOR_SOURCE, NULL);
		wal.held_back_since = 0;
	}
	if (limit < flushed && wal.held_back_since == 0)
		wal.held_back_since = GetCurrentTimestamp();
	else if (limit < flushed &&
			 TimestampDifferenceExceeds(wal.held_back_since, GetCurrentTimestamp(),
										STANDBY_PATIENCE_MS))
		stream_set_waiting(WAIT_FOR_SOURCE, "a standby, which has not confirmed the next changes");
	wal.read_limit = limit;
}

/* Below the limit, the server's own reader never waits. */
static int
read_page(XLogReaderState *state, XLogRecPtr page, int needed, XLogRecPtr record, char *buffer)
{
	int count;

	if (page + needed > wal.read_limit)
		return -1;
	count = read_local_xlog_page(state, page, needed, record, buffer);
	return count < 0 ? count : (int) Min((XLogRecPtr) count, wal.read_limit - page);
}

void
reader_start(XLogRecPtr start_lsn, const OutputPluginCallbacks *callbacks)
{
	MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);

	plugin_decode_in_process(callbacks);
	wal.decoding =
		CreateDecodingContext(start_lsn, NIL, false,
							  XL_ROUTINE(.page_read = read_page, .segment_open = wal_segment_open,
										 .segment_close = wal_segment_close),
							  NULL, NULL, NULL);
	XLogBeginRead(wal.decoding->reader, MyReplicationSlot->data.restart_lsn);
	MemoryContextSwitchTo(caller);

	/* The target has all before this, so no standby's word is needed to read it again. */
	wal.read_limit = start_lsn;
	InvalidateSystemCaches();
}

XLogRecPtr
reader_position(void)
{
	return wal.decoding->reader->EndRecPtr;
}

bool
reader_has_input(void)
{
	refresh_limit();
	return wal.read_limit > reader_position() && wal.read_limit != wal.exhausted_limit;
}

bool
reader_is_caught_up(void)
{
	return !reader_has_input() && wal.held_back_since == 0;
}

long
reader_timeout(void)
{
	/* Nothing wakes us when a standby replies, or when an asynchronous commit is flushed. */
	if (wal.held_back_since != 0)
		return TimestampDifferenceExceeds(wal.held_back_since, GetCurrentTimestamp(), 100) ? 50 : 1;
	return GetXLogInsertRecPtr() > wal.read_limit + SizeOfXLogLongPHD ? 20 : 500;
}

bool
reader_decode(XLogRecPtr stop_lsn)
{
	MemoryContext caller;

	if (!reader_has_input())
		return false;

	spool_steer(wal.decoding);

	/* The WAL reader allocates its buffers when it first needs them. */
	caller = MemoryContextSwitchTo(wal.decoding->context);
	for (int count = 0; count < RECORDS_AT_A_TIME; count++)
	{
		char *error = NULL;

		if (reader_position() >= Min(wal.read_limit, stop_lsn))
			break;
		if (XLogReadRecord(wal.decoding->reader, &error) == NULL)
		{
			if (error != NULL)
				ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
						errmsg("could not read WAL after %X/%X: %s",
							   LSN_FORMAT_ARGS(reader_position()), error));
			wal.exhausted_limit = wal.read_limit;
			break;
		}
		Assert(wal.decoding->reader->ReadRecPtr < wal.read_limit);
		LogicalDecodingProcessRecord(wal.decoding, wal.decoding->reader);
		MemoryContextSwitchTo(wal.decoding->context);
	}
	MemoryContextSwitchTo(caller);
	stream_status.received_lsn = Max(stream_status.received_lsn, reader_position());
	return reader_has_input();
}

void
reader_confirm(XLogRecPtr applied_lsn)
{
	TimestampTz now = GetCurrentTimestamp();

	if (!TimestampDifferenceExceeds(wal.candidate_since, now, CONFIRM_DELAY_MS))
		return;
	Assert(applied_lsn >= wal.candidate);
	if (wal.candidate > MyReplicationSlot->data.confirmed_flush)
	{
		LogicalConfirmReceivedLocation(wal.candidate);
		ReplicationSlotMarkDirty();
	}
	wal.candidate = applied_lsn;
	wal.candidate_since = now;
}

bool
reader_can_open_catalogs(void)
{
	return SnapBuildCurrentState(wal.decoding->snapshot_builder) == SNAPBUILD_CONSISTENT;
}

void
reader_open_catalogs(void)
{
	Assert(reader_can_open_catalogs() && !HistoricSnapshotActive());
	wal.context_outside_catalogs = CurrentMemoryContext;
	SetupHistoricSnapshot(compat_decoding_snapshot(wal.decoding->snapshot_builder), NULL);
	StartTransactionCommand();
}

void
reader_close_catalogs(void)
{
	TeardownHistoricSnapshot(false);
	AbortCurrentTransaction();
	MemoryContextSwitchTo(wal.context_outside_catalogs);
}
