/*
 * isolate.c
 *		Finds the changes for which the target rejected a batch.
 */
#include "postgres.h"

#include "common/string.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "core/query.h"
#include "engine/error_isolation.h"
#include "engine/stream.h"
#include "mysql/errors.h"
#include "mysql/quote.h"
#include "to_mysql/apply/isolate.h"
#include "to_mysql/apply/render.h"
#include "to_mysql/target/rejected.h"
#include "to_mysql/values/encode.h"

#define ERROR_DUPLICATE_KEY 1062

typedef struct Isolation
{
	Connection *connection;
	const GuardHooks *hooks;
	const Batch *batch;
	const Change **changes;
	List **records;
	MemoryContext scratch;
	Failure failure; /* of the last attempt */
} Isolation;

/* Some failures take the savepoints with them.  Then they, and not that, are what to report. */
static void
undo_failed(Isolation *isolation)
{
	const Failure *failure;

	if (connection_try_query(isolation->connection, "ROLLBACK TO SAVEPOINT isolation") != NULL)
		return;
	failure = connection_failure(isolation->connection);
	connection_raise(isolation->connection,
					 failure->code == ERROR_NO_SAVEPOINT ? &isolation->failure : failure,
					 "apply changes");
}

/* Applies the changes, or else none of them.  After a conflict the caller must roll back. */
static FailureKind
attempt(Isolation *isolation, const Change *const *changes, int count)
{
	const Failure *failure;
	Writer writer;
	Script script;

	MemoryContextReset(isolation->scratch);
	writer_init(&writer);
	writer_add(&writer, "SAVEPOINT isolation", false);
	render_changes(changes, count, &writer);
	script = writer_script(&writer);
	connection_submit(isolation->connection, &script, 1);
	failure = connection_wait(isolation->connection);
	if (failure == NULL)
	{
		stream_status.effort++;
		stream_publish();
		return FAILURE_NONE;
	}
	if (failure->kind == FAILURE_CONNECTION)
		connection_raise(isolation->connection, failure, "apply changes");
	isolation->failure = *failure;
	if (failure->kind != FAILURE_CONFLICT)
		undo_failed(isolation);
	return isolation->failure.kind;
}

static char *
failure_words(const Failure *failure)
{
	if (failure->kind == FAILURE_ROW_COUNT)
		return "the target does not have the row that the source changed";
	return string_from_utf8(failure->message);
}

static char *
failure_hint(const Isolation *isolation, const Change *change, const char *table_name)
{
	const Failure *failure = &isolation->failure;
	const char *remedy = connection_explain(isolation->connection, failure).hint;
	char *skip = stream_skip_hint(change->kind == CHANGE_COPY ? NULL : catalog_lsn(change->lsn));

	if (failure->kind == FAILURE_ROW_COUNT)
		return psprintf("Copy the table again: %s  %s", stream_call("resync", table_name), skip);
	if (remedy != NULL)
		return psprintf("%s then here: %s  %s", remedy, stream_call("start_stream", NULL), skip);
	return psprintf("Remove the cause at the target, then: %s  %s",
					stream_call("start_stream", NULL), skip);
}

