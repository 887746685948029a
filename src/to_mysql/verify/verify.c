/*
 * verify.c
 *		Compares the source with the target while both are written, in the caller's own process.
 *
 * The two snapshots are not of one moment, and need not be.  The worker notes the table's changes
 * from before the source's snapshot is taken.  The target's snapshot is opened once the stream has
 * passed all that the source's sees, and the watermark in it says exactly how far it goes.  The
 * source's snapshot, plus the noted changes up to there that it does not see, is then the source at
 * the target's point.  So the stream never pauses, and the order in which commits became visible
 * does not matter.
 *
 * DDL on the table, at either end, has the right of way: the table's comparison starts again, up
 * to MAX_ATTEMPTS times.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_class.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"

#include "core/problem.h"
#include "core/retry.h"
#include "core/wal.h"
#include "engine/verify_result.h"
#include "mysql/quote.h"
#include "to_mysql/target/bookkeeping.h"
#include "to_mysql/to_mysql.h"
#include "to_mysql/values/encode.h"
#include "to_mysql/verify/inspection.h"
#include "to_mysql/verify/observer.h"

#define NOTICE_MS 3000
#define MAX_ATTEMPTS 20
#define REPAIR_BYTES (1024 * 1024)
#define REPAIR_ROUNDS 3

typedef enum Attempt
{
	ATTEMPT_DONE,
	ATTEMPT_AGAIN,
	ATTEMPT_GONE /* the table has left the stream */
} Attempt;

typedef struct Verification
{
	const StreamConfig *config;
	Caller *caller;
	const MysqlUrl *url;
	MemoryContext context;
	MemoryContext config_context; /* of a definition that was read again, and its URL */
	Connection *connection; /* or NULL */
	const char *server; /* the connection's identity */
	bool repair;

	/* Of the current attempt. */
	Inspection inspection;
	VerifyResult verdict;
	StringInfoData repairs;
	int64 unrepaired;
} Verification;

void
inspection_count(Inspection *inspection, int64 rows)
{
	TimestampTz now = GetCurrentTimestamp();

	inspection->rows_read += rows;
	if (now < inspection->next_notice)
		return;
	ereport(NOTICE, errmsg("verifying table %s: %lld rows read from source and target",
						   inspection->shape->name, (long long) inspection->rows_read));
	inspection->next_notice = TimestampTzPlusMilliseconds(now, NOTICE_MS);
}

static void
send_repairs(Verification *verification, bool copy)
{
	Message reply;

	if (call_ask(verification->caller,
				 psprintf("{\"kind\": \"repair\", \"copy\": %s}", copy ? "true" : "false"),
				 &verification->repairs, &reply))
		verification->unrepaired += json_get_int(reply.json, "left");
	else
		verification->unrepaired++;
	resetStringInfo(&verification->repairs);
}

static void
take_difference(const Difference *difference, void *state)
{
	static const char *const words[] = {"missing", "extra", "different"};
	Verification *verification = state;
	const Binding *binding = verification->inspection.digester->binding;
	VerifyResult *verdict = &verification->verdict;
	int64 *counts[] = {&verdict->missing, &verdict->extra, &verdict->different};
	bool extra = difference->kind == DIFFERENCE_EXTRA;

	*counts[difference->kind] += difference->copies;
	if (list_length(verdict->sample_keys) < MAX_SAMPLE_KEYS)
		verdict->sample_keys = lappend(
			verdict->sample_keys, psprintf("%s %s", words[difference->kind],
										   encode_describe_key(binding, difference->row, NIL)));

	/* A row with an unfit value cannot be written. */
	if (!verification->repair || difference->row->partial)
		return;

	/* Removing one of a key's rows removes them all, so the right one may be needed again. */
	verification->unrepaired += extra && binding->nkeys > 0 && !binding->key_is_unique;
	for (int64 i = 0; i < difference->copies; i++)
	{
		note_write(&verification->repairs, InvalidTransactionId, InvalidXLogRecPtr,
				   extra ? difference->row : NULL, extra ? NULL : difference->row);
		if (verification->repairs.len > REPAIR_BYTES)
			send_repairs(verification, false);
	}
}

static void
bind_target(Verification *verification, const char *target_name)
{
	Inspection *inspection = &verification->inspection;
	const ServerInfo *server = connection_server(inspection->connection);
	const TargetTable *target =
		inspect_table(inspection->connection, verification->url->database, target_name);
	List *problems = NIL;
	const Binding *binding;

	if (target == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("table \"%s\", the copy of %s, is missing at the target", target_name,
					   inspection->shape->name),
				errhint("Copy the table again: SELECT cdc_bridge.resync(%s, %s);",
						quote_literal_cstr(inspection->config->name),
						quote_literal_cstr(inspection->shape->name)));
	binding =
		binding_create(inspection->config->name, inspection->shape, target, server, &problems);
	problems_raise(problems);
	inspection->digester = digester_create(binding, server);
	inspection->batching =
		(BatchTable){.id = binding->relid, .nkeys = binding->nkeys, .keys = binding->keys};
}

