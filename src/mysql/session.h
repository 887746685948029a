/*
 * session.h
 *		The blocking calls that a client's thread makes.  MySQL's header clashes with PostgreSQL's,
 *		so no file includes both.
 */
#ifndef CDC_MYSQL_SESSION_H
#define CDC_MYSQL_SESSION_H

#include <stdatomic.h>

#include <mysql.h>

#include "mysql/script.h"
#include "mysql/url.h"

#define SQL_MODE "STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION"
#define SQL_MODE_VERBATIM SQL_MODE ",NO_BACKSLASH_ESCAPES"

typedef struct Session
{
	MYSQL *mysql;
	ServerInfo server;
	bool ready; /* logged in and pinned */
	bool broken; /* nothing more can be sent, and failure says why */
	bool multi_statements; /* the server takes several statements in a packet */
	bool is_verbatim; /* a MySQL session is in SQL_MODE_VERBATIM; see session_send */
	int64_t round_trip; /* in microseconds: the quickest answer so far */
	char *joined; /* room for a packet made of several scripts */
	const char *file; /* what is still to be sent of the running statement's */
	size_t file_left;
	atomic_uint_fast64_t statements_done;

	/* What came of the last job. */
	Failure failure;
	MYSQL_RES *rows;
	int64_t matched_rows;
	ResultPage page;
	size_t page_capacity;
	MYSQL_RES *scanned; /* the result that has more pages */
} Session;

/* infile.c.  Call before connecting. */
extern bool session_serve_files(Session *session);

/* login.c.  Both return false with the session's failure set. */
extern bool session_login(Session *session, const MysqlUrl *url);
extern bool session_pin(Session *session, const char *database, int flags);

/* page.c */
extern void session_read_page(Session *session, const char *sql);

/* session.c.  session_send returns as mysql_real_query does. */
extern int session_send(Session *session, const char *text, size_t length);
extern void session_run_scripts(Session *session, const Script *scripts, int count);
extern bool session_run_query(Session *session, const char *sql);
extern void session_forget_job(Session *session);
extern void session_close(Session *session);

/* Both set the session's failure and return false; the second takes it from the library. */
extern bool session_fail(Session *session, FailureKind kind, unsigned int code, const char *format,
						 ...) __attribute__((format(printf, 4, 5)));
extern bool session_fail_as_told(Session *session);

#endif
