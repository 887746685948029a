/*
 * check.c
 *		Finds every problem with a stream's tables and its target, before anything starts.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "core/attempt.h"
#include "core/problem.h"
#include "to_mysql/check/check.h"
#include "to_mysql/schema/large_objects.h"
#include "to_mysql/schema/selection.h"
#include "to_mysql/schema/shape.h"

/* A server that is well answers the first questions at once; listing its tables may take longer. */
#define ANSWER_TIMEOUT_MS 5000
#define INSPECT_TIMEOUT_MS 60000

typedef struct TargetCheck
{
	const StreamConfig *config;
	List *shapes;
	List *problems;
	ServerInfo server; /* zeros if it was not reached */
} TargetCheck;

static List *
describe_tables(const StreamConfig *config, List **problems)
{
	List *relids = selection_list(config);
	List *shapes = NIL;
	ListCell *cell;

	foreach(cell, relids)
	{
		List *found = NIL;
		Shape *shape = shape_describe(config, lfirst_oid(cell), &found);

		if (shape != NULL)
			shapes = lappend(shapes, shape);
		else if (catalog_table(lfirst_oid(cell)) != NULL)
			*problems = list_concat(*problems, found);
	}
	return shapes;
}

List *
to_mysql_plan(const StreamConfig *config)
{
	List *problems = NIL;

	return describe_tables(config, &problems);
}

/* After an error, the caller's memory context closes the connections. */
static void *
check_target(void *argument)
{
	TargetCheck *check = argument;
	MysqlUrl *url = url_parse(check->config->url);
	Connection *connection = connection_open(url, CONNECT_NO_DATABASE, ANSWER_TIMEOUT_MS);
	bool usable;

	check->server = *connection_server(connection);
	url->server = pstrdup(connection_identity(connection));
	usable = check_server(connection, url, check->shapes, &check->problems);
	connection_close(connection);
	if (!usable)
		return NULL;
	connection = connection_open(url, CONNECT_NO_DATABASE, INSPECT_TIMEOUT_MS);
	check_target_tables(check->config, connection, url, check->shapes, &check->problems);
	connection_close(connection);
	return NULL;
}

static List *
copy_problems(List *problems)
{
	List *copies = NIL;
	ListCell *cell;

	foreach(cell, problems)
	{
		const Problem *problem = lfirst(cell);

		problem_error(&copies, problem->sqlstate, problem->object, problem->hint, "%s",
					  problem->message);
	}
	return copies;
}

List *
to_mysql_check(const StreamConfig *config)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "cdc_bridge check", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	TargetCheck *check = palloc0(sizeof(TargetCheck));
	List *problems;

	check->config = config;
	if (check_selection(config, &check->problems))
		check->shapes = describe_tables(config, &check->problems);
	check_identities(check->shapes, &check->problems);
	large_objects_check(check->shapes, &check->problems);
	(void) attempt(check_target, check, "target", &check->problems);
	check_target_names(config, check->shapes, &check->server, &check->problems);
	MemoryContextSwitchTo(caller);
	problems = copy_problems(check->problems);
	MemoryContextDelete(scratch);
	return problems;
}
