/*
 * error_isolation.c
 *		Tries a range of changes, and halves it whenever it fails.
 *
 * A failed write of many rows does not say which was at fault.  Halving costs little when few are.
 */
#include "postgres.h"

#include "engine/error_isolation.h"

#define WINDOW 512

bool
isolate_errors(int count, RangeAttempt attempt, ChangeSettler settle, void *argument)
{
	int window = WINDOW;

	for (int done = 0; done < count;)
	{
		int tried = Min(window, count - done);
		StepOutcome outcome = attempt(argument, done, tried);

		if (outcome == OUTCOME_CONFLICT)
			return false;
		if (outcome == OUTCOME_REJECTED && tried > 1)
		{
			window = tried / 2;
			continue;
		}
		if (outcome == OUTCOME_REJECTED && !settle(argument, done))
			return false;
		done += tried;
		window = outcome == OUTCOME_DONE ? Min(2 * window, WINDOW) : 1;
	}
	return true;
}