static double
estimated_rows(const Shape *shape)
{
	double rows = 0;
	ListCell *cell;

	foreach(cell, shape->leaves)
	{
		HeapTuple tuple =
			SearchSysCache1(RELOID, ObjectIdGetDatum(((ShapeLeaf *) lfirst(cell))->relid));

		if (!HeapTupleIsValid(tuple))
			continue;
		rows += Max(((Form_pg_class) GETSTRUCT(tuple))->reltuples, 0);
		ReleaseSysCache(tuple);
	}
	return rows;
}

/* Returns the watermark in the snapshot, or InvalidXLogRecPtr if it is not between transactions. */
static XLogRecPtr
open_target_snapshot(const Inspection *inspection)
{
	const ResultSet *row = NULL;

	if (connection_try_query(inspection->connection,
							 "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ") &&
		connection_try_query(inspection->connection,
							 "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY"))
		row = connection_try_query(inspection->connection,
								   psprintf("SELECT lsn FROM " STREAM_TABLE
											" WHERE stream_id = '%s' AND ordinal = 0",
											inspection->config->id));
	if (row == NULL && connection_failure(inspection->connection)->kind != FAILURE_CONNECTION)
		connection_raise(inspection->connection, connection_failure(inspection->connection),
						 "open a snapshot of the target");
	if (row == NULL || row->nrows == 0 || result_cell(row, 0, 0) == NULL)
		return InvalidXLogRecPtr;
	return strtou64(result_cell(row, 0, 0), NULL, 10);
}

/* Waits until the target has committed up to there.  Returns false if the worker has ended. */
static bool
await_target(Caller *caller, XLogRecPtr lsn)
{
	Message reply;

	return call_ask(caller, psprintf("{\"kind\": \"reach\", \"lsn\": " UINT64_FORMAT "}", lsn),
					NULL, &reply);
}

/* With the source's snapshot taken. */
static bool
compare(Verification *verification)
{
	Inspection *inspection = &verification->inspection;
	XLogRecPtr source_lsn = wal_flush_inserted();
	XLogRecPtr target_lsn;
	Message reply;

	if (!await_target(verification->caller, source_lsn))
		return false;
	target_lsn = open_target_snapshot(inspection);
	if (target_lsn < source_lsn ||
		!call_ask(verification->caller, "{\"kind\": \"changes\"}", NULL, &reply) ||
		!json_get_bool(reply.json, "intact"))
		return false;
	source_catch_up(inspection, &reply, target_lsn);

	inspection->comparison =
		comparison_create(inspection->batching.nkeys > 0, estimated_rows(inspection->shape));
	if (!source_read(inspection) || !target_read(inspection))
		return false;
	if (!comparison_differs(inspection->comparison))
		return true;
	if (!source_read(inspection) || !target_read(inspection))
		return false;
	comparison_report(inspection->comparison, take_difference, verification);
	if (verification->repairs.len > 0)
		send_repairs(verification, false);
	return true;
}

static char *
observe_request(const Verification *verification, Oid relid)
{
	StringInfoData request;

	initStringInfo(&request);
	json_open(&request, NULL, '{');
	json_put_string(&request, "kind", "observe");
	json_put_int(&request, "relid", relid);
	json_put_string(&request, "server", verification->server);
	json_put_int(&request, "session", (int64) connection_session_id(verification->connection));
	json_put_bool(&request, "repair", verification->repair);
	json_close(&request, '}');
	return request.data;
}

static Attempt
attempt_table(Verification *verification, Oid relid)
{
	Inspection *inspection = &verification->inspection;
	Message reply;
	bool compared;

	*inspection = (Inspection){.config = verification->config,
							   .connection = verification->connection,
							   .next_notice = inspection->next_notice};
	verification->verdict = (VerifyResult){0};
	verification->unrepaired = 0;
	initStringInfo(&verification->repairs);
	if (!call_ask(verification->caller, observe_request(verification, relid), NULL, &reply))
		return ATTEMPT_AGAIN;
	if (json_get_bool(reply.json, "elsewhere"))
		ereport(
			ERROR, errcode(ERRCODE_CONNECTION_EXCEPTION),
			errmsg("the address of stream \"%s\" leads to another server than the stream writes to",
				   verification->config->name),
			errhint("Make it lead to the primary alone, and call verify again."));
	if ((inspection->shape_json = json_get_string(reply.json, "shape")) == NULL)
		return ATTEMPT_GONE;
	inspection->shape = shape_from_json(json_parse(inspection->shape_json));
	AcceptInvalidationMessages();
	if (!source_is_unchanged(inspection))
		return ATTEMPT_AGAIN;
	bind_target(verification, json_get_string(reply.json, "target"));

	inspection->snapshot = RegisterSnapshot(GetLatestSnapshot());
	compared = compare(verification);
	UnregisterSnapshot(inspection->snapshot);
	verification->verdict.rows_compared = inspection->source_rows;
	return compared ? ATTEMPT_DONE : ATTEMPT_AGAIN;
}

