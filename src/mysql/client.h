/*
 * client.h
 *		A MySQL session on a thread of its own.  No PostgreSQL header, and no MySQL header.
 *
 * One thread, the owner, makes all these calls, and none of them waits for the network.
 */
#ifndef CDC_MYSQL_CLIENT_H
#define CDC_MYSQL_CLIENT_H

#include "mysql/script.h"
#include "mysql/url.h"

typedef struct Client Client;

/* What a query returned.  Cells are UTF-8 or binary, and NULL for NULL. */
typedef struct Reply
{
	int64_t nrows;
	int ncolumns;
	int64_t matched_rows;
} Reply;

/* A job of another kind, which the thread runs.  It may write to wake_fd before it is done. */
struct Session;
typedef struct ClientTask
{
	void (*run)(struct Session *session, void *argument, int wake_fd);
	void *argument;
} ClientTask;

/*
 * Starts the thread, whose first job is to connect.  It writes a byte to wake_fd, which must not
 * block, after each job.  The URL is copied.  Returns NULL and sets errno if resources are lacking.
 */
extern Client *client_start(const MysqlUrl *url, int flags, int wake_fd);

/*
 * Ends the session and frees the client; no script is read once it has returned.  A thread that is
 * still connecting cannot be interrupted.  It is left to free itself, and the result is false: the
 * process must then end without running its libraries' exit handlers.
 */
extern bool client_stop(Client *client);

/* As connection_submit and connection_submit_query. */
extern void client_submit(Client *client, const Script *scripts, int count);
extern void client_submit_query(Client *client, const char *sql);
extern void client_submit_task(Client *client, ClientTask task);

/* A job that reads the query's first page or, until the last has been read, its next. */
extern void client_submit_page(Client *client, const char *sql);
extern const ResultPage *client_page(const Client *client);

extern bool client_busy(const Client *client);
extern uint64_t client_statements_done(const Client *client);

/* The bytes that the peer has sent or acknowledged; 0 where the system does not tell. */
extern uint64_t client_traffic(Client *client);

/* NULL until it has connected. */
extern const ServerInfo *client_server(const Client *client);

/* Only while no job is running.  client_reply goes back to the first row. */
extern const Failure *client_failure(const Client *client);
extern Reply client_reply(Client *client);
extern const char *client_column_name(const Client *client, int column);
extern char **client_next_row(Client *client, unsigned long **lengths);

#endif
