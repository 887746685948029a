/*
 * user_code.c
 *		Stands between the server and each function that a user has written.
 *
 * Tables are written as their owners, but an owner may be a superuser, as it is in a schema that
 * the bridge has created.  Its triggers, defaults, casts, index expressions and partition keys may
 * still call a function of an ordinary role, who can replace its body at any time.  So may an event
 * trigger.  Instead of listing those places, the function manager's hook refuses the call itself.
 * The hook also keeps the planner from inlining the function.
 */
#include "postgres.h"

#include <signal.h>

#include "access/htup_details.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "fmgr.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/regproc.h"
#include "utils/syscache.h"

#include "from_mysql/tables/user_code.h"

/* A bit that the server leaves alone, and that an abort takes back with the rest of the context. */
#define SECURITY_WATCHED 0x4000

static struct
{
	bool is_installed;
	bool is_permanent;
	needs_fmgr_hook_type next_needs_hook;
	fmgr_hook_type next_hook;
	volatile sig_atomic_t depth;
	volatile sig_atomic_t returns;
} watch;

static bool
is_watching(void)
{
	Oid user;
	int security;

	GetUserIdAndSecContext(&user, &security);
	return watch.is_permanent || (security & SECURITY_WATCHED) != 0;
}

/* InvalidOid for a function in C, which only a superuser can write, unless it is a trigger. */
static Oid
author_of(Oid function)
{
	HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
	const FormData_pg_proc *form;
	Oid author = InvalidOid;

	if (!HeapTupleIsValid(tuple))
		return InvalidOid;
	form = (Form_pg_proc) GETSTRUCT(tuple);
	if ((form->prolang != ClanguageId && form->prolang != INTERNALlanguageId) ||
		form->prorettype == TRIGGEROID)
		author = form->proowner;
	ReleaseSysCache(tuple);
	return author;
}

static bool
needs_hook(Oid function)
{
	return (watch.next_needs_hook != NULL && watch.next_needs_hook(function)) ||
		   (is_watching() && OidIsValid(author_of(function)));
}

static void
refuse_ordinary_author(Oid function)
{
	Oid author = author_of(function);
	const char *role;

	if (!OidIsValid(author) || superuser_arg(author))
		return;
	role = quote_identifier(GetUserNameFromId(author, false));
	ereport(
		ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
		errmsg("function %s of role %s would run as a superuser", format_procedure(function), role),
		errhint("Give the target table to an ordinary role. Or have the function run as its "
				"owner: ALTER FUNCTION %s SECURITY DEFINER;",
				format_procedure(function)));
}

static void
on_call(FmgrHookEventType event, FmgrInfo *function, Datum *state)
{
	if (event == FHET_START && is_watching() && superuser())
		refuse_ordinary_author(function->fn_oid);
	if (watch.next_hook != NULL)
		watch.next_hook(event, function, state);
	if (event == FHET_START)
		watch.depth++;
	else if (--watch.depth == 0)
		watch.returns = (watch.returns + 1) % PG_INT32_MAX;
}

int
user_code_watch_context(void)
{
	if (!watch.is_installed)
	{
		watch.next_needs_hook = needs_fmgr_hook;
		watch.next_hook = fmgr_hook;
		needs_fmgr_hook = needs_hook;
		fmgr_hook = on_call;
		watch.is_installed = true;
	}
	return SECURITY_WATCHED;
}

void
user_code_watch_always(void)
{
	user_code_watch_context();
	watch.is_permanent = true;
}

bool
user_code_is_running(void)
{
	return watch.depth > 0;
}

int
user_code_returns(void)
{
	return watch.returns;
}
