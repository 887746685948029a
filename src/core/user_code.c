/*
 * user_code.c
 *		Keeps the functions that users have written from running with the bridge's rights.
 *
 * An expression does not show all that it calls.  The built-in || for text and any other type
 * expands to a cast, which that type's owner may have written, and opening a partitioned table
 * folds its key.  So nothing is predicted here: the function manager's hooks see each call as it is
 * about to happen, and they also keep the planner from inlining the function instead.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/pg_proc.h"
#include "fmgr.h"
#include "miscadmin.h"
#include "utils/guc.h"
#include "utils/regproc.h"
#include "utils/syscache.h"

#include "core/user_code.h"

typedef enum Restriction
{
	RESTRICT_NONE,
	RESTRICT_ORDINARY_OWNERS,
	RESTRICT_ALL_USERS
} Restriction;

typedef struct Guard
{
	Restriction restriction;
	bool is_installed;
	needs_fmgr_hook_type next_needs_hook;
	fmgr_hook_type next_hook;
} Guard;

static Guard guard; /* the hooks take no argument of ours */

static bool
has_ordinary_owner(Oid function)
{
	HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
	Oid owner;

	if (!HeapTupleIsValid(tuple))
		return true;
	owner = ((Form_pg_proc) GETSTRUCT(tuple))->proowner;
	ReleaseSysCache(tuple);
	return !superuser_arg(owner);
}

static bool
is_watched(Oid function)
{
	if (guard.restriction == RESTRICT_NONE || function < FirstNormalObjectId)
		return false;
	return guard.restriction == RESTRICT_ALL_USERS || has_ordinary_owner(function);
}

static bool
needs_hook(Oid function)
{
	return is_watched(function) || (guard.next_needs_hook && guard.next_needs_hook(function));
}

/* For a SECURITY DEFINER function, the current user is already its owner. */
static void
check_call(FmgrHookEventType event, FmgrInfo *function, Datum *state)
{
	if (event == FHET_START && is_watched(function->fn_oid) &&
		(guard.restriction == RESTRICT_ALL_USERS || superuser()))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("cdc_bridge does not run function %s with a superuser's rights",
					   format_procedure_qualified(function->fn_oid)));
	if (guard.next_hook != NULL)
		guard.next_hook(event, function, state);
}

/* The hooks stay once they are installed, since a library that is loaded later may chain to them.
 */
static void
run_guarded(Restriction restriction, void (*step)(void *), void *argument)
{
	Restriction outer = guard.restriction;

	if (!guard.is_installed)
	{
		guard = (Guard){
			.is_installed = true, .next_needs_hook = needs_fmgr_hook, .next_hook = fmgr_hook};
		needs_fmgr_hook = needs_hook;
		fmgr_hook = check_call;
	}
	guard.restriction = Max(restriction, outer);
	PG_TRY();
	{
		step(argument);
	}
	PG_FINALLY();
	{
		guard.restriction = outer;
	}
	PG_END_TRY();
}

void
user_code_forbid(void (*step)(void *), void *argument)
{
	run_guarded(RESTRICT_ALL_USERS, step, argument);
}

void
user_code_run_as(Oid role, void (*step)(void *), void *argument)
{
	int guc_level = NewGUCNestLevel();
	Oid user;
	int security;

	GetUserIdAndSecContext(&user, &security);
	SetUserIdAndSecContext(role,
						   security | SECURITY_LOCAL_USERID_CHANGE | SECURITY_RESTRICTED_OPERATION);
	run_guarded(RESTRICT_ORDINARY_OWNERS, step, argument);
	AtEOXact_GUC(false, guc_level);
	SetUserIdAndSecContext(user, security);
}
