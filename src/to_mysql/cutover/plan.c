/*
 * plan.c
 *		Reads the stream's tables from the target, and collects the steps for them.
 */
#include "postgres.h"

#include "access/table.h"
#include "utils/builtins.h"

#include "core/query.h"
#include "core/sorted_list.h"
#include "core/text.h"
#include "mysql/quote.h"
#include "to_mysql/cutover/plan.h"
#include "to_mysql/schema/ddl.h"
#include "to_mysql/target/bookkeeping.h"

typedef struct Planning
{
	Plan *plan;
	PlannedTable *table;
} Planning;

static int
compare_relid(const void *relid, const void *cell)
{
	return oid_cmp(relid, &((PlannedTable *) lfirst((const ListCell *) cell))->shape->relid);
}

PlannedTable *
plan_find_table(const Plan *plan, Oid relid)
{
	return sorted_list_find(plan->tables, &relid, compare_relid);
}

char *
plan_object(const PlannedTable *table, const char *kind, const char *name)
{
	return psprintf("%s %s of %s", kind, quote_identifier(name), table->shape->name);
}

char *
plan_statement(const PlannedTable *table, const char *clauses)
{
	return psprintf("ALTER TABLE %s %s", quoted_name(table->target->name), clauses);
}

CutoverStep *
plan_step(Plan *plan, PlannedTable *table, Phase phase, const char *object, const char *clause)
{
	CutoverStep *step = palloc0(sizeof(CutoverStep));
	const char *statement = plan_statement(table, clause);

	step->phase = phase;
	step->clause = clause;
	step->item =
		cutover_add_item(&plan->cutover, object, table->is_ours ? CUTOVER_PLANNED : CUTOVER_MANUAL,
						 string_from_utf8(statement));
	if (table->is_ours)
		table->steps = lappend(table->steps, step);
	return step;
}

void
plan_in_place(Plan *plan, const char *object)
{
	cutover_add_item(&plan->cutover, object, CUTOVER_DONE, "the target has it already");
}

void
plan_omit(Plan *plan, const char *object, const char *reason)
{
	cutover_add_item(&plan->cutover, object, CUTOVER_NOT_CARRIED_OVER, reason);
}

List *
plan_columns(const PlannedTable *table, List *attnums)
{
	List *columns = NIL;
	ListCell *cell;

	foreach(cell, attnums)
	{
		const ShapeColumn *source = shape_column(table->shape, pg_strtoint16(lfirst(cell)));
		const TargetColumn *column =
			source ? target_column(table->target, source->target_name) : NULL;

		if (column == NULL)
			return NIL;
		columns = list_append_unique_ptr(columns, unconstify(TargetColumn *, column));
	}
	return columns;
}

char *
plan_column_list(List *columns)
{
	StringInfoData sql;
	ListCell *cell;

	initStringInfo(&sql);
	foreach(cell, columns)
	{
		appendStringInfoString(&sql, sql.len > 0 ? ", " : "");
		append_name(&sql, ((const TargetColumn *) lfirst(cell))->name);
	}
	return sql.data;
}

bool
plan_lists_name(List *names, const char *name)
{
	ListCell *cell;

	foreach(cell, names)
		if (pg_strcasecmp(lfirst(cell), name) == 0)
			return true;
	return false;
}

char *
plan_relids(const Plan *plan)
{
	StringInfoData array;
	ListCell *cell;
	ListCell *leaf;

	initStringInfo(&array);
	foreach(cell, plan->tables)
	{
		const Shape *shape = ((const PlannedTable *) lfirst(cell))->shape;

		appendStringInfo(&array, ",%u", shape->relid);
		foreach(leaf, shape->leaves)
			appendStringInfo(&array, ",%u", ((const ShapeLeaf *) lfirst(leaf))->relid);
	}
	return psprintf("{0%s}", array.data);
}

