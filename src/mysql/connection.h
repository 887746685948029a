/*
 * connection.h
 *		A MySQL connection, as the server's own code uses it.
 *
 * The session is pinned: utf8mb4, UTC, READ COMMITTED, strict, NO_BACKSLASH_ESCAPES,
 * NO_AUTO_VALUE_ON_ZERO, found rows, and no foreign key checks.  Every wait here checks for
 * interrupts, and a connection is closed at once, whatever it is doing, when its memory context
 * goes or the process exits.  Nothing here needs a transaction.
 */
#ifndef CDC_MYSQL_CONNECTION_H
#define CDC_MYSQL_CONNECTION_H

#include "mysql/client.h"
#include "mysql/explain.h"
#include "mysql/script.h"
#include "mysql/url.h"

typedef struct Connection Connection;

/* Cells are in the database's encoding, and NULL for NULL. */
typedef struct ResultSet
{
	int nrows;
	int ncolumns;
	char **cells;
	int64 matched_rows;
} ResultSet;

/* Throws if the server has sent less than its query asks for. */
static inline char *
result_cell(const ResultSet *result, int row, int column)
{
	if (row >= result->nrows || column >= result->ncolumns)
		ereport(ERROR, errcode(ERRCODE_PROTOCOL_VIOLATION),
				errmsg("MySQL returned a result of an unexpected size"));
	return result->cells[(size_t) row * result->ncolumns + column];
}

/* Whether the first column has that name, in any letter case.  The name may be NULL. */
extern bool result_lists(const ResultSet *result, const char *name);

/*
 * Starts connecting, in the current memory context, and returns at once: connecting is the
 * connection's first job.  timeout_ms bounds each later blocking call; 0 for no bound.
 */
extern Connection *connection_start(const MysqlUrl *url, int flags, int timeout_ms);

/* The same, but waits, and throws on failure. */
extern Connection *connection_open(const MysqlUrl *url, int flags, int timeout_ms);
extern void connection_close(Connection *connection);

/* Both are valid once it has connected. */
extern const ServerInfo *connection_server(const Connection *connection);
extern uint64 connection_session_id(const Connection *connection);

/*
 * Asks which server this is, and throws if it does not answer.  With the result as a URL's server,
 * a connection that reaches any other fails as a lost one does.
 */
extern char *connection_identity(Connection *connection);

/*
 * Start a job on an idle connection.  The array is copied, but the scripts' text and statements
 * must stay as they are until the job has finished.  A query is one statement in UTF-8; it is
 * copied, and may raise warnings.
 */
extern void connection_submit(Connection *connection, const Script *scripts, int count);
extern void connection_submit_query(Connection *connection, const char *sql);
extern void connection_submit_task(Connection *connection, ClientTask task);

/* Whether a job is still running.  One atomic read. */
extern bool connection_busy(const Connection *connection);

/* The statements that have ended on this connection, those of a running job included. */
extern uint64 connection_statements_done(const Connection *connection);

/* Rises while bytes travel to or from the server, where the system tells. */
extern uint64 connection_traffic(const Connection *connection);

/* This process's open connection with that session id, or NULL. */
extern const Connection *connection_find(uint64 session_id);

/* What came of the finished job: NULL for success.  The result is made in the current context. */
extern const Failure *connection_failure(const Connection *connection);
extern ResultSet *connection_result(Connection *connection);

/* The number of that result's column of this name, in any letter case; or -1. */
extern int connection_result_column(Connection *connection, const char *name);

/*
 * Sleeps until some job of this process finishes, the latch is set or the time is up; then resets
 * the latch and checks for interrupts.  A job that finished since the last call ends it at once.
 */
extern void connection_sleep(long timeout_ms);

/*
 * Waits for the job; returns as connection_failure does.  A timeout is a FAILURE_CONNECTION.  A
 * timeout or an error during the wait cuts the connection, and every later job on it fails.
 */
extern const Failure *connection_wait(Connection *connection);

/* Called about every 100 ms during connection_wait, in a process that sets it. */
extern void (*connection_wait_hook)(Connection *connection);

/* Runs one statement, and waits.  The first throws on failure; the second returns NULL. */
extern ResultSet *connection_query(Connection *connection, const char *sql);
extern ResultSet *connection_try_query(Connection *connection, const char *sql);

/*
 * Throws the failure as "could not <action>: ...".  Lost connections get a SQLSTATE of class 08 and
 * conflicts one of class 40, so that they are retried.  MySQL's words go into the detail wherever
 * they may hold row values; the hint names the likely fix.
 */
extern void connection_raise(const Connection *connection, const Failure *failure,
							 const char *action) __attribute__((noreturn));

/* The parts of that error, for a caller that words its own. */
extern Explanation connection_explain(const Connection *connection, const Failure *failure);

/*
 * Reads a result of any size: call with the same query until the last page, and do nothing else on
 * the connection meanwhile.  Cells are as MySQL sent them.  NULL on failure.
 */
extern const ResultPage *connection_read_page(Connection *connection, const char *sql);

#endif
