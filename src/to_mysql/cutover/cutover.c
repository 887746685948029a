/*
 * cutover.c
 *		Carries out a cutover's plan at the target.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "core/problem.h"
#include "core/query.h"
#include "core/retry.h"
#include "mysql/errors.h"
#include "mysql/quote.h"
#include "to_mysql/cutover/cutover.h"
#include "to_mysql/cutover/plan.h"
#include "to_mysql/schema/wide_rows.h"
#include "to_mysql/tables/target_record.h"
#include "to_mysql/target/bookkeeping.h"
#include "to_mysql/target/owner.h"

#define LOOK_TIMEOUT_MS 10000
#define MAX_LOCK_ATTEMPTS 360 /* an hour */

/* The first start may not have made the database yet; a later step meets any other failure too. */
static bool
is_sealed(const StreamConfig *config)
{
	Connection *connection = connection_start(url_parse(config->url), 0, LOOK_TIMEOUT_MS);
	const Failure *failure = connection_wait(connection);
	const ResultSet *sealed = NULL;

	if (failure == NULL)
		sealed = connection_try_query(connection, bookkeeping_sealed_query(config));
	else if (failure->kind == FAILURE_CONNECTION)
		connection_raise(connection, failure, "connect to MySQL");
	connection_close(connection);
	return sealed != NULL && sealed->nrows > 0;
}

/* The stream's first start may not have made its bookkeeping yet, or even the database. */
static const ResultSet *
read_records(Connection *connection, const StreamConfig *config)
{
	const ResultSet *rows;

	if (connection_wait(connection) != NULL)
		return NULL;
	rows = connection_try_query(connection,
								psprintf("SELECT progress, summary FROM " TABLE_TABLE
										 " JOIN " DEFINITION_TABLE " USING (stream_id, relid)"
										 " WHERE stream_id = '%s' AND JSON_VALID(progress)"
										 " AND JSON_VALID(summary)",
										 config->id));
	if (rows == NULL && connection_failure(connection)->code != ERROR_NO_SUCH_TABLE)
		connection_raise(connection, connection_failure(connection), "read the tables' records");
	return rows;
}

static bool
target_was_changed(const StreamConfig *config)
{
	const MysqlUrl *url = url_parse(config->url);
	Connection *connection = connection_start(url, 0, 0);
	const ResultSet *rows;
	List *names = NIL;
	List *summaries = NIL;
	List *promised = NIL;
	bool was_changed = false;
	ListCell *cell;

	utf8_prepare();
	rows = read_records(connection, config);
	for (int row = 0; rows != NULL && row < rows->nrows; row++)
	{
		JsonbContainer *progress = json_parse(result_cell(rows, row, 0));
		char *name = json_get_string(progress, "target");

		if (name == NULL || json_get_bool(progress, "in_shadow"))
			continue;
		names = lappend(names, name);
		summaries = lappend(summaries, result_cell(rows, row, 1));
		if (json_get_int(progress, "min_rows") > 0)
			promised = lappend(promised, name);
	}
	foreach(cell, names != NIL ? inspect_named_tables(connection, url->database, names) : NIL)
	{
		const char *summary = list_nth(summaries, foreach_current_index(cell));

		was_changed |= lfirst(cell) != NULL && !target_summary_matches(summary, lfirst(cell));
	}
	was_changed = was_changed || inspect_find_empty(connection, url->database, promised) != NIL;
	connection_close(connection);
	return was_changed;
}

/* MySQL goes on with the ALTER TABLE of a cutover that was cancelled. */
static void
await_predecessor(const Plan *plan)
{
	const char *sql =
		psprintf("SELECT GET_LOCK('cdc_bridge:%s:cutover', 10) <=> 1", plan->cutover.config->id);
	Retry retry = {.max_attempts = MAX_LOCK_ATTEMPTS};

	while (strcmp(result_cell(connection_query(plan->connection, sql), 0, 0), "1") != 0)
	{
		if (!retry_after_pause(&retry))
			ereport(
				ERROR, errcode(ERRCODE_LOCK_NOT_AVAILABLE),
				errmsg("MySQL has not ended the statement of an earlier cutover"),
				errhint("SHOW PROCESSLIST shows it there. Call cutover again when it has ended."));
		ereport(NOTICE, errmsg("waiting for MySQL to end the statement of an earlier cutover"));
	}
}

/* Throws unless the slot holds every change that the target lacks. */
static XLogRecPtr
read_position(const Plan *plan)
{
	const StreamConfig *config = plan->cutover.config;
	const ResultSet *row =
		connection_query(plan->connection, psprintf("SELECT lsn FROM " STREAM_TABLE
													" WHERE stream_id = '%s' AND generation = %s",
													config->id, catalog_int(config->generation)));
	XLogRecPtr lsn = row->nrows > 0 ? strtou64(result_cell(row, 0, 0), NULL, 10) : 0;

	if (!owner_is_this_server(plan->connection, config))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("this server does not own the target of stream \"%s\"", config->name),
				errhint("Call cutover on the server that does."));
	if (catalog_query("SELECT FROM pg_replication_slots"
					  " WHERE slot_name = $1 AND confirmed_flush_lsn <= $2::pg_lsn",
					  config->slot_name, catalog_lsn(lsn)) == NIL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the slot of stream \"%s\" cannot show that the target is complete",
					   config->name),
				errhint("SELECT cdc_bridge.resync(%s);", quote_literal_cstr(config->name)));
	return lsn;
}

