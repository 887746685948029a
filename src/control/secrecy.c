/*
 * secrecy.c
 *		Keeps the text of a statement that holds a password or a webhook from other people's eyes.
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
#include "engine/direction.h"

static emit_log_hook_type next_log_hook;

/* What follows the scheme of a URL in the text that some direction takes, or NULL. */
static char *
find_url(const char *text)
{
	ListCell *cell;

	foreach(cell, text != NULL ? direction_list() : NIL)
	{
		const Direction *direction = lfirst(cell);

		for (const char *const *scheme = direction->url->schemes; *scheme != NULL; scheme++)
		{
			char *url = strcasestr(text, *scheme);

			if (url != NULL)
				return url + strlen(*scheme);
		}
	}
	return NULL;
}

static bool
passes_url(const char *statement)
{
	return find_url(statement) != NULL && strcasestr(statement, "_stream") != NULL;
}

static bool
passes_webhook(const char *statement)
{
	const char *call = statement ? strcasestr(statement, "subscribe") : NULL;

	/* An application's own statements about subscribers must keep their messages. */
	if (call == NULL || (!strcasestr(statement, "cdc_bridge") && !strcasestr(call, "webhook")))
		return false;
	for (; call != NULL; call = strcasestr(call, "subscribe"))
	{
		call += strlen("subscribe");
		if (call[strspn(call, "\" \t\r\n")] == '(')
			return strstr(call, "://") != NULL || strcasestr(call, "secret") != NULL;
	}
	return false;
}

/* Any of its arguments may be the one that the parser quotes. */
static void
remove_quotation(char *message)
{
	if (message != NULL)
		message[strcspn(message, "\"")] = '\0';
}

/* The parser quotes what it cannot read, and may have cut it short before the "@". */
static void
remove_password(char *message)
{
	char *login = find_url(message);
	char *colon = login ? login + strcspn(login, ": /") : NULL;
	const char *rest;

	if (colon == NULL || *colon != ':')
		return;
	rest = strrchr(colon, '@');
	if (rest == NULL)
		rest = "";
	memmove(colon, rest, strlen(rest) + 1);
}

static void
hide_from_log(ErrorData *error)
{
	bool has_webhook = passes_webhook(debug_query_string) || passes_webhook(error->context) ||
					   passes_webhook(error->internalquery);

	if (has_webhook && (error->sqlerrcode == ERRCODE_SYNTAX_ERROR ||
						ERRCODE_TO_CATEGORY(error->sqlerrcode) == ERRCODE_DATA_EXCEPTION))
	{
		remove_quotation(error->message);
		remove_quotation(error->detail);
	}
	if (has_webhook || passes_url(debug_query_string) || passes_url(error->context) ||
		passes_url(error->internalquery))
	{
		error->hide_stmt = true;
		error->hide_ctx = true;
		if (error->internalquery != NULL)
			error->internalquery[0] = '\0';
		if (error->elevel >= NOTICE)
			remove_password(error->message);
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
	ErrorContextCallback hiding = {.previous = error_context_stack, .callback = hide_statement};
	Datum result;

	error_context_stack = &hiding;
	pgstat_report_activity(STATE_RUNNING, psprintf("SELECT cdc_bridge.%s(<hidden>)",
												   get_func_name(fcinfo->flinfo->fn_oid)));
	result = function(fcinfo);
	error_context_stack = hiding.previous;
	return result;
}
