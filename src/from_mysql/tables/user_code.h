/*
 * user_code.h
 *		Watches the calls of functions that users have written, and keeps our rights from them.
 */
#ifndef CDC_FROM_MYSQL_USER_CODE_H
#define CDC_FROM_MYSQL_USER_CODE_H

/* Watches every call for the rest of this process's life. */
extern void user_code_watch_always(void);

/* Returns bits for a security context, under which the calls are watched in any process. */
extern int user_code_watch_context(void);

/* Whether such a function is running, and how many have returned.  Safe in a signal handler. */
extern bool user_code_is_running(void);
extern int user_code_returns(void);

#endif
