/*
 * precheck.c
 *		Finds what a change to a stream's rules would do to one table, by the checks of its start.
 */
#include "postgres.h"

#include "core/attempt.h"
#include "core/problem.h"
#include "to_mysql/check/check.h"
#include "to_mysql/schema/selection.h"
#include "to_mysql/schema/shape.h"
#include "core/query.h"
#include "to_mysql/rules/precheck.h"

bool
precheck_is_streamed(const StreamConfig *config, Oid relid)
{
	return selection_includes(config, relid,
							  rules_reported(config->name, catalog_int(relid)) != NULL);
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

	*rule = (TableRule){
		.table_id = catalog_int(relid), .added = wanted, .removed = !wanted, .target = target};
	return rule;
}

static int
compare_rules(const ListCell *a, const ListCell *b)
{
	return strcmp(((TableRule *) lfirst(a))->table_id, ((TableRule *) lfirst(b))->table_id);
}

/* The definition, narrowed to one table.  A publication stays, for its column list. */
static StreamConfig
narrowed(const StreamConfig *config, const Shape *shape)
{
	JsonbContainer *state = rules_reported(config->name, catalog_int(shape->relid));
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

List *
precheck_table(const StreamConfig *config, const StreamConfig *before, const NamedTable *table,
			   bool is_draft)
{
	List *problems = NIL;
	const Shape *shape = shape_describe(config, table->relid, &problems);

	if (shape == NULL || !precheck_is_streamed(config, table->relid))
		return problems;
	if (!is_draft)
		problems = check_alone(config, shape);
	check_clash(before, shape, &problems);
	return problems;
}

void
precheck_excluded_columns(const StreamConfig *config, const StreamConfig *before)
{
	StreamConfig columns_only = *config;
	List *shapes = to_mysql_plan(before);
	List *problems = NIL;
	ListCell *cell;

	foreach(cell, shapes)
		(void) shape_describe(config, ((const Shape *) lfirst(cell))->relid, &problems);
	problems_raise(problems);

	/* With no table patterns left, only those of columns are checked. */
	problems = columns_only.tables = columns_only.exclude = NIL;
	columns_only.publication = NULL;
	(void) check_selection(&columns_only, &problems);
	problems_warn(problems);
}
