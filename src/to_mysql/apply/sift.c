/*
 * sift.c
 *		Finds the changes for which the target rejected a batch.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/memutils.h"

#include "core/query.h"
#include "core/halving.h"
#include "mysql/errors.h"
#include "mysql/quote.h"
#include "to_mysql/apply/render.h"
#include "to_mysql/apply/sift.h"
#include "core/stream.h"
#include "to_mysql/target/rejected.h"
#include "to_mysql/values/encode.h"

typedef struct Sift
{
	Connection *connection;
	const Batch *batch;
	const Change **changes;
	List **records;
	MemoryContext scratch;
	Failure failure; /* of the last attempt */
} Sift;

/* Some failures take the savepoints with them.  Then they, and not that, are what to report. */
static void
undo_failed(Sift *sift)
{
	const Failure *failure;

	if (connection_try_query(sift->connection, "ROLLBACK TO SAVEPOINT sift") != NULL)
		return;
	failure = connection_failure(sift->connection);
	connection_raise(sift->connection,
					 failure->code == ERROR_NO_SAVEPOINT ? &sift->failure : failure,
					 "apply changes");
}

/* Applies the changes, or else none of them.  After a conflict the caller must roll back. */
static FailureKind
attempt(Sift *sift, const Change *const *changes, int count)
{
	const Failure *failure;
	Writer writer;
	Script script;

	MemoryContextReset(sift->scratch);
	writer_init(&writer);
	writer_add(&writer, "SAVEPOINT sift", false);
	render_changes(changes, count, &writer);
	script = writer_script(&writer);
	connection_submit(sift->connection, &script, 1);
	failure = connection_wait(sift->connection);
	if (failure == NULL)
	{
		stream_status.effort++;
		stream_publish();
		return FAILURE_NONE;
	}
	if (failure->kind == FAILURE_CONNECTION)
		connection_raise(sift->connection, failure, "apply changes");
	sift->failure = *failure;
	if (failure->kind != FAILURE_CONFLICT)
		undo_failed(sift);
	return sift->failure.kind;
}

static char *
failure_words(const Failure *failure)
{
	if (failure->kind == FAILURE_ROW_COUNT)
		return "the target does not have the row that the source changed";
	return text_from_utf8(failure->message, (int) strlen(failure->message));
}

static char *
failure_hint(const Sift *sift, const Change *change, const char *table_name)
{
	const Failure *failure = &sift->failure;
	const char *remedy = connection_explain(sift->connection, failure).hint;
	char *skip = stream_skip_hint(change->kind == CHANGE_COPY ? NULL : catalog_lsn(change->lsn));

	if (failure->kind == FAILURE_ROW_COUNT)
		return psprintf("Copy the table again: %s  %s", stream_call("resync", table_name), skip);
	if (remedy != NULL)
		return psprintf("%s then here: %s  %s", remedy, stream_call("start_stream", NULL), skip);
	return psprintf("Remove the cause at the target, then: %s  %s",
					stream_call("start_stream", NULL), skip);
}

static void
reject(Sift *sift, const Change *change, const Row *row)
{
	const Binding *binding = ((const TargetSink *) change->sink)->binding;
	const Failure *failure = &sift->failure;
	bool about_row = row != NULL && failure->kind != FAILURE_OTHER;

	if (about_row && stream_config->options.skip_rejected)
	{
		char *record =
			rejected_record(binding->name, catalog_lsn(change->lsn), change->ordinal, "skipped",
							encode_describe_row(binding, row, NIL), failure_words(failure));

		MemoryContextSwitchTo(sift->batch->context);
		*sift->records = lappend(*sift->records, pstrdup(record));
		MemoryContextSwitchTo(sift->scratch);
		return;
	}

	stream_prepare_failure(binding->relid,
						   change->kind == CHANGE_COPY ? InvalidXLogRecPtr : change->lsn);
	if (!about_row)
		connection_raise(sift->connection, failure,
						 psprintf("apply a change of table %s at %X/%X", binding->name,
								  LSN_FORMAT_ARGS(change->lsn)));
	ereport(
		ERROR, errcode(ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION),
		errmsg("MySQL rejected a %s of table %s at %X/%X",
			   change->kind == CHANGE_COPY ? "copied row" : "change", binding->name,
			   LSN_FORMAT_ARGS(change->lsn)),
		errdetail("Key %s: %s.", encode_describe_key(binding, row, NIL), failure_words(failure)),
		errhint("%s", failure_hint(sift, change, binding->name)));
}

/* Applies the change whether or not its old row is there; without its new one, unless with_new. */
static FailureKind
attempt_leniently(Sift *sift, const Change *change, bool with_new)
{
	Change lenient = *change;
	const Change *retry = &lenient;

	lenient.lenient = true;
	if (!with_new)
	{
		lenient.kind = CHANGE_DELETE;
		lenient.new = NULL;
	}
	return attempt(sift, &retry, 1);
}

/* Returns false after a conflict. */
static bool
settle_change(void *argument, int index)
{
	Sift *sift = argument;
	const Change *change = sift->changes[index];
	FailureKind outcome = sift->failure.kind;
	bool keyed = change->sink->nkeys > 0;

	/* An update that brings the whole row can put back a row that is missing. */
	if (outcome == FAILURE_ROW_COUNT && change->new && !change->new->partial &&
		(keyed || stream_config->options.skip_rejected))
		outcome = attempt_leniently(sift, change, true);
	if (outcome == FAILURE_CONFLICT)
		return false;

	/* Without a key, the old row may be there with other values, so that half goes on record. */
	if (outcome == FAILURE_NONE && !keyed)
		reject(sift, change, change->old);
	if (outcome == FAILURE_NONE)
		return true;
	reject(sift, change, change->new ? change->new : change->old);

	/* No later change would remove a row from the place that it has left. */
	return !(change->old && change->new) ||
		   attempt_leniently(sift, change, false) != FAILURE_CONFLICT;
}

static StepOutcome
try_changes(void *argument, int first, int count)
{
	Sift *sift = argument;
	FailureKind outcome = attempt(sift, sift->changes + first, count);

	if (outcome == FAILURE_NONE)
		return OUTCOME_DONE;
	return outcome == FAILURE_CONFLICT ? OUTCOME_CONFLICT : OUTCOME_REJECTED;
}

bool
sift_batch(Connection *connection, const char *undo, const Batch *batch, List **records)
{
	const Change **changes = MemoryContextAlloc(batch->context, batch->nchanges * sizeof(Change *));
	Sift sift = {.connection = connection, .batch = batch, .changes = changes, .records = records};
	MemoryContext caller;
	int count = 0;
	bool done;

	for (const Change *change = batch->first; change; change = change->next)
	{
		TargetSink *target = (TargetSink *) change->sink;

		target->takes_files = target->takes_patches = target->chunks_are_new = false;
		changes[count++] = change;
	}
	sift.scratch = AllocSetContextCreate(batch->context, "cdc_bridge sift", ALLOCSET_DEFAULT_SIZES);
	caller = MemoryContextSwitchTo(sift.scratch);
	connection_query(connection, undo);
	done = halving_apply(count, try_changes, settle_change, &sift);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(sift.scratch);
	pfree(changes);
	return done;
}
