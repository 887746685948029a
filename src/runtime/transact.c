/*
 * transact.c
 *		The supervisor's transactions, whose errors it outlives.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "utils/timeout.h"

#include "runtime/stream.h"

/* The work runs in the caller's memory context, where the error is left too. */
ErrorData *
transact(void (*work)(void *), void *arg)
{
	MemoryContext context = CurrentMemoryContext;
	ErrorData *volatile error = NULL;

	Assert(!IsTransactionState());
	SetCurrentStatementStartTimestamp();
	PG_TRY();
	{
		StartTransactionCommand();
		MemoryContextSwitchTo(context);
		work(arg);
		CommitTransactionCommand();
	}
	PG_CATCH();
	{
		HOLD_INTERRUPTS();
		disable_all_timeouts(false);
		QueryCancelPending = false;
		MemoryContextSwitchTo(context);
		error = CopyErrorData();
		FlushErrorState();
		AbortOutOfAnyTransaction();
		RESUME_INTERRUPTS();
	}
	PG_END_TRY();
	MemoryContextSwitchTo(context);
	return error;
}

/* A lock in the way is no news: the supervisor waits for none, and comes back. */
void
transact_warn(const ErrorData *error, const char *action, const char *name)
{
	if (error != NULL && error->sqlerrcode != ERRCODE_LOCK_NOT_AVAILABLE)
		ereport(WARNING, errcode(error->sqlerrcode),
				errmsg("cdc_bridge could not %s \"%s\": %s", action, name, error->message),
				error->hint ? errhint("%s", error->hint) : 0);
}
