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

#include <signal.h>

#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "fmgr.h"
#include "miscadmin.h"
#include "utils/guc.h"
#include "utils/regproc.h"
#include "utils/syscache.h"

#include "core/user_code.h"

/* Bits that the server leaves alone, and that an abort takes back with the security context. */
#define RESTRICT_ORDINARY_OWNERS 0x2000
#define RESTRICT_ALL_USERS 0x4000

typedef struct UserCodeGuard
{
	int permanent; /* the restrictions that hold in any security context */
	bool is_installed;
	needs_fmgr_hook_type next_needs_hook;
	fmgr_hook_type next_hook;
	volatile sig_atomic_t depth;
	volatile sig_atomic_t returns;
} UserCodeGuard;

static UserCodeGuard guard; /* the hooks take no argument of ours */

static int
restrictions(void)
{
	Oid user;
	int security;

	GetUserIdAndSecContext(&user, &security);
	return (security | guard.permanent) & (RESTRICT_ORDINARY_OWNERS | RESTRICT_ALL_USERS);
}

static FormData_pg_proc
look_up(Oid function)
{
	HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
	FormData_pg_proc form = {0};

	if (!HeapTupleIsValid(tuple))
		return form;
	memcpy(&form, GETSTRUCT(tuple), offsetof(FormData_pg_proc, proargtypes));
	ReleaseSysCache(tuple);
	return form;
}

static bool
is_restricted(Oid function)
{
	if (restrictions() == 0 || function < FirstNormalObjectId)
		return false;
	return (restrictions() & RESTRICT_ALL_USERS) != 0 || !superuser_arg(look_up(function).proowner);
}

/* Other functions in C, such as a type's comparison, are as much the server's as its own. */
static bool
may_not_return(Oid function)
{
	FormData_pg_proc form = look_up(function);

	return (form.prolang != ClanguageId && form.prolang != INTERNALlanguageId) ||
		   form.prorettype == TRIGGEROID;
}

static bool
needs_hook(Oid function)
{
	return is_restricted(function) ||
		   (guard.permanent != 0 && function >= FirstNormalObjectId && may_not_return(function)) ||
		   (guard.next_needs_hook && guard.next_needs_hook(function));
}

/* For a SECURITY DEFINER function, the current user is already its owner. */
static void
check_call(FmgrHookEventType event, FmgrInfo *function, Datum *state)
{
	bool forbids_all = (restrictions() & RESTRICT_ALL_USERS) != 0;

	if (event == FHET_START && (forbids_all || superuser()) && is_restricted(function->fn_oid))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("cdc_bridge does not run function %s with a superuser's rights",
					   format_procedure_qualified(function->fn_oid)),
				forbids_all ? 0
							: errhint("Give the table to an ordinary role. Or have the function "
									  "run as its owner: ALTER FUNCTION %s SECURITY DEFINER;",
									  format_procedure_qualified(function->fn_oid)));
	if (guard.next_hook != NULL)
		guard.next_hook(event, function, state);
	if (event == FHET_START)
		guard.depth++;
	else if (--guard.depth == 0)
		guard.returns = (guard.returns + 1) % PG_INT32_MAX;
}

/* The hooks stay, since a library that is loaded later may chain to them. */
static void
install_hooks(void)
{
	if (guard.is_installed)
		return;
	guard = (UserCodeGuard){
		.is_installed = true, .next_needs_hook = needs_fmgr_hook, .next_hook = fmgr_hook};
	needs_fmgr_hook = needs_hook;
	fmgr_hook = check_call;
}

void
user_code_forbid(void (*step)(void *), void *argument)
{
	Oid user;
	int security;

	install_hooks();
	GetUserIdAndSecContext(&user, &security);
	SetUserIdAndSecContext(user, security | RESTRICT_ALL_USERS);
	PG_TRY();
	{
		step(argument);
	}
	PG_FINALLY();
	{
		SetUserIdAndSecContext(user, security);
	}
	PG_END_TRY();
}

SavedUser
owner_become(Oid owner)
{
	SavedUser saved = {.guc_level = NewGUCNestLevel()};

	install_hooks();
	GetUserIdAndSecContext(&saved.user, &saved.security);
	SetUserIdAndSecContext(owner, saved.security | SECURITY_LOCAL_USERID_CHANGE |
									  SECURITY_RESTRICTED_OPERATION | RESTRICT_ORDINARY_OWNERS);

	/* The processes that help to build an index would lack the hooks. */
	if (superuser())
		set_config_option("max_parallel_maintenance_workers", "0", PGC_USERSET, PGC_S_SESSION,
						  GUC_ACTION_SAVE, true, 0, false);
	return saved;
}

void
owner_restore(SavedUser saved)
{
	AtEOXact_GUC(false, saved.guc_level);
	SetUserIdAndSecContext(saved.user, saved.security);
}

void
user_code_run_as(Oid role, void (*step)(void *), void *argument)
{
	SavedUser saved = owner_become(role);

	step(argument);
	owner_restore(saved);
}

void
user_code_watch_always(void)
{
	install_hooks();
	guard.permanent = RESTRICT_ORDINARY_OWNERS;
}

bool
user_code_is_running(void)
{
	return guard.depth > 0;
}

int
user_code_returns(void)
{
	return guard.returns;
}