static Cutover *
make_plan(const StreamConfig *config, bool dry_run)
{
	const MysqlUrl *url = url_parse(config->url);
	Plan *plan = palloc0(sizeof(Plan));

	utf8_prepare();
	plan->cutover.config = config;
	plan->database = url->database;
	plan->connection = connection_open(url, 0, 0);
	if (!dry_run)
	{
		await_predecessor(plan);
		plan->applied_lsn = read_position(plan);
	}
	plan_load(plan);
	return &plan->cutover;
}

/* Returns MySQL's words if it refuses the change as such.  Throws if trying again may help. */
static const char *
alter(const Plan *plan, const PlannedTable *table, const char *clauses)
{
	const Failure *failure;
	Cause cause;
	List *problems = NIL;

	wide_rows_allow(plan->connection, table->shape, &problems);
	problems_raise(problems);
	if (connection_try_query(plan->connection, plan_statement(table, clauses)) != NULL)
		return NULL;
	failure = connection_failure(plan->connection);
	cause =
		error_cause(failure->code, failure->message, connection_server(plan->connection)->mariadb);
	if (failure->kind == FAILURE_CONNECTION || failure->kind == FAILURE_CONFLICT ||
		cause == CAUSE_PRIVILEGE)
		connection_raise(plan->connection, failure,
						 psprintf("alter table \"%s\"", table->target->name));
	return string_from_utf8(failure->message);
}

static void
give_up(CutoverItem *item, const char *reason)
{
	item->outcome = CUTOVER_NOT_CARRIED_OVER;
	item->detail = psprintf("%s: %s", reason, item->detail);
}

static List *
steps_due(const PlannedTable *table, Phase phase)
{
	List *due = NIL;
	ListCell *cell;

	foreach(cell, table->steps)
	{
		CutoverStep *step = lfirst(cell);

		if (step->phase == phase && step->after && step->after->item->outcome != CUTOVER_DONE)
			give_up(step->item, psprintf("left out for want of %s", step->after->item->object));
		else if (step->phase == phase)
			due = lappend(due, step);
	}
	return due;
}

/* All at once, which rebuilds the table once at most; one by one if MySQL refuses that. */
static void
run_steps(const Plan *plan, const PlannedTable *table, List *steps)
{
	StringInfoData clauses;
	bool together;
	ListCell *cell;

	initStringInfo(&clauses);
	foreach(cell, steps)
		appendStringInfo(&clauses, "%s%s", clauses.len ? ", " : "",
						 ((CutoverStep *) lfirst(cell))->clause);
	together = list_length(steps) > 1 && alter(plan, table, clauses.data) == NULL;
	foreach(cell, steps)
	{
		const CutoverStep *step = lfirst(cell);
		const char *refusal = together ? NULL : alter(plan, table, step->clause);

		step->item->outcome = CUTOVER_DONE;
		if (refusal == NULL)
			continue;
		ereport(WARNING, errmsg("MySQL refused %s", step->item->object),
				errhint("Its row in the result says why."));
		give_up(step->item, psprintf("MySQL refused it (%s)", refusal));
	}
}

static void
run_phase(const Plan *plan, Phase phase)
{
	ListCell *cell;

	foreach(cell, plan->tables)
		run_steps(plan, lfirst(cell), steps_due(lfirst(cell), phase));
}

static void
prepare(Cutover *cutover)
{
	const Plan *plan = (Plan *) cutover;

	/* If the stream goes on after all, it must not take these changes for someone else's. */
	connection_query(
		plan->connection,
		psprintf("DELETE FROM " DEFINITION_TABLE " WHERE stream_id = '%s'", cutover->config->id));
	run_phase(plan, PHASE_OPEN);
}

/* Raising the batch number also fences a commit of the last worker that is still under way. */
static void
seal_and_complete(Cutover *cutover)
{
	const Plan *plan = (Plan *) cutover;

	connection_query(plan->connection,
					 psprintf("UPDATE " STREAM_TABLE " SET sealed = generation, batch = batch + 1"
							  " WHERE stream_id = '%s'",
							  cutover->config->id));
	run_phase(plan, PHASE_SEALED);
	run_phase(plan, PHASE_TIDY);
	run_phase(plan, PHASE_REFERENCES);
}

static void
release(Cutover *cutover)
{
	run_phase((Plan *) cutover, PHASE_RELEASE);
}

const CutoverMethods to_mysql_cutover = {.is_sealed = is_sealed,
										 .target_was_changed = target_was_changed,
										 .find_writer = writes_find_writer,
										 .plan = make_plan,
										 .find_change = writes_find_change,
										 .prepare = prepare,
										 .seal_and_complete = seal_and_complete,
										 .release = release};