static void
reject(Isolation *isolation, const Change *change, const Row *row)
{
	const Binding *binding = ((const BoundTable *) change->table)->binding;
	const Failure *failure = &isolation->failure;
	bool about_row = row != NULL && failure->kind != FAILURE_OTHER;

	if (failure->kind == FAILURE_ROW_COUNT ||
		(failure->code == ERROR_DUPLICATE_KEY && pg_str_endswith(failure->message, "PRIMARY'")))
		isolation->hooks->note_misfit(isolation->connection, (const BoundTable *) change->table);
	if (about_row && stream_config->options.skip_rejected)
	{
		char *record =
			rejected_record(binding->name, catalog_lsn(change->lsn), change->ordinal, "skipped",
							encode_describe_row(binding, row, NIL), failure_words(failure));

		MemoryContextSwitchTo(isolation->batch->context);
		*isolation->records = lappend(*isolation->records, pstrdup(record));
		MemoryContextSwitchTo(isolation->scratch);
		return;
	}

	stream_prepare_failure(binding->relid,
						   change->kind == CHANGE_COPY ? InvalidXLogRecPtr : change->lsn);
	if (!about_row)
		connection_raise(isolation->connection, failure,
						 psprintf("apply a change of table %s at %X/%X", binding->name,
								  LSN_FORMAT_ARGS(change->lsn)));
	ereport(
		ERROR, errcode(ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION),
		errmsg("MySQL rejected a %s of table %s at %X/%X",
			   change->kind == CHANGE_COPY ? "copied row" : "change", binding->name,
			   LSN_FORMAT_ARGS(change->lsn)),
		errdetail("Key %s: %s.", encode_describe_key(binding, row, NIL), failure_words(failure)),
		errhint("%s", failure_hint(isolation, change, binding->name)));
}

/* Applies the change whether or not its old row is there; without its new one, unless with_new. */
static FailureKind
attempt_leniently(Isolation *isolation, const Change *change, bool with_new)
{
	Change lenient = *change;
	const Change *retry = &lenient;

	lenient.lenient = true;
	if (!with_new)
	{
		lenient.kind = CHANGE_DELETE;
		lenient.new = NULL;
	}
	return attempt(isolation, &retry, 1);
}

/* Returns false after a conflict. */
static bool
settle_change(void *argument, int index)
{
	Isolation *isolation = argument;
	const Change *change = isolation->changes[index];
	FailureKind outcome = isolation->failure.kind;
	bool keyed = change->table->nkeys > 0;

	/* An update that brings the whole row can put back a row that is missing. */
	if (outcome == FAILURE_ROW_COUNT && change->new && !change->new->partial &&
		(keyed || stream_config->options.skip_rejected))
		outcome = attempt_leniently(isolation, change, true);
	if (outcome == FAILURE_CONFLICT)
		return false;

	/* Without a key, the old row may be there with other values, so that half goes on record. */
	if (outcome == FAILURE_NONE && !keyed)
		reject(isolation, change, change->old);
	if (outcome == FAILURE_NONE)
		return true;
	reject(isolation, change, change->new ? change->new : change->old);

	/* No later change would remove a row from the place that it has left. */
	return !(change->old && change->new) ||
		   attempt_leniently(isolation, change, false) != FAILURE_CONFLICT;
}

static StepOutcome
try_changes(void *argument, int first, int count)
{
	Isolation *isolation = argument;
	FailureKind outcome = attempt(isolation, isolation->changes + first, count);

	if (outcome == FAILURE_NONE)
		return OUTCOME_DONE;
	return outcome == FAILURE_CONFLICT ? OUTCOME_CONFLICT : OUTCOME_REJECTED;
}

bool
isolate_batch(Connection *connection, const GuardHooks *hooks, const char *undo, const Batch *batch,
			  List **records)
{
	const Change **changes = MemoryContextAlloc(batch->context, batch->nchanges * sizeof(Change *));
	Isolation isolation = {.connection = connection,
						   .hooks = hooks,
						   .batch = batch,
						   .changes = changes,
						   .records = records};
	MemoryContext caller;
	int count = 0;
	bool done;

	for (const Change *change = batch->first; change; change = change->next)
	{
		BoundTable *target = (BoundTable *) change->table;

		target->takes_files = target->takes_patches = target->chunks_are_new = false;
		changes[count++] = change;
	}
	isolation.scratch =
		AllocSetContextCreate(batch->context, "cdc_bridge isolation", ALLOCSET_DEFAULT_SIZES);
	caller = MemoryContextSwitchTo(isolation.scratch);
	connection_query(connection, undo);
	done = isolate_errors(count, try_changes, settle_change, &isolation);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(isolation.scratch);
	pfree(changes);
	return done;
}