static void
read_foreign_keys(const Plan *plan, PlannedTable *table)
{
	const ResultSet *names;

	if (table->target->related_tables == NIL)
		return;
	names = connection_query(
		plan->connection,
		psprintf(
			"SELECT CONSTRAINT_NAME FROM information_schema.KEY_COLUMN_USAGE"
			" WHERE TABLE_SCHEMA = %s AND TABLE_NAME = %s AND REFERENCED_TABLE_NAME IS NOT NULL",
			quoted_string(string_from_utf8(plan->database)), quoted_string(table->target->name)));
	for (int row = 0; row < names->nrows; row++)
		table->foreign_keys = lappend(table->foreign_keys, result_cell(names, row, 0));
}

/* targets is sorted.  A server that folds names lists the table under another spelling. */
static TargetTable *
find_target(const Plan *plan, List *targets, const char *name)
{
	TargetTable *target = target_tables_find(targets, name);

	return target ? target : inspect_table(plan->connection, plan->database, name);
}

static PlannedTable *
load_table(const Plan *plan, List *targets, const char *shape, JsonbContainer *progress)
{
	const StreamConfig *config = plan->cutover.config;
	PlannedTable *table = palloc0(sizeof(PlannedTable));
	const char *phase = json_get_string(progress, "phase");
	char *name = json_get_string(progress, "target");
	const char *mark;
	ListCell *cell;

	table->shape = shape_from_json(json_parse(shape));
	if (phase != NULL && strcmp(phase, "streaming") == 0 && name != NULL)
		table->target = find_target(plan, targets, name);
	if (table->target == NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the target has no complete copy of %s", table->shape->name),
				errhint("See cdc_bridge.table_status. A table that was dropped at the target "
						"needs cdc_bridge.resync."));
	mark = psprintf(TABLE_COMMENT_PREFIX "%s:%u:", config->id, table->shape->relid);
	table->is_ours = starts_with(table->target->comment, mark);
	foreach(cell, table->target->indexes)
		table->index_names = lappend(table->index_names, ((TargetIndex *) lfirst(cell))->name);
	read_foreign_keys(plan, table);
	return table;
}

/* The lock lasts only as long as this does. */
static void *
plan_table(void *argument)
{
	Plan *plan = ((Planning *) argument)->plan;
	PlannedTable *table = ((Planning *) argument)->table;
	Relation relation = try_table_open(table->shape->relid, AccessShareLock);
	const char *object = psprintf("table %s", table->shape->name);

	if (relation == NULL)
		return NULL;
	table_close(relation, NoLock);
	plan_keys(plan, table);
	plan_defaults(plan, table);
	plan_references(plan, table);
	if (table->is_ours)
		plan_step(plan, table, PHASE_RELEASE, object,
				  psprintf("COMMENT = %s",
						   quoted_string(table->target->remark ? table->target->remark : "")));
	else
		plan_omit(plan, object,
				  "its target table is not the bridge's and is not altered; run the statements "
				  "that are listed as manual");
	return NULL;
}

static int
compare_relids(const ListCell *a, const ListCell *b)
{
	return compare_relid(&((PlannedTable *) lfirst(a))->shape->relid, b);
}

void
plan_load(Plan *plan)
{
	const StreamConfig *config = plan->cutover.config;
	const ResultSet *rows = connection_query(
		plan->connection,
		psprintf("SELECT shape, signature, progress FROM " TABLE_TABLE " WHERE stream_id = '%s'",
				 config->id));
	List *targets = inspect_tables(plan->connection, plan->database);
	ListCell *cell;

	target_tables_sort(targets);
	for (int row = 0; row < rows->nrows; row++)
	{
		const char *shape = result_cell(rows, row, 0);
		const char *progress = result_cell(rows, row, 2);

		if (!shape_is_signed(config, shape, result_cell(rows, row, 1)) || progress == NULL)
			ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
					errmsg("the target's record of a table is damaged"),
					errhint("Copy all tables again: SELECT cdc_bridge.resync(%s);",
							quote_literal_cstr(config->name)));
		plan->tables =
			lappend(plan->tables, load_table(plan, targets, shape, json_parse(progress)));
	}
	list_sort(plan->tables, compare_relids);
	foreach(cell, plan->tables)
		catalog_peek(plan_table, &(Planning){plan, lfirst(cell)});
	plan_omissions(plan);
}
