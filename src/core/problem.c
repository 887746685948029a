/*
 * problem.c
 *		Collects the findings of a check, and raises them.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"

#include "core/problem.h"
#include "core/text.h"

#define MAX_LISTED 20

static pg_attribute_printf(5, 0) void add_problem(List **problems, int sqlstate, const char *object,
												  const char *hint, const char *format,
												  va_list arguments)
{
	Problem *problem = palloc0(sizeof(Problem));
	char message[2048];

	vsnprintf(message, sizeof(message), format, arguments);
	problem->is_error = sqlstate != ERRCODE_WARNING;
	problem->sqlstate = sqlstate;
	problem->object = pstrdup(object);
	problem->message = pnstrdup(
		message, pg_encoding_verifymbstr(GetDatabaseEncoding(), message, (int) strlen(message)));
	problem->hint = copy_or_null(hint);
	*problems = lappend(*problems, problem);
}

void
problem_error(List **problems, int sqlstate, const char *object, const char *hint,
			  const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	add_problem(problems, sqlstate, object, hint, format, arguments);
	va_end(arguments);
}

void
problem_warning(List **problems, const char *object, const char *hint, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	add_problem(problems, ERRCODE_WARNING, object, hint, format, arguments);
	va_end(arguments);
}

void
problems_raise(List *problems)
{
	const Problem *first = NULL;
	int others = 0;
	StringInfoData detail;
	ListCell *cell;

	initStringInfo(&detail);
	foreach(cell, problems)
	{
		const Problem *problem = lfirst(cell);

		if (!problem->is_error)
			continue;
		if (first == NULL)
			first = problem;
		else if (++others <= MAX_LISTED)
			appendStringInfo(&detail, "%sAlso: %s. %s", others > 1 ? "\n" : "", problem->message,
							 problem->hint ? problem->hint : "");
	}
	if (others > MAX_LISTED)
		appendStringInfo(&detail, "\ncdc_bridge.check_stream lists %d more.", others - MAX_LISTED);
	if (first != NULL)
		ereport(ERROR, errcode(first->sqlstate), errmsg("%s", first->message),
				others > 0 ? errdetail("%s", detail.data) : 0,
				first->hint ? errhint("%s", first->hint) : 0);
	pfree(detail.data);
}
