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
	return text_from_utf8(failure->message, (int) strlen(failure->message));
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
		Step *step = lfirst(cell);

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
						 ((Step *) lfirst(cell))->clause);
	together = list_length(steps) > 1 && alter(plan, table, clauses.data) == NULL;
	foreach(cell, steps)
	{
		const Step *step = lfirst(cell);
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
	run_phase((Plan *) cutover, PHASE_OPEN);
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
										 .find_writer = writes_find_writer,
										 .plan = make_plan,
										 .find_change = writes_find_change,
										 .prepare = prepare,
										 .seal_and_complete = seal_and_complete,
										 .release = release};
