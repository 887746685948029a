/*
 * job.c
 *		Applies a batch in a transaction, and finds the change at fault when that fails.
 */
#include "postgres.h"

#include "access/xact.h"
#include "mb/pg_wchar.h"
#include "pgstat.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/memutils.h"

#include "core/query.h"
#include "core/user_code.h"
#include "engine/error_isolation.h"
#include "engine/stream.h"
#include "from_mysql/apply/job.h"
#include "from_mysql/apply/writing.h"
#include "from_mysql/source/position.h"
#include "from_mysql/tables/deferred.h"

static const char *const pinned_settings[][2] = {
	{"search_path", "pg_catalog, pg_temp"},
	{"TimeZone", "UTC"},
	{"DateStyle", "ISO, MDY"},
	{"IntervalStyle", "postgres"},
	{"extra_float_digits", "1"},
	{"array_nulls", "on"},
	{"row_security", "off"},
};

typedef struct Attempt
{
	const Job *job;
	JobResult *result;
	Op *ops; /* all of them, while errors are isolated */
	int count;
	ErrorData *error; /* of the last try */
	Findings *findings; /* the same */
	StringInfoData records;
} Attempt;

static MemoryContext job_context;

void
job_pin_values(GucAction action)
{
	for (size_t i = 0; i < lengthof(pinned_settings); i++)
		set_config_option(pinned_settings[i][0], pinned_settings[i][1], PGC_SUSET, PGC_S_SESSION,
						  action, true, 0, false);
}

/* A commit that a crash takes back takes its position along, so none need wait for the disk. */
void
job_prepare_process(RepOriginId origin)
{
	origin_prepare(origin);
	user_code_watch_always();
	job_context = AllocSetContextCreate(TopMemoryContext, "cdc_bridge job", ALLOCSET_DEFAULT_SIZES);
	job_pin_values(GUC_ACTION_SET);
	SetConfigOption("session_replication_role", "replica", PGC_SUSET, PGC_S_OVERRIDE);
	SetConfigOption("synchronous_commit", "off", PGC_SUSET, PGC_S_OVERRIDE);
}

static void
write_ops(OpCursor cursor)
{
	Op op;

	while (ops_next(&cursor, &op))
		writing_apply(&op);
}

/* With a count of -1, the job's own parts. */
static void
write_range(const Attempt *attempt, int first, int count)
{
	origin_mark_rows(true);
	writing_begin(attempt->findings, count >= 0);
	if (count < 0)
	{
		write_ops(attempt->job->early);
		write_ops(attempt->job->late);
	}
	for (int i = first; i < first + count; i++)
		writing_apply(&attempt->ops[i]);
	writing_end();
	origin_mark_rows(false);

	/* Here a violation can still be traced to its change; later rows might yet have mended it. */
	if (attempt->findings->written.len > 0 && (count >= 0 || attempt->job->ending[0] != '\0'))
	{
		deferred_check(&attempt->findings->written);
		resetStringInfo(&attempt->findings->written);
	}
}

static StepOutcome
outcome_of(ErrorData *error)
{
	int category = ERRCODE_TO_CATEGORY(error->sqlerrcode);

	if (category == ERRCODE_OPERATOR_INTERVENTION || category == ERRCODE_INSUFFICIENT_RESOURCES ||
		category == ERRCODE_SYSTEM_ERROR)
		ReThrowError(error);
	if (category == ERRCODE_TRANSACTION_ROLLBACK || error->sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE)
		return OUTCOME_CONFLICT;
	return OUTCOME_REJECTED;
}

static StepOutcome
try_range(void *argument, int first, int count)
{
	Attempt *attempt = argument;
	ResourceOwner owner = CurrentResourceOwner;
	StepOutcome outcome;

	if (attempt->error != NULL)
		FreeErrorData(attempt->error);
	attempt->error = NULL;
	attempt->findings = findings_create(job_context);
	BeginInternalSubTransaction(NULL);
	PG_TRY();
	{
		write_range(attempt, first, count);
		ReleaseCurrentSubTransaction();
	}
	PG_CATCH();
	{
		origin_mark_rows(false);
		MemoryContextSwitchTo(job_context);
		attempt->error = CopyErrorData();
		FlushErrorState();
		RollbackAndReleaseCurrentSubTransaction();
	}
	PG_END_TRY();
	MemoryContextSwitchTo(job_context);
	CurrentResourceOwner = owner;
	if (attempt->error == NULL)
		findings_keep(attempt->findings);
	MemoryContextDelete(attempt->findings->context);
	if (attempt->error == NULL)
		return OUTCOME_DONE;
	attempt->result->code = attempt->error->sqlerrcode;
	outcome = outcome_of(attempt->error);
	if (outcome == OUTCOME_REJECTED && writing_refused_table() != NULL)
	{
		attempt->result->table = writing_refused_table()->batching.id;
		ReThrowError(attempt->error);
	}
	return outcome;
}

static bool
is_about_row(const ErrorData *error)
{
	int category = ERRCODE_TO_CATEGORY(error->sqlerrcode);

	return category == ERRCODE_DATA_EXCEPTION ||
		   category == ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION ||
		   category == ERRCODE_PROGRAM_LIMIT_EXCEEDED || category == ERRCODE_PLPGSQL_ERROR;
}

