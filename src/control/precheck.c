/*
 * precheck.c
 *		Refuses a change to a stream's rules that would only fail the stream.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "control/precheck.h"
#include "core/attempt.h"
#include "core/problem.h"
#include "from_mysql/tables/scope.h"
#include "model/pattern.h"
#include "runtime/catalog.h"
#include "to_mysql/check/check.h"
#include "to_mysql/schema/selection.h"
#include "to_mysql/schema/shape.h"
#include "to_mysql/to_mysql.h"

/* What the worker last reported of the table; NULL if the stream does not have it. */
static JsonbContainer *
reported(const StreamConfig *config, Oid relid)
{
	return catalog_row("SELECT target_table FROM cdc_bridge.table_states"
					   " WHERE stream = $1 AND relid = $2::oid",
					   config->name, psprintf("%u", relid));
}

bool
precheck_is_streamed(const StreamConfig *config, Oid relid)
{
	return selection_includes(config, relid, reported(config, relid) != NULL);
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
				shape_rule_hint(config, "add_table", shape->name, "target => 'another_name'"),
				"target table \"%s\" already receives %s", shape->target_name, other->name);
	}
}

static TableRule *
new_rule(Oid relid, bool wanted, char *target)
{
	TableRule *rule = palloc(sizeof(TableRule));

	*rule = (TableRule){.relid = relid, .added = wanted, .removed = !wanted, .target = target};
	return rule;
}

static int
compare_rules(const ListCell *a, const ListCell *b)
{
	return oid_cmp(&((TableRule *) lfirst(a))->relid, &((TableRule *) lfirst(b))->relid);
}

/* The definition, narrowed to one table.  A publication stays, for its column list. */
static StreamConfig
narrowed(const StreamConfig *config, const Shape *shape)
{
	JsonbContainer *state = reported(config, shape->relid);
	const char *written = state ? json_get_string(state, "target_table") : NULL;
	List *published = config->publication ? selection_list(config) : NIL;
	StreamConfig alone = *config;
	ListCell *cell;

	alone.tables = NIL;
	alone.options.copy = true; /* false is for the first start only */
	alone.table_rules = list_make1(new_rule(shape->relid, true, shape->target_name));
	foreach(cell, published)
	{
		if (lfirst_oid(cell) != shape->relid)
			alone.table_rules = lappend(alone.table_rules, new_rule(lfirst_oid(cell), false, NULL));
	}
	list_sort(alone.table_rules, compare_rules);

	/* The rows in a table that the stream already writes are in nobody's way. */
	if (written != NULL && strcmp(written, shape->target_name) == 0)
		alone.options.replace_existing = true;
	return alone;
}

/* Leaves out the warnings that are about something else. */
static List *
check_alone(const StreamConfig *config, const Shape *shape)
{
	StreamConfig alone = narrowed(config, shape);
	List *problems = to_mysql_check(&alone);
	ListCell *cell;

	foreach(cell, problems)
	{
		const Problem *problem = lfirst(cell);

		if (!problem->is_error && strstr(problem->message, shape->name) == NULL)
			problems = foreach_delete_current(problems, cell);
	}
	return problems;
}

/* A draft's target is left to start_stream, as is that of a table that is not streamed yet. */
static List *
table_problems(const Stream *stream, const StreamConfig *config, Oid relid, const Shape **shape)
{
	List *problems = NIL;

	*shape = shape_describe(config, relid, &problems);
	if (*shape == NULL || stream->is_draft || !precheck_is_streamed(config, relid))
		return problems;
	return check_alone(config, *shape);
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

static void
check_excluded_here(const StreamConfig *before)
{
	StreamConfig *after = catalog_load_config(before->name);
	List *shapes = to_mysql_plan(before);
	List *problems = NIL;
	ListCell *cell;

	foreach(cell, shapes)
		(void) shape_describe(after, ((const Shape *) lfirst(cell))->relid, &problems);
	problems_raise(problems);

	/* With no table patterns left, only those of columns are checked. */
	problems = after->tables = after->exclude = NIL;
	after->publication = NULL;
	(void) check_selection(after, &problems);
	problems_warn(problems);
}

static bool
is_listed(const Pattern *pattern, List *patterns)
{
	ListCell *cell;

	foreach(cell, patterns)
		if (strcmp(pattern_text(lfirst(cell)), pattern_text(pattern)) == 0)
			return true;
	return false;
}

static bool
matches_any(const Scope *scope, Pattern *pattern, List *columns)
{
	List *patterns = list_make1(pattern);
	ListCell *cell;

	foreach(cell, columns)
		if (scope_matches(scope, patterns, json_get_string(lfirst(cell), "table_name"),
						  json_get_string(lfirst(cell), "column_name")))
			return true;
	return false;
}

/* By the columns that the stream has reported, which leave out those of the earlier patterns. */
static void
check_excluded_at_mysql(const StreamConfig *before)
{
	const Scope *scope = scope_load(before);
	List *columns = catalog_query("SELECT table_name, c->>'column_name' AS column_name"
								  " FROM cdc_bridge.streamed_tables JOIN cdc_bridge.column_states"
								  " USING (stream, relid), jsonb_array_elements(columns) c"
								  " WHERE stream = $1",
								  before->name);
	List *patterns = catalog_load_config(before->name)->options.exclude_columns;
	List *problems = NIL;
	ListCell *cell;

	foreach(cell, patterns)
		if (columns != NIL && !is_listed(lfirst(cell), before->options.exclude_columns) &&
			!matches_any(scope, lfirst(cell), columns))
			problem_warning(&problems, "options",
							"The view cdc_bridge.column_map lists the columns.",
							"exclude_columns pattern %s matches no streamed column",
							pattern_text(lfirst(cell)));
	problems_warn(problems);
}

void
precheck_excluded_columns(const StreamConfig *before)
{
	if (before->direction->reads_wal)
		check_excluded_here(before);
	else
		check_excluded_at_mysql(before);
}
