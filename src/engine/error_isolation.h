/*
 * error_isolation.h
 *		Finds the changes at fault among many that the target rejected together.
 */
#ifndef CDC_ENGINE_ERROR_ISOLATION_H
#define CDC_ENGINE_ERROR_ISOLATION_H

#include "engine/commit_order.h"

/* Applies all of these changes, or else none. */
typedef StepOutcome (*RangeAttempt)(void *argument, int first, int count);

/* Deals with the one change whose attempt was just rejected.  Returns false after a conflict. */
typedef bool (*ChangeSettler)(void *argument, int index);

/* Goes through the changes in their order.  Returns false after a conflict. */
extern bool isolate_errors(int count, RangeAttempt attempt, ChangeSettler settle, void *argument);

#endif