static void
raise_rejection(const Attempt *attempt, const Change *change, const Row *row)
{
	const Definition *definition = table_of(change)->definition;
	const ErrorData *error = attempt->error;
	const char *position = position_text(change->lsn);

	attempt->result->table = change->table->id;
	attempt->result->lsn = change->kind == CHANGE_COPY ? InvalidXLogRecPtr : change->lsn;
	if (!is_about_row(error))
		ereport(ERROR, errcode(error->sqlerrcode),
				errmsg("could not apply a change of table %s at %s", definition->name, position),
				errdetail("%s.", error->message),
				errhint("Repair the target and run: %s  Or copy the table again: %s",
						stream_call("start_stream", NULL),
						stream_call("resync", definition->name)));
	ereport(
		ERROR, errcode(error->sqlerrcode),
		errmsg("PostgreSQL rejected a %s of table %s at %s",
			   change->kind == CHANGE_COPY ? "copied row" : "change", definition->name, position),
		errdetail("Key %s: %s.", row ? row_describe(definition, row, true) : "of a cascade",
				  error->message),
		errhint("Remove the cause at the target, then: %s  %s", stream_call("start_stream", NULL),
				stream_skip_hint(change->kind == CHANGE_COPY ? NULL : position)));
}

/* A second try passes over a concurrent update. */
static bool
settle_change(void *argument, int index)
{
	Attempt *attempt = argument;
	Change *change = &attempt->ops[index].change;
	const Row *row = change->kind == CHANGE_STATEMENT ? NULL
					 : change->new                    ? change->new
													  : change->old;
	const Definition *definition = table_of(change)->definition;
	StepOutcome outcome;

	outcome = try_range(attempt, index, 1);
	if (outcome != OUTCOME_REJECTED)
		return outcome == OUTCOME_DONE;
	if (row == NULL || !is_about_row(attempt->error) || !stream_config->options.skip_rejected)
		raise_rejection(attempt, change, row);
	json_put_raw(&attempt->records, NULL,
				 rejected_record(definition->name, position_text(change->lsn), change->ordinal,
								 "skipped", row_describe(definition, row, false),
								 attempt->error->message));
	return true;
}

static void
store_records(const char *report)
{
	if (report[0] != '\0')
		catalog_query("SELECT cdc_bridge.record_rejected($1, $2::jsonb)", stream_config->name,
					  report);
}

static StepOutcome
isolate(Attempt *attempt)
{
	OpCursor cursor = attempt->job->early;
	Op op;

	while (ops_next(&cursor, &op))
		attempt->count++;
	attempt->ops = MemoryContextAllocHuge(job_context, attempt->count * sizeof(Op));
	cursor = attempt->job->early;
	for (int i = 0; i < attempt->count; i++)
		ops_next(&cursor, &attempt->ops[i]);
	initStringInfo(&attempt->records);
	json_open(&attempt->records, NULL, '[');
	if (!isolate_errors(attempt->count, try_range, settle_change, attempt))
		return OUTCOME_CONFLICT;
	if (attempt->records.len > 1)
		store_records(psprintf("{\"rows\": %s]}", attempt->records.data));
	return OUTCOME_DONE;
}

static void
run(const Job *job, JobResult *result)
{
	Attempt attempt = {.job = job, .result = result};

	/* A later piece has no early step, and its failed attempt has left nothing behind. */
	if (job->kind == STEP_ROLLBACK || (job->kind == STEP_ISOLATE && job->is_first_piece))
		AbortOutOfAnyTransaction();
	if (job->kind == STEP_ROLLBACK)
		return;
	if (!IsTransactionState())
	{
		SetCurrentStatementStartTimestamp();
		StartTransactionCommand();
	}
	MemoryContextSwitchTo(job_context);
	if (job->kind == STEP_ISOLATE)
		result->outcome = isolate(&attempt);
	else if (job->early.at < job->early.end || job->late.at < job->late.end)
		result->outcome = try_range(&attempt, 0, -1);
	if (result->outcome != OUTCOME_DONE)
		return;
	store_records(job->records);
	if (job->ending[0] == '\0')
		return;
	findings_settle();
	checkpoint_store(stream_config->name, job->ending);
	CommitTransactionCommand();
	pgstat_report_stat(false);
}

static void
keep_text(char *buffer, size_t size, const char *text)
{
	text = text != NULL ? text : "";
	strlcpy(buffer, text, pg_mbcliplen(text, (int) strlen(text), (int) size - 1) + 1);
}

void
job_run(const Job *job, JobResult *result)
{
	MemoryContext caller = CurrentMemoryContext;

	memset(result, 0, sizeof(JobResult));
	PG_TRY();
	{
		run(job, result);
	}
	PG_CATCH();
	{
		const ErrorData *error;

		MemoryContextSwitchTo(job_context);
		error = CopyErrorData();
		FlushErrorState();
		result->is_fatal = true;
		result->code = error->sqlerrcode;
		keep_text(result->message, sizeof(result->message), error->message);
		keep_text(result->detail, sizeof(result->detail), error->detail);
		keep_text(result->hint, sizeof(result->hint), error->hint);
		AbortOutOfAnyTransaction();
	}
	PG_END_TRY();
	MemoryContextSwitchTo(caller);
	MemoryContextReset(job_context);
}
