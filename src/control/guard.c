/*
 * guard.c
 *		What every SQL function makes sure of first: its caller, the server and its arguments.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "miscadmin.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "control/guard.h"
#include "core/spelling.h"
#include "runtime/catalog.h"
#include "runtime/prerequisites.h"

#define MAX_NAME_BYTES 63

static const char *
function_name(FunctionCallInfo fcinfo)
{
	return psprintf("cdc_bridge.%s()", get_func_name(fcinfo->flinfo->fn_oid));
}

/* EXECUTE is not enough: these functions read any table, and files on the server. */
void
guard_superuser(FunctionCallInfo fcinfo)
{
	catalog_require_version();
	if (!superuser())
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("must be superuser to call %s", function_name(fcinfo)),
				errhint("Other roles can be granted start_stream, stop_stream and wait_for_sync."));
}

void
guard_primary(FunctionCallInfo fcinfo)
{
	guard_superuser(fcinfo);
	if (RecoveryInProgress())
		ereport(ERROR, errcode(ERRCODE_READ_ONLY_SQL_TRANSACTION),
				errmsg("cannot execute %s on a standby", function_name(fcinfo)),
				errhint("Run it on the primary."));
	prerequisites_require_preloaded();
}

void
guard_writable(FunctionCallInfo fcinfo)
{
	guard_primary(fcinfo);
	PreventCommandIfReadOnly(function_name(fcinfo));
}

void
guard_not_null(FunctionCallInfo fcinfo, int position, const char *name)
{
	if (PG_ARGISNULL(position))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("argument \"%s\" must not be null", name));
}

/* A misplaced argument must not put a password or a webhook where names are shown. */
void
guard_name(const char *name, const char *what, const char *url_hint)
{
	if (strstr(name, "://") != NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_NAME), errmsg("%s must not be a URL", what),
				errhint("%s", url_hint));
	if (*spelling_trim(name) == '\0' || strlen(name) > MAX_NAME_BYTES)
		ereport(ERROR, errcode(ERRCODE_INVALID_NAME),
				errmsg("%s must have 1 to %d bytes and not be blank", what, MAX_NAME_BYTES));
}

char *
text_argument(FunctionCallInfo fcinfo, int position)
{
	return PG_ARGISNULL(position) ? NULL : text_to_cstring(PG_GETARG_TEXT_PP(position));
}

char *
required_text_argument(FunctionCallInfo fcinfo, int position, const char *name)
{
	guard_not_null(fcinfo, position, name);
	return text_argument(fcinfo, position);
}
