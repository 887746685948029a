/*
 * cutover.c
 *		The SQL function that hands the target over to the application, and ends the stream.
 *
 * It locks no source table, which would make the application's statements wait or fail.  Instead it
 * looks for writes before, between and after the parts of its work, and gives up if there are any.
 */
#include "postgres.h"

#include "funcapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"
#include "utils/tuplestore.h"

#include "control/guard.h"
#include "control/stream.h"
#include "core/retry.h"
#include "core/wal.h"
#include "engine/cutover.h"
#include "runtime/catalog.h"
#include "runtime/identity.h"
#include "runtime/runtime.h"

/* How long the source must have gone without a write before the target is touched. */
#define QUIET_MS 1000

PG_FUNCTION_INFO_V1(cdc_bridge_cutover);

typedef struct CutoverRun
{
	const Stream *stream;
	const StreamConfig *config;
	const CutoverMethods *methods;
	XLogRecPtr called_at;
	bool sealed;
} CutoverRun;

static const char *const outcome_names[] = {"planned", "done", "manual", "not_carried_over"};

static void
refuse_writes(const CutoverRun *run, const char *evidence)
{
	const char *name = run->stream->name;

	if (evidence == NULL)
		return;
	ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
			errmsg("cannot cut over stream \"%s\" while its source is being written", name),
			errdetail("%s", evidence),
			run->sealed ? errhint("Stop the writes and call cutover again. The target takes no more"
								  " changes, so if any has committed, first run: SELECT "
								  "cdc_bridge.resync(%s);",
								  quote_literal_cstr(name))
						: errhint("The stream goes on. Stop the writes and call cutover again."));
}

/* In this order, a transaction that commits between the two looks is seen by the second. */
static void
require_quiet(const CutoverRun *run, Cutover *cutover)
{
	refuse_writes(run, run->methods->find_writer(run->config));
	refuse_writes(run, run->methods->find_change(cutover, run->called_at));
}

static CutoverRun
begin_run(FunctionCallInfo fcinfo)
{
	CutoverRun run = {.stream = stream_find(fcinfo), .called_at = wal_flush_inserted()};

	stream_refuse_draft(run.stream);
	if (!identity_owns_stream(run.stream->name))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("this server does not own stream \"%s\"", run.stream->name),
				errhint("Call cutover on the owner, or first call cdc_bridge.take_over."));
	run.methods = run.stream->direction->cutover;
	stream_require_methods(run.stream->direction, run.methods, "cutover");
	run.config = catalog_load_config(run.stream->name);
	if (run.methods->check_source != NULL)
		run.methods->check_source(run.config);
	run.sealed = run.methods->is_sealed(run.config);

	/* The next worker judges the change, and wait_for_sync waits for that. */
	if (!run.sealed && run.methods->target_was_changed != NULL &&
		run.methods->target_was_changed(run.config))
		runtime_stop_worker(run.stream->slot_name);
	return run;
}

/* Returns with the worker ended, and the lock that keeps it so. */
static void
drain(CutoverRun *run, FunctionCallInfo fcinfo)
{
	TimestampTz quiet_until = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), QUIET_MS);
	const Stream *locked;

	refuse_writes(run, run->methods->find_writer(run->config));
	if (!run->sealed)
		runtime_wait_for_sync(run->stream->name, PG_INT64_MAX);
	sleep_until(quiet_until);
	locked = stream_lock(fcinfo);
	if (strcmp(locked->slot_name, run->stream->slot_name) != 0 ||
		locked->revision != run->stream->revision)
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("stream \"%s\" was changed during its cutover", locked->name),
				errhint("Call cutover again."));
	runtime_stop_worker(locked->slot_name);
}

