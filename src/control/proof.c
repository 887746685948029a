/*
 * proof.c
 *		The SQL functions that show where the target stands, and that it is right.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_type.h"
#include "funcapi.h"
#include "utils/array.h"
#include "utils/builtins.h"

#include "control/guard.h"
#include "control/rules.h"
#include "control/stream.h"
#include "core/retry.h"
#include "core/wal.h"
#include "engine/direction.h"
#include "engine/verify.h"
#include "runtime/catalog.h"
#include "runtime/runtime.h"

#define MAX_SYNCPOINT_ATTEMPTS 20

PG_FUNCTION_INFO_V1(cdc_bridge_request_syncpoint);
PG_FUNCTION_INFO_V1(cdc_bridge_verify);

static Caller
caller_for(FunctionCallInfo fcinfo)
{
	guard_primary(fcinfo);
	return runtime_caller(stream_peek_name(fcinfo));
}

Datum
cdc_bridge_request_syncpoint(PG_FUNCTION_ARGS)
{
	Caller caller = caller_for(fcinfo);
	XLogRecPtr wal_end = wal_flush_inserted();
	Retry retry = {.max_attempts = MAX_SYNCPOINT_ATTEMPTS};

	while (call_ask(&caller, CALL_SYNCPOINT, &wal_end, sizeof(wal_end)) != CALL_DONE)
		if (!retry_after_pause(&retry))
			ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
					errmsg("stream \"%s\" wrote no syncpoint in %d attempts", caller.stream_name,
						   retry.failures),
					errhint("The view cdc_bridge.stream_status says why its worker keeps ending."));

	Jsonb *report = json_to_jsonb(caller.reply.data);

	call_hang_up(&caller);
	PG_RETURN_JSONB_P(report);
}

static void
return_verdict(const ReturnSetInfo *result, const VerifyResult *verdict)
{
	Datum keys[MAX_SAMPLE_KEYS] = {0};
	int nkeys = verdict->nsample_keys;

	for (int i = 0; i < nkeys; i++)
		keys[i] = CStringGetTextDatum(verdict->sample_keys[i]);

	Datum values[] = {
		CStringGetTextDatum(verdict->table_name),
		Int64GetDatum(verdict->rows_compared),
		Int64GetDatum(verdict->counts[DIFFERENCE_MISSING]),
		Int64GetDatum(verdict->counts[DIFFERENCE_EXTRA]),
		Int64GetDatum(verdict->counts[DIFFERENCE_CHANGED]),
		PointerGetDatum(construct_array(keys, nkeys, TEXTOID, -1, false, TYPALIGN_INT))};
	bool nulls[lengthof(values)] = {0};

	tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
}

/* As the stream numbers it. */
static void *
find_table(void *fcinfo)
{
	const Stream *stream = stream_find(fcinfo);
	const char *text = text_argument(fcinfo, 1);
	Oid *relid = palloc(sizeof(Oid));

	*relid = rules_table_number(stream, text);
	return relid;
}

Datum
cdc_bridge_verify(PG_FUNCTION_ARGS)
{
	Caller caller = caller_for(fcinfo);
	Oid only = PG_ARGISNULL(1) ? InvalidOid : *(Oid *) catalog_peek(find_table, fcinfo);
	const Direction *direction = caller.load_config(caller.stream_name)->direction;
	List *verdicts;
	ListCell *cell;

	guard_not_null(fcinfo, 2, "repair");
	if (TransactionIdIsValid(GetTopTransactionIdIfAny()))
		ereport(ERROR, errcode(ERRCODE_ACTIVE_SQL_TRANSACTION),
				errmsg("cannot verify in a transaction that has written"),
				errhint("Commit first, and call verify in a statement of its own."));
	stream_require_methods(direction, direction->verify, "verify");
	InitMaterializedSRF(fcinfo, 0);
	runtime_wait_for_sync(caller.stream_name, PG_INT64_MAX);
	verdicts = verify_stream(&caller, only, PG_GETARG_BOOL(2));
	call_hang_up(&caller);
	if (OidIsValid(only) && verdicts == NIL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("table %s is not in stream \"%s\"", text_argument(fcinfo, 1),
					   caller.stream_name),
				errhint("The view cdc_bridge.table_status lists its tables."));
	foreach(cell, verdicts)
		return_verdict((ReturnSetInfo *) fcinfo->resultinfo, lfirst(cell));
	return (Datum) 0;
}
