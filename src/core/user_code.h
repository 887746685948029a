/*
 * user_code.h
 *		Keeps the functions that users have written from running with the bridge's rights.
 *
 * The routines that run a step need a transaction, which the caller must abort if they throw.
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

typedef struct SavedUser
{
	Oid user;
	int security;
	int guc_level;
} SavedUser;

/* The same in two halves.  An error restores the user as it aborts the (sub)transaction. */
extern SavedUser owner_become(Oid owner);
extern void owner_restore(SavedUser saved);

/* From now on this process never calls an ordinary role's function as a superuser. */
extern void user_code_watch_always(void);

/* In such a process: whether a user's function runs, and how many have returned.  Signal-safe. */
extern bool user_code_is_running(void);
extern int user_code_returns(void);

#endif
