/*
 * secrecy.c
 *		Keeps the text of a statement that holds a password from other people's eyes.
 *
 * The server logs the statement with each error.  While one of our functions runs, a context
 * callback turns that off.  But a statement also fails before it gets that far, over a slip in the
 * JSON of its options or a misspelt argument name; a log hook knows those by their text.
 *
 * What log_statement writes is left alone: hiding that by its text would let anyone evade an audit.
 */
#include "postgres.h"

#include "pgstat.h"
#include "tcop/tcopprot.h"
#include "utils/lsyscache.h"

#include "control/secrecy.h"

static emit_log_hook_type next_log_hook;

static bool
passes_url(const char *statement)
{
	return statement != NULL && strcasestr(statement, "_stream") != NULL &&
		   (strcasestr(statement, "mysql://") != NULL ||
			strcasestr(statement, "mariadb://") != NULL);
}

static void
hide_from_log(ErrorData *error)
{
	if (passes_url(debug_query_string) || passes_url(error->context) ||
		passes_url(error->internalquery))
	{
		error->hide_stmt = true;
		error->hide_ctx = true;
		if (error->internalquery != NULL)
			error->internalquery[0] = '\0';
	}
	if (next_log_hook != NULL)
		next_log_hook(error);
}

void
secrecy_init(void)
{
	next_log_hook = emit_log_hook;
	emit_log_hook = hide_from_log;
}

static void
hide_statement(void *unused)
{
	errhidestmt(true);
	errhidecontext(true);
}

Datum
secrecy_call(PGFunction function, FunctionCallInfo fcinfo)
{
	ErrorContextCallback callback = {.previous = error_context_stack, .callback = hide_statement};
	Datum result;

	error_context_stack = &callback;
	pgstat_report_activity(STATE_RUNNING, psprintf("SELECT cdc_bridge.%s(<hidden>)",
												   get_func_name(fcinfo->flinfo->fn_oid)));
	result = function(fcinfo);
	error_context_stack = callback.previous;
	return result;
}
