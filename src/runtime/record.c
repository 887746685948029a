/*
 * record.c
 *		Writes a stream's reports, state and watermarks into the extension's tables.
 *
 * What cannot be written now, because of a lock, stays in memory and is written later, in order.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "runtime/catalog.h"
#include "runtime/stream.h"

/* The watermarks of quiet tables are rewritten no faster than this, to keep the WAL small. */
#define TIME_PER_TABLE (USECS_PER_SEC / 4)

/* A timestamptz as the server holds it. */
#define MICROSECONDS(column)                                                                       \
	"(extract(epoch FROM " column " - timestamptz '2000-01-01 00:00+00') * 1000000)::bigint"       \
	" AS " column

typedef struct Round
{
	Supervised *stream;
	bool all_tables;
	bool written;
	int64 ntables;
	int64 batch; /* the highest that the reports name */
	int64 receipt; /* the latest */
	uint64 ticket;
} Round;

void
record_report(Supervised *stream, const char *json, Size size)
{
	MemoryContext previous = MemoryContextSwitchTo(stream->context);

	stream->recording.reports = lappend(stream->recording.reports, pnstrdup(json, size));
	MemoryContextSwitchTo(previous);
}

void
record_event(Supervised *stream, const char *kind, const char *key, const char *value)
{
	const char *json = status_event_report(kind, NULL, key, value);

	record_report(stream, json, strlen(json));
}

static void
write_report(Round *round, const char *json)
{
	Supervised *stream = round->stream;
	JsonbContainer *report = json_parse(json);
	const char *kind = json_get_string(report, "kind");

	if (kind != NULL && strcmp(kind, "synced") == 0)
	{
		round->ticket = json_get_int(report, "ticket");
		round->all_tables = true;
		if (stream->worker.handle != NULL)
			stream_note_progress(stream);
		return;
	}
	if (kind != NULL && strcmp(kind, "deposed") == 0)
		stream->is_anothers = true;
	catalog_query("SELECT cdc_bridge.record_report($1, $2::jsonb)", stream->name, json);
	round->batch = Max(round->batch, json_get_int(report, "batch"));
	if (json_get_int(report, "receipt") != 0)
		round->receipt = json_get_int(report, "receipt");
}

static const char *
text_or_null(const char *text)
{
	return text[0] != '\0' ? text : NULL;
}

static void
write_state(const Supervised *stream)
{
	const WorkerStatus *status = &stream->progress.seen.status;
	const StreamError *error = &stream->error;

	catalog_query("UPDATE cdc_bridge.stream_states SET epoch = nullif($2::bigint, 0),"
				  " received_lsn = $3::pg_lsn, applied_lsn = $4::pg_lsn, current_lsn = $5::pg_lsn,"
				  " behind_since = $6::timestamptz, last_progress_at = $7::timestamptz,"
				  " started = $8::boolean, revision = $9::bigint, failed = $10::boolean,"
				  " retry_count = $11::integer, error_code = nullif($12::integer, 0), error = $13,"
				  " error_detail = $14, hint = $15, error_relid = nullif($16::oid, 0)"
				  " WHERE stream = $1",
				  stream->name, catalog_int(status->epoch), catalog_lsn(status->received_lsn),
				  catalog_lsn(status->applied_lsn), catalog_lsn(status->current_lsn),
				  catalog_time(stream->progress.assessment.behind_since),
				  catalog_time(stream->progress.seen.progress_at), catalog_int(stream->started),
				  catalog_int(stream->revision), catalog_int(stream->failed),
				  catalog_int(stream->retry_count), catalog_int(error->code),
				  text_or_null(error->message), text_or_null(error->detail),
				  text_or_null(error->hint), catalog_int(error->relid));
}

void
record_restore(Supervised *stream)
{
	JsonbContainer *row = catalog_row(
		"SELECT epoch, received_lsn - '0/0' AS received, applied_lsn - '0/0' AS applied,"
		" current_lsn - '0/0' AS current, started, revision, failed, error_code, error,"
		" error_detail, hint, error_relid::bigint,"
		" " MICROSECONDS("behind_since") ", " MICROSECONDS(
			"last_progress_at") " FROM cdc_bridge.stream_states WHERE stream = $1",
		stream->name);
	WorkerStatus *status = &stream->progress.seen.status;
	Assessment *assessment = &stream->progress.assessment;

	if (row == NULL)
		return;
	stream->revision = json_get_int(row, "revision");
	status->epoch = json_get_int(row, "epoch");
	status->received_lsn = json_get_int(row, "received");
	status->applied_lsn = json_get_int(row, "applied");
	status->current_lsn = json_get_int(row, "current");
	stream->progress.seen.progress_at = json_get_int(row, "last_progress_at");
	assessment->behind_since = json_get_int(row, "behind_since");
	if (assessment->behind_since != 0)
		assessment->behind_lsn = status->current_lsn + 1;
	stream->started = json_get_bool(row, "started");
	stream->failed = json_get_bool(row, "failed");
	if (stream->failed)
	{
		stream->error =
			stream_error((int) json_get_int(row, "error_code"), json_get_string(row, "error"),
						 json_get_string(row, "error_detail"), json_get_string(row, "hint"));
		stream->error.relid = (Oid) json_get_int(row, "error_relid");
	}
	stream->recording.dirty = true;
}

