/*
 * verify.c
 *		Compares a stream's source with its target, table by table, in the caller's own process.
 *
 * An attempt at a table goes as follows.
 *
 * 1. CALL_OBSERVE: the worker describes the table, and starts to watch its changes.
 * 2. This process takes a snapshot of the source.
 * 3. CALL_REACH: the worker commits all that this snapshot sees.
 * 4. This process takes a snapshot of the target.
 * 5. CALL_COLLECT: the worker hands over the changes by which the two snapshots may differ.
 * 6. This process reads both sides, and reads them again if their sums differ (see comparison.c).
 *
 * DDL, a lost connection or the worker's end may cut any step short.  The next attempt then starts
 * from nothing, once the worker has caught up with whatever happened.
 *
 * Repairs go through the worker's pipeline.  It leaves out those that have become stale, and then
 * the table is compared again.  What a few such rounds do not mend, a fresh copy does.
 */
#include "postgres.h"

#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "core/retry.h"
#include "core/wal.h"
#include "engine/direction.h"
#include "engine/observer.h"
#include "engine/verify.h"

#define NOTICE_MS 3000
#define MAX_ATTEMPTS 20
#define REPAIR_BYTES (1024 * 1024)
#define REPAIR_ROUNDS 3

typedef struct VerifyRun
{
	Caller *caller;
	const VerifyMethods *methods;
	bool repair;
	TimestampTz next_notice;
	MemoryContext result_context;
	MemoryContext attempt_context;
	MemoryContext session_context; /* holds the next two */
	const StreamConfig *config; /* NULL while there is no session */
	VerifySession session;

	/* Of the current table. */
	VerifyResult *result; /* what the first round found */
	int rounds; /* attempts that were completed */
	StringInfoData repairs;
	bool is_mended; /* the latest round has left nothing to repair */
} VerifyRun;

void
verify_show_progress(const Verification *verification)
{
	TimestampTz now = GetCurrentTimestamp();

	if (now < verification->run->next_notice)
		return;
	ereport(NOTICE, errmsg("verifying table %s: %lld rows read from source and target",
						   verification->table_name, (long long) verification->rows_read));
	verification->run->next_notice = TimestampTzPlusMilliseconds(now, NOTICE_MS);
}

static void
send_repairs(VerifyRun *run)
{
	if (run->repairs.len > 0 &&
		call_ask(run->caller, CALL_REPAIR, run->repairs.data, run->repairs.len) != CALL_DONE)
		run->is_mended = false;
	resetStringInfo(&run->repairs);
}

static void
take_difference(const Difference *difference, void *state)
{
	static const char *const words[] = {"missing", "extra", "different"};
	const Verification *verification = state;
	VerifyRun *run = verification->run;
	VerifyResult *result = run->result;

	if (run->rounds == 0)
		result->counts[difference->kind] += difference->copies;
	if (run->rounds == 0 && result->nsample_keys < MAX_SAMPLE_KEYS)
		result->sample_keys[result->nsample_keys++] = MemoryContextStrdup(
			run->result_context,
			psprintf("%s %s", words[difference->kind],
					 run->methods->describe_key(verification, difference->row)));
	for (int64 i = 0; run->repair && i < difference->copies; i++)
	{
		if (run->methods->add_repair == NULL ||
			!run->methods->add_repair(verification, difference, &run->repairs))
			run->is_mended = false;
		if (run->repairs.len > REPAIR_BYTES)
			send_repairs(run);
	}
}

static bool
read_both(const VerifyMethods *methods, Verification *verification)
{
	return methods->read_source(verification) && methods->read_target(verification);
}

bool
verify_compare(Verification *verification, bool keyed, double expected_rows)
{
	VerifyRun *run = verification->run;

	verification->comparison = comparison_create(keyed, expected_rows);
	run->is_mended = true;
	if (!read_both(run->methods, verification))
		return false;
	if (!comparison_differs(verification->comparison))
		return true;
	if (!read_both(run->methods, verification))
	{
		comparison_abandon(verification->comparison);
		return false;
	}
	initStringInfo(&run->repairs);
	comparison_report(verification->comparison, take_difference, verification);
	send_repairs(run);
	return true;
}

/* The definition is read again each time, because the worker may have a newer one by now. */
static void
open_session(VerifyRun *run)
{
	MemoryContext previous = MemoryContextSwitchTo(run->session_context);

	run->config = run->caller->load_config(run->caller->stream_name);
	run->methods = run->config->direction->verify;
	run->session = run->methods->open_session(run->config);
	MemoryContextSwitchTo(previous);
}

static void
close_session(VerifyRun *run)
{
	run->config = NULL;
	MemoryContextReset(run->session_context);
}

static CallOutcome
observe(VerifyRun *run, Oid table)
{
	Size size = sizeof(ObserveRequest) + strlen(run->session.server) + 1;
	ObserveRequest *request = palloc0(size);
	CallOutcome outcome;

	*request = (ObserveRequest){table, run->repair, run->session.id};
	memcpy(request->server, run->session.server, size - sizeof(ObserveRequest));
	outcome = call_ask(run->caller, CALL_OBSERVE, request, size);
	if (outcome == CALL_ELSEWHERE)
		ereport(ERROR, errcode(ERRCODE_CONNECTION_EXCEPTION),
				errmsg("the address of stream \"%s\" leads to another server than the stream is "
					   "using",
					   run->config->name),
				errhint("Make it lead to one server alone. If that is a new one, stop and start "
						"the stream. Then call verify again."));
	return outcome;
}

