/*
 * explain.h
 *		Puts a failure at MySQL into words, with its likely fix.
 */
#ifndef CDC_MYSQL_EXPLAIN_H
#define CDC_MYSQL_EXPLAIN_H

#include "mysql/client.h"

/* In the database's encoding and the current memory context.  Only detail may hold row values. */
typedef struct Explanation
{
	int sqlstate;
	const char *reason;
	const char *detail; /* or NULL */
	const char *hint; /* or NULL */
} Explanation;

/* The server is all zeros if the login failed. */
extern Explanation explain_failure(const Failure *failure, const MysqlUrl *url,
								   const ServerInfo *server);

/* The session's account, as GRANT wants it. */
extern char *explain_account(const ServerInfo *server);

#endif