static VerifyResult *
copy_verdict(const Verification *verification)
{
	VerifyResult *verdict =
		memcpy(palloc(sizeof(VerifyResult)), &verification->verdict, sizeof(VerifyResult));
	ListCell *cell;

	verdict->table_name = pstrdup(verification->inspection.shape->name);
	verdict->sample_keys = NIL;
	foreach(cell, verification->verdict.sample_keys)
		verdict->sample_keys = lappend(verdict->sample_keys, pstrdup(lfirst(cell)));
	return verdict;
}

static void
pause_or_give_up(Retry *retry, const char *what)
{
	if (!retry_after_pause(retry))
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("could not verify %s in %d attempts", what, retry->failures),
				errdetail("Each was cut short by DDL, a lock, a lost connection, a restart of the "
						  "stream, or more changes than verify can keep track of."),
				errhint("Call verify again when the table is less busy."));
}

/*
 * The worker may have a newer definition, under which no shape would ever agree with ours.  And no
 * attempt can succeed before the worker has decoded the DDL that ended the last one.
 */
static void
start_afresh(Verification *verification, Retry *retry)
{
	Caller *caller = verification->caller;
	const Shape *shape = verification->inspection.shape;

	connection_close(verification->connection);
	verification->connection = NULL;
	pause_or_give_up(retry, shape ? psprintf("table %s", shape->name) : "a table");
	(void) await_target(caller, wal_flush_inserted());
	MemoryContextReset(verification->config_context);
	MemoryContextSwitchTo(verification->config_context);
	verification->config = caller->load_config(caller->stream_name);
	verification->url = url_parse(verification->config->url);
	MemoryContextSwitchTo(verification->context);
}

/* What the first complete round found; NULL if the table has left the stream. */
static VerifyResult *
verify_table(Verification *verification, Oid relid)
{
	MemoryContext context =
		AllocSetContextCreate(verification->context, "cdc_bridge verify", ALLOCSET_DEFAULT_SIZES);
	VerifyResult *verdict = NULL;
	Retry retry = {.max_attempts = MAX_ATTEMPTS};

	for (int rounds = 0; rounds < REPAIR_ROUNDS;)
	{
		Attempt attempt;

		if (verification->connection == NULL)
		{
			verification->connection = connection_open(verification->url, 0, 0);
			verification->server = connection_identity(verification->connection);
		}
		MemoryContextReset(context);
		MemoryContextSwitchTo(context);
		attempt = attempt_table(verification, relid);
		if (attempt == ATTEMPT_DONE && ++rounds == REPAIR_ROUNDS && verification->unrepaired > 0)
			send_repairs(verification, true);
		MemoryContextSwitchTo(verification->context);

		if (attempt == ATTEMPT_AGAIN || !connection_try_query(verification->connection, "COMMIT"))
			start_afresh(verification, &retry);
		if (attempt == ATTEMPT_DONE && verdict == NULL)
			verdict = copy_verdict(verification);
		if (attempt == ATTEMPT_GONE || (attempt == ATTEMPT_DONE && verification->unrepaired == 0))
			break;
	}
	MemoryContextDelete(context);
	return verdict;
}

static List *
list_tables(Caller *caller)
{
	List *relids = NIL;
	Retry retry = {.max_attempts = MAX_ATTEMPTS};
	Message reply;
	ListCell *cell;

	while (!call_ask(caller, "{\"kind\": \"tables\"}", NULL, &reply))
		pause_or_give_up(&retry, "the stream");
	foreach(cell, json_get_objects(reply.json, "tables"))
		relids = lappend_oid(relids, (Oid) json_get_int(lfirst(cell), "relid"));
	return relids;
}

List *
to_mysql_verify(const StreamConfig *config, Caller *caller, Oid only, bool repair)
{
	int guc_level = NewGUCNestLevel();
	Verification verification = {.config = config,
								 .caller = caller,
								 .url = url_parse(config->url),
								 .context = CurrentMemoryContext,
								 .config_context = AllocSetContextCreate(CurrentMemoryContext,
																		 "cdc_bridge definition",
																		 ALLOCSET_SMALL_SIZES),
								 .repair = repair};
	List *verdicts = NIL;
	ListCell *cell;

	utf8_prepare();
	encode_pin_settings(GUC_ACTION_SAVE);
	verification.inspection.next_notice =
		TimestampTzPlusMilliseconds(GetCurrentTimestamp(), NOTICE_MS);
	foreach(cell, OidIsValid(only) ? list_make1_oid(only) : list_tables(caller))
	{
		VerifyResult *verdict = verify_table(&verification, lfirst_oid(cell));

		if (verdict != NULL)
			verdicts = lappend(verdicts, verdict);
	}
	if (verification.connection != NULL)
		connection_close(verification.connection);
	AtEOXact_GUC(true, guc_level);
	return verdicts;
}