static const void *
copy_reply(const Caller *caller)
{
	return memcpy(palloc(caller->reply.size), caller->reply.data, caller->reply.size);
}

static CallOutcome
attempt(VerifyRun *run, Oid table, int failures)
{
	const VerifyMethods *methods = run->methods;
	Caller *caller = run->caller;
	CallOutcome outcome = observe(run, table);
	Verification *verification = palloc0(methods->size);
	CallData place;
	bool is_compared;

	if (outcome != CALL_DONE)
		return outcome;
	*verification =
		(Verification){run, run->config, run->session.connection, table, .failures = failures};
	is_compared =
		methods->snapshot_source(verification, copy_reply(caller), &place) &&
		call_ask(caller, CALL_REACH, place.data, place.size) == CALL_DONE &&
		methods->snapshot_target(verification) &&
		call_ask(caller, CALL_COLLECT, NULL, 0) == CALL_DONE &&
		methods->compare(verification, &(CallData){copy_reply(caller), caller->reply.size});
	if (run->rounds == 0)
	{
		run->result->table_name =
			MemoryContextStrdup(run->result_context, verification->table_name);
		run->result->rows_compared = verification->source_rows;
	}
	if (!methods->end_snapshots(verification))
		close_session(run);
	return is_compared ? CALL_DONE : CALL_AGAIN;
}

/* table_name may be NULL. */
static void
pause_or_give_up(Retry *retry, const char *table_name)
{
	if (!retry_after_pause(retry))
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("could not verify %s in %d attempts",
					   table_name ? psprintf("table %s", table_name) : "the stream",
					   retry->failures),
				errdetail("Each was cut short by DDL, a lock, a lost connection, a restart of the "
						  "stream, or more changes than verify can keep track of."),
				errhint("Call verify again when the table is less busy."));
}

static void
ask_until_done(Caller *caller, CallKind kind, Oid table)
{
	Retry retry = {.max_attempts = MAX_ATTEMPTS};

	while (call_ask(caller, kind, &table, sizeof(table)) != CALL_DONE)
		pause_or_give_up(&retry, NULL);
}

/* Returns NULL if the table is not in the stream. */
static VerifyResult *
verify_table(VerifyRun *run, Oid table)
{
	Retry retry = {.max_attempts = MAX_ATTEMPTS};
	CallOutcome outcome;

	run->result = palloc0(sizeof(VerifyResult));
	run->rounds = 0;
	do
	{
		if (run->config == NULL)
			open_session(run);
		MemoryContextSwitchTo(run->attempt_context);
		outcome = attempt(run, table, retry.failures);
		MemoryContextSwitchTo(run->result_context);
		MemoryContextReset(run->attempt_context);
		run->rounds += outcome == CALL_DONE;
		if (outcome == CALL_AGAIN)
		{
			XLogRecPtr wal_end = wal_flush_inserted();

			close_session(run);
			(void) call_ask(run->caller, CALL_CATCH_UP, &wal_end, sizeof(wal_end));
			pause_or_give_up(&retry, run->result->table_name);
		}
	} while (outcome == CALL_AGAIN || (outcome == CALL_DONE && !run->is_mended &&
									   run->methods->add_repair && run->rounds < REPAIR_ROUNDS));

	if (outcome == CALL_DONE && !run->is_mended)
	{
		ask_until_done(run->caller, CALL_RECOPY, table);
		ask_until_done(run->caller, CALL_AWAIT_COPIES, table);
	}
	return run->rounds > 0 ? run->result : NULL;
}

List *
verify_stream(Caller *caller, Oid only, bool repair)
{
	int guc_level = NewGUCNestLevel();
	VerifyRun run = {.caller = caller,
					 .repair = repair,
					 .next_notice = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), NOTICE_MS),
					 .result_context = CurrentMemoryContext};
	const Oid *tables = &only;
	Size count = 1;
	List *results = NIL;

	run.session_context =
		AllocSetContextCreate(CurrentMemoryContext, "cdc_bridge session", ALLOCSET_SMALL_SIZES);
	run.attempt_context =
		AllocSetContextCreate(CurrentMemoryContext, "cdc_bridge verify", ALLOCSET_DEFAULT_SIZES);
	if (!OidIsValid(only))
	{
		ask_until_done(caller, CALL_LIST_TABLES, InvalidOid);
		tables = copy_reply(caller);
		count = caller->reply.size / sizeof(Oid);
	}
	for (Size i = 0; i < count; i++)
		if (verify_table(&run, tables[i]) != NULL)
			results = lappend(results, run.result);
	MemoryContextDelete(run.session_context);
	MemoryContextDelete(run.attempt_context);
	AtEOXact_GUC(true, guc_level);
	return results;
}