/* The row lock keeps the stream from being dropped, or replaced by another of its name. */
static void
write_round(void *arg)
{
	Round *round = arg;
	const Supervised *stream = round->stream;
	ListCell *cell;

	if (!catalog_is_installed() || catalog_query("SELECT FROM cdc_bridge.streams"
												 " WHERE slot_name = $1 FOR KEY SHARE SKIP LOCKED",
												 stream->slot_name) == NIL)
		return;
	catalog_query("INSERT INTO cdc_bridge.stream_states (stream) VALUES ($1)"
				  " ON CONFLICT DO NOTHING",
				  stream->name);
	foreach(cell, stream->recording.reports)
		write_report(round, lfirst(cell));
	write_state(stream);
	round->ntables = json_get_int(
		catalog_row("SELECT cdc_bridge.record_watermarks($1, $2::boolean), (SELECT count(*)"
					" FROM cdc_bridge.table_states WHERE stream = $1 AND $2::boolean) AS ntables",
					stream->name, catalog_int(round->all_tables)),
		"ntables");
	round->written = true;
}

static void
discard_reports(Recording *recording)
{
	list_free_deep(recording->reports);
	recording->reports = NIL;
}

static void
tell_waiters(const Round *round)
{
	Supervised *stream = round->stream;
	StreamEntry *entry = stream->entry;

	if (entry == NULL)
		return;
	if (round->ticket != 0)
	{
		stream->progress.assessment.stalled_since = 0;
		progress_publish(stream);
		pg_atomic_write_u64(&entry->channel.released_ticket, round->ticket);
	}
	if (round->batch != 0)
		pg_atomic_write_u64(&entry->channel.recorded_batch, round->batch);
	if (round->receipt != 0)
		pg_atomic_write_u64(&entry->channel.recorded_receipt, round->receipt);
	if (round->batch != 0 || round->receipt != 0)
		shared_wake_worker(entry);
}

static void
finish_round(const Round *round, TimestampTz now)
{
	Recording *recording = &round->stream->recording;

	tell_waiters(round);
	if (recording->dirty || round->ticket != 0)
		shared_announce_news();
	discard_reports(recording);
	recording->dirty = false;
	recording->stream_lsn = round->stream->progress.seen.status.applied_lsn;
	recording->stream_due = now + SUPERVISOR_TICK / 2;
	if (round->all_tables)
	{
		recording->tables_lsn = recording->stream_lsn;
		recording->tables_due = now + round->ntables * TIME_PER_TABLE;
	}
}

/* Reports that can never be written must not block the state for ever, nor vanish unnoticed. */
static void
handle_failure(Supervised *stream, const ErrorData *caught)
{
	transact_warn(caught, "record the state of stream", stream->name);
	if (stream_error_is_transient(caught->sqlerrcode))
		return;
	discard_reports(&stream->recording);
	if (!stream->failed)
	{
		StreamError error =
			stream_error(caught->sqlerrcode, "the stream's state could not be recorded",
						 caught->message, "The server's log says why.");

		stream_fail(stream, &error);
	}
}

void
record_stream(Supervised *stream, TimestampTz now)
{
	Recording *recording = &stream->recording;
	XLogRecPtr applied_lsn = stream->progress.seen.status.applied_lsn;
	bool tables_due = applied_lsn != recording->tables_lsn && now >= recording->tables_due;
	bool positions_due =
		(applied_lsn != recording->stream_lsn || tables_due) && now >= recording->stream_due;
	Round round = {.stream = stream, .all_tables = tables_due || recording->dirty};
	const ErrorData *caught;

	if (now < recording->blocked_until ||
		(recording->reports == NIL && !recording->dirty && !positions_due))
		return;
	progress_publish(stream);
	caught = transact(write_round, &round);
	if (caught != NULL)
	{
		recording->blocked_until = now + SUPERVISOR_TICK / 2;
		handle_failure(stream, caught);
	}
	else if (round.written)
	{
		/* The queue may hold more. */
		if (recording->reports != NIL && stream->worker.handle != NULL)
			SetLatch(MyLatch);
		finish_round(&round, now);
	}
}
