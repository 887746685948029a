/*
 * user_code.h
 *		Keeps the functions that users have written from running with the bridge's rights.
 *
 * Both routines need a transaction, which the caller must abort if they throw.
 */
#ifndef CDC_USER_CODE_H
#define CDC_USER_CODE_H

/*
 * Runs the step, and throws rather than call a function that is not part of PostgreSQL.  This is
 * enough for a step that evaluates only immutable expressions.
 */
extern void user_code_forbid(void (*step)(void *), void *argument);

/*
 * Runs the step as the role, as a restricted operation, and undoes its settings afterwards.  Throws
 * rather than call an ordinary role's function as a superuser.
 */
extern void user_code_run_as(Oid role, void (*step)(void *), void *argument);

#endif
