/*
 * precheck.c
 *		Refuses a change to one table's rules that would only fail the stream.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "control/attempt.h"
#include "control/precheck.h"
#include "core/problem.h"
#include "runtime/catalog.h"
#include "to_mysql/schema/selection.h"
#include "to_mysql/schema/shape.h"
#include "to_mysql/to_mysql.h"

static bool
is_member(const StreamConfig *config, Oid relid)
{
	return catalog_row("SELECT state FROM cdc_bridge.table_states"
					   " WHERE stream = $1 AND relid = $2::oid",
					   config->name, psprintf("%u", relid)) != NULL;
}

bool
precheck_is_streamed(const StreamConfig *config, Oid relid)
{
	return selection_includes(config, relid, is_member(config, relid));
}

static void
check_clash(const StreamConfig *config, const Shape *shape, List **problems)
{
	List *shapes = to_mysql_plan(config);
	ListCell *cell;

	foreach(cell, shapes)
	{
		const Shape *other = lfirst(cell);

		if (other->relid != shape->relid && strcmp(other->target_name, shape->target_name) == 0)
			problem_error(
				problems, ERRCODE_DUPLICATE_TABLE, shape->name,
				psprintf("Choose another name: SELECT cdc_bridge.add_table(%s, %s, "
						 "target => '...');",
						 quote_literal_cstr(config->name), quote_literal_cstr(shape->name)),
				"target table \"%s\" already receives %s", shape->target_name, other->name);
	}
}

/* The problems of a stream that would begin now, with just this table. */
static List *
check_alone(const StreamConfig *config, Oid relid)
{
	const TableRule *given = config_table_rule(config, relid);
	TableRule rule = {.relid = relid, .added = true, .target = given ? given->target : NULL};
	StreamConfig alone = *config;

	alone.tables = NIL;
	alone.exclude = NIL;
	alone.table_rules = list_make1(&rule);
	alone.generation_begun = is_member(config, relid);
	return to_mysql_check(&alone);
}

/* A draft's target is left to start_stream, as is that of a table that is not streamed yet. */
static List *
table_problems(const Stream *stream, const StreamConfig *config, Oid relid, const Shape **shape)
{
	List *problems = NIL;

	*shape = shape_describe(config, relid, &problems);
	if (*shape == NULL || stream->is_draft || !precheck_is_streamed(config, relid))
		return problems;
	return check_alone(config, relid);
}

static bool
is_among(const Problem *problem, List *problems)
{
	ListCell *cell;

	foreach(cell, problems)
	{
		if (strcmp(((const Problem *) lfirst(cell))->message, problem->message) == 0)
			return true;
	}
	return false;
}

/* A target that is down must not keep anyone from changing the rules. */
static bool
is_outage(const Problem *problem)
{
	return ERRCODE_TO_CATEGORY(problem->sqlstate) == ERRCODE_CONNECTION_EXCEPTION;
}

static bool
has_errors(List *problems)
{
	ListCell *cell;

	foreach(cell, problems)
	{
		if (((const Problem *) lfirst(cell))->is_error && !is_outage(lfirst(cell)))
			return true;
	}
	return false;
}

void
precheck_change(const Stream *stream, const StreamConfig *before, Oid relid)
{
	const StreamConfig *after = catalog_load_config(stream->name);
	bool joins = !precheck_is_streamed(before, relid) && precheck_is_streamed(after, relid);
	const Shape *shape;
	List *problems = table_problems(stream, after, relid, &shape);
	List *known = NIL;
	ListCell *cell;

	if (shape != NULL && precheck_is_streamed(after, relid))
		check_clash(before, shape, &problems);
	if (!joins && has_errors(problems))
	{
		known = table_problems(stream, before, relid, &shape);
		if (shape != NULL)
			check_clash(before, shape, &known);
	}
	foreach(cell, problems)
	{
		Problem *problem = lfirst(cell);

		if (is_outage(problem) || is_among(problem, known))
			problem->is_error = false;
	}
	problems_enforce(problems);
}
