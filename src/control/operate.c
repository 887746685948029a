/*
 * operate.c
 *		The SQL functions that run a stream: start, stop, wait, and skip a transaction.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "control/guard.h"
#include "control/stream.h"
#include "core/spelling.h"
#include "model/option_value.h"
#include "runtime/catalog.h"
#include "runtime/runtime.h"

PG_FUNCTION_INFO_V1(cdc_bridge_start_stream);
PG_FUNCTION_INFO_V1(cdc_bridge_stop_stream);
PG_FUNCTION_INFO_V1(cdc_bridge_wait_for_sync);
PG_FUNCTION_INFO_V1(cdc_bridge_skip_transaction);

Datum
cdc_bridge_start_stream(PG_FUNCTION_ARGS)
{
	const Stream *stream = stream_lock(fcinfo);

	if (!runtime_end_crash_pauses(stream->slot_name) && stream->is_running &&
		strcmp(stream->state, "failed") != 0 && strcmp(stream->state, "retrying") != 0)
		PG_RETURN_VOID();
	stream_refuse_during_upgrade(stream);
	if (stream->is_draft)
		stream_prepare_draft(stream, catalog_load_config(stream->name));
	stream_set_running(stream, true);
	PG_RETURN_VOID();
}

Datum
cdc_bridge_stop_stream(PG_FUNCTION_ARGS)
{
	const Stream *stream = stream_lock(fcinfo);

	if (stream->is_running)
		stream_set_running(stream, false);
	runtime_stop_worker(stream->slot_name);
	PG_RETURN_VOID();
}

Datum
cdc_bridge_wait_for_sync(PG_FUNCTION_ARGS)
{
	int64 timeout;

	guard_primary(fcinfo);
	timeout = PG_ARGISNULL(1) ? PG_INT64_MAX : interval_microseconds(PG_GETARG_INTERVAL_P(1));
	if (timeout < 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("timeout must not be negative"), errhint("Give NULL for no timeout."));
	runtime_wait_for_sync(stream_peek_name(fcinfo), timeout);
	PG_RETURN_VOID();
}

/* Skipping loses data for good, so a slip of the hand must not hit another transaction. */
static void
require_named(const Stream *stream, const char *lsn, const char *position)
{
	JsonbContainer *row = catalog_row(
		"SELECT f.applied_lsn > $2::pg_lsn AS passed,"
		" concat_ws(' ', e.error, e.hint) ~ ($$\\m$$ || regexp_replace($3, $$\\W$$, $$\\\\\\&$$, 'g')"
		" || $$\\M$$) AS named"
		" FROM cdc_bridge.stream_facts f"
		" LEFT JOIN cdc_bridge.stream_states e ON e.stream = f.name WHERE f.name = $1",
		stream->name, lsn, position);

	if (json_get_bool(row, "passed"))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("stream \"%s\" has already passed %s", stream->name, position));
	if (!json_get_bool(row, "named"))
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("stream \"%s\" has not failed on a transaction at %s", stream->name, position),
			errhint("Take the position from last_error in cdc_bridge.stream_status."));
}

Datum
cdc_bridge_skip_transaction(PG_FUNCTION_ARGS)
{
	const Stream *stream = stream_lock(fcinfo);
	const Source *source = stream->direction->source;
	const char *text = spelling_trim(required_text_argument(fcinfo, 1, "source_position"));
	const char *position = catalog_lsn(source->parse_position(&text));

	if (position == NULL)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
			errmsg("\"%s\" is not a source position", spelling_excerpt(text)),
			errhint("Give it as the stream's error does, such as '%s'.", source->example_position));
	require_named(stream, position, text);
	catalog_query("INSERT INTO cdc_bridge.skipped_transactions VALUES ($1, $2::pg_lsn)"
				  " ON CONFLICT DO NOTHING",
				  stream->name, position);
	stream_changed(stream);
	PG_RETURN_VOID();
}
