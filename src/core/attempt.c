/*
 * attempt.c
 *		Between errors and problems: turns the one into the other, and tells the caller of both.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "utils/resowner.h"

#include "core/attempt.h"
#include "core/problem.h"

#define MAX_WARNINGS 20

void *
attempt(void *(*step)(void *), void *argument, const char *object, List **problems)
{
	MemoryContext context = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	uint32 holds = InterruptHoldoffCount;
	uint32 cancel_holds = QueryCancelHoldoffCount;
	void *volatile result = NULL;
	ErrorData *volatile error = NULL;

	BeginInternalSubTransaction(NULL);
	MemoryContextSwitchTo(context);
	PG_TRY();
	{
		result = step(argument);
		ReleaseCurrentSubTransaction();
	}
	PG_CATCH();
	{
		/* An error ends all holds on interrupts, also those that the caller is yet to release. */
		InterruptHoldoffCount = holds;
		QueryCancelHoldoffCount = cancel_holds;
		MemoryContextSwitchTo(context);
		error = CopyErrorData();
		FlushErrorState();
		RollbackAndReleaseCurrentSubTransaction();
	}
	PG_END_TRY();
	MemoryContextSwitchTo(context);
	CurrentResourceOwner = owner;

	if (error == NULL)
		return result;
	if (ERRCODE_TO_CATEGORY(error->sqlerrcode) == ERRCODE_OPERATOR_INTERVENTION)
		ReThrowError(error);
	problem_error(problems, error->sqlerrcode, object, error->hint, "%s%s%s", error->message,
				  error->detail ? ": " : "", error->detail ? error->detail : "");
	return NULL;
}

void
problems_warn(List *problems)
{
	for (int i = 0; i < Min(list_length(problems), MAX_WARNINGS); i++)
	{
		const Problem *problem = list_nth(problems, i);

		ereport(WARNING, errmsg("%s", problem->message),
				problem->hint ? errhint("%s", problem->hint) : 0);
	}
	if (list_length(problems) > MAX_WARNINGS)
		ereport(WARNING, errmsg("there are %d more warnings", list_length(problems) - MAX_WARNINGS),
				errhint("cdc_bridge.check_stream lists them all."));
}

void
problems_enforce(List *problems)
{
	problems_raise(problems);
	problems_warn(problems);
}