static void
end_stream(const CutoverRun *run)
{
	const char *name = run->stream->name;
	StreamConfig ended = *run->config;

	ended.is_cut_over = true;
	runtime_drop_at_commit(ended.slot_name, ended.direction, &ended);
	stream_changed(run->stream);
	catalog_query("WITH secret AS (DELETE FROM cdc_bridge.secrets WHERE stream = $1),"
				  " tables AS (DELETE FROM cdc_bridge.table_states WHERE stream = $1),"
				  " beat AS (DELETE FROM cdc_bridge.heartbeat WHERE slot_name = $2)"
				  " UPDATE cdc_bridge.streams SET wanted = 'cut_over' WHERE name = $1",
				  name, ended.slot_name);
	catalog_query("SELECT cdc_bridge.record_event($1, 'cut_over', NULL)", name);
}

/* The user has never said that a suspected table is to stay behind. */
static void
list_held_back(Cutover *cutover, bool refuses_suspected)
{
	const char *name = cutover->config->name;
	ListCell *cell;

	foreach(cell,
			catalog_query_with(CATALOG_LATEST,
							   "SELECT table_name, reason, state = 'suspected' AS is_suspected,"
							   " cdc_bridge.release_hint($1, table_name, NULL) AS hint"
							   " FROM cdc_bridge.withholdings WHERE stream = $1 AND state <> 'sent'"
							   " AND starts_with(key, 'table ') AND reason IS NOT NULL ORDER BY 1",
							   name))
	{
		const char *table = json_get_string(lfirst(cell), "table_name");
		const char *reason = json_get_string(lfirst(cell), "reason");
		const char *hint = json_get_string(lfirst(cell), "hint");
		bool is_suspected = json_get_bool(lfirst(cell), "is_suspected");

		if (is_suspected)
			hint = psprintf("%s To leave it behind: SELECT cdc_bridge.remove_table(%s, %s);", hint,
							quote_literal_cstr(name), quote_literal_cstr(table));
		if (is_suspected && refuses_suspected)
			ereport(
				ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot cut over stream \"%s\" while table %s is held back", name, table),
				errdetail("The target lacks it, because %s.", reason), errhint("%s", hint));
		cutover_add_item(cutover, psprintf("table %s", table), CUTOVER_NOT_CARRIED_OVER,
						 psprintf("%s. %s", reason, hint));
	}
}

static Cutover *
carry_out(CutoverRun *run, FunctionCallInfo fcinfo)
{
	Cutover *cutover;

	drain(run, fcinfo);
	cutover = run->methods->plan(run->config, false);
	list_held_back(cutover, !run->sealed);
	require_quiet(run, cutover);
	run->methods->prepare(cutover);
	require_quiet(run, cutover);
	run->sealed = true;
	run->methods->seal_and_complete(cutover);
	require_quiet(run, cutover);
	run->methods->release(cutover);
	end_stream(run);
	return cutover;
}

static Cutover *
rehearse(const CutoverRun *run)
{
	Cutover *cutover;

	if (!run->sealed && run->stream->is_running)
		runtime_wait_for_sync(run->stream->name, PG_INT64_MAX);
	cutover = run->methods->plan(run->config, true);
	list_held_back(cutover, false);
	return cutover;
}

Datum
cdc_bridge_cutover(PG_FUNCTION_ARGS)
{
	const ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	bool dry_run;
	CutoverRun run;
	Cutover *cutover;
	ListCell *cell;

	guard_not_null(fcinfo, 1, "dry_run");
	dry_run = PG_GETARG_BOOL(1);
	(dry_run ? guard_primary : guard_writable)(fcinfo);
	InitMaterializedSRF(fcinfo, 0);
	run = begin_run(fcinfo);
	cutover = dry_run ? rehearse(&run) : carry_out(&run, fcinfo);
	cutover_add_item(cutover, psprintf("stream %s", run.stream->name),
					 dry_run ? CUTOVER_PLANNED : CUTOVER_DONE,
					 "end it for good, and remove its slot, password and bookkeeping");
	foreach(cell, cutover->items)
	{
		const CutoverItem *item = lfirst(cell);

		tuplestore_putvalues(result->setResult, result->setDesc,
							 (Datum[]){CStringGetTextDatum(item->object),
									   CStringGetTextDatum(outcome_names[item->outcome]),
									   CStringGetTextDatum(item->detail)},
							 (bool[3]){0});
	}
	return (Datum) 0;
}
