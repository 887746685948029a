/*
 * attempt.h
 *		Between errors and problems: turns the one into the other, and tells the caller of both.
 */
#ifndef CDC_ATTEMPT_H
#define CDC_ATTEMPT_H

#include "nodes/pg_list.h"

/*
 * Runs the step in a subtransaction and returns its result, which is in the current memory context.
 * If it throws anything but a cancellation, appends that as a Problem and returns NULL.
 */
extern void *attempt(void *(*step)(void *), void *argument, const char *object, List **problems);

/* Sends the problems as WARNINGs. */
extern void problems_warn(List *problems);

/* Throws the errors if there are any; else sends the warnings. */
extern void problems_enforce(List *problems);

#endif
