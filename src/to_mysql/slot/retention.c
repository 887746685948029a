/*
 * retention.c
 *		Keeps a stream's slot from filling the source's disk.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "storage/standby.h"
#include "utils/builtins.h"
#include "to_mysql/slot/retention.h"
#include "to_mysql/slot/slot.h"

#define RESTART_POINT_DISTANCE ((XLogRecPtr) 16 * 1024 * 1024)

static char *
pretty_size(int64 bytes)
{
	return TextDatumGetCString(DirectFunctionCall1(pg_size_pretty, Int64GetDatum(bytes)));
}

static void
warn(Supervised *stream, int64 retained)
{
	const char *message =
		psprintf("the slot retains %s of WAL, and max_retained_wal is %s", pretty_size(retained),
				 pretty_size(stream->options.max_retained_wal));

	ereport(WARNING, errmsg("cdc_bridge stream \"%s\": %s", stream->name, message),
			errhint("Past the limit the slot is dropped, and the stream needs a resync."));
	record_event(stream, "wal_warning", "message", message);
	stream->warned_of_wal = true;
}

static void
drop_slot(void *slot_name)
{
	slot_drop(slot_name);
}

static void
give_up_slot(Supervised *stream, int64 retained)
{
	const ErrorData *caught = transact(drop_slot, stream->slot_name);
	StreamError error;

	transact_warn(caught, "drop replication slot", stream->slot_name);
	if (caught != NULL)
		return;
	error = stream_error(
		ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
		psprintf("the stream's slot was dropped: it retained %s of WAL, and max_retained_wal is %s",
				 pretty_size(retained), pretty_size(stream->options.max_retained_wal)),
		NULL,
		psprintf("Changes are missing, so copy the tables again: SELECT cdc_bridge.resync(%s);",
				 quote_literal_cstr(stream->name)));
	stream_fail(stream, &error);
}

/*
 * A slot can let go of WAL only up to a record of the running transactions.  The server writes one
 * every 15 seconds, and under load that is a lot of WAL.
 */
static void
offer_restart_point(Supervised *stream)
{
	XLogRecPtr end = GetXLogWriteRecPtr();

	if (stream->restart_point == InvalidXLogRecPtr)
		stream->restart_point = end;
	else if (end > stream->restart_point + RESTART_POINT_DISTANCE && XLogLogicalInfoActive())
		stream->restart_point = LogStandbySnapshot();
}

bool
retention_enforce(Supervised *stream)
{
	int64 limit = stream->options.max_retained_wal;
	XLogRecPtr restart_lsn = InvalidXLogRecPtr;
	int64 retained = 0;

	offer_restart_point(stream);
	slot_inspect(stream->slot_name, &restart_lsn);
	if (restart_lsn != InvalidXLogRecPtr)
		retained = (int64) (GetXLogWriteRecPtr() - restart_lsn);
	if (limit <= 0 || retained < limit / 4)
	{
		stream->warned_of_wal = false;
		return false;
	}
	if (retained > limit / 2 && !stream->warned_of_wal)
		warn(stream, retained);
	if (retained <= limit)
		return false;
	if (stream->worker.handle != NULL)
		process_stop(stream);
	else
		give_up_slot(stream, retained);
	return true;
}
