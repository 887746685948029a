/*
 * connection.c
 *		Ties a client's thread to the server's memory contexts, latch, interrupts and exit.
 */
#include "postgres.h"

#include <fcntl.h>
#include <unistd.h>

#include "lib/ilist.h"
#include "miscadmin.h"
#include "portability/instr_time.h"
#include "storage/ipc.h"
#include "storage/latch.h"
#include "utils/memutils.h"
#include "utils/wait_event.h"

#include "core/text.h"
#include "mysql/connection.h"
#include "mysql/errors.h"
#include "mysql/explain.h"
#include "mysql/quote.h"

#define HOOK_INTERVAL_MS 100

/* The library's own timeout covers neither the name lookup nor every step of a login. */
#define CONNECT_LIMIT_MS 30000

struct Connection
{
	MemoryContext context; /* holds this struct; deleting it closes the connection */
	MemoryContextCallback on_delete;
	dlist_node node; /* in open_connections while client is set */
	Client *client; /* NULL once it is cut */
	int timeout_ms;
	MysqlUrl url; /* only what hints need */
	ServerInfo server; /* a copy that outlives the client */

	/* What is left to tell once it is cut. */
	Failure cut_failure;
	uint64 statements_done;
};

void (*connection_wait_hook)(Connection *connection) = NULL;

/* What the connections of this process share.  Exit handlers need it too. */
typedef struct ConnectionSet
{
	dlist_head open_connections;
	int wake_pipe[2];
	bool wake_pending; /* connection_wait may have drained another job's wake-up */
	bool thread_abandoned;
	int exit_code;
} ConnectionSet;

static ConnectionSet shared = {.open_connections = DLIST_STATIC_INIT(shared.open_connections),
							   .wake_pipe = {-1, -1}};

static void
set_cut_failure(Connection *connection, const char *reason)
{
	connection->cut_failure = (Failure){.kind = FAILURE_CONNECTION, .code = ERROR_SERVER_LOST};
	strlcpy(connection->cut_failure.message, reason, sizeof(connection->cut_failure.message));
}

/* Ends the session at once.  Never throws. */
static void
cut(Connection *connection, const char *reason)
{
	if (connection->client == NULL)
		return;
	connection->server = *connection_server(connection);
	connection->statements_done = client_statements_done(connection->client);
	set_cut_failure(connection, reason);
	dlist_delete(&connection->node);
	if (!client_stop(connection->client))
		shared.thread_abandoned = true;
	connection->client = NULL;
}

static void
cut_on_delete(void *connection)
{
	cut(connection, "the connection is closed");
}

/* Runs before the exit gives up memory, shared or not, that a thread may be sending. */
static void
cut_all(int code, Datum argument)
{
	while (!dlist_is_empty(&shared.open_connections))
		cut_on_delete(dlist_head_element(Connection, node, &shared.open_connections));
}

static void
exit_at_once(void)
{
	(void) fflush(NULL);
	_exit(shared.exit_code);
}

/*
 * OpenSSL and libmysqlclient free their globals at exit.  An abandoned thread would crash on that,
 * and the postmaster would restart the cluster.  The exit handler registered last runs first, and
 * the server's own clean-up is over by then.
 */
static void
end_threads(int code, Datum argument)
{
	cut_all(code, argument);
	shared.exit_code = code;
	if (shared.thread_abandoned)
		(void) atexit(exit_at_once);
}

static bool
prepare_process(void)
{
	if (shared.wake_pipe[0] >= 0)
		return true;
	if (pipe(shared.wake_pipe) != 0)
		return false;
	for (int i = 0; i < 2; i++)
	{
		(void) fcntl(shared.wake_pipe[i], F_SETFL, O_NONBLOCK);
		(void) fcntl(shared.wake_pipe[i], F_SETFD, FD_CLOEXEC);
	}
	before_shmem_exit(cut_all, 0);
	on_proc_exit(end_threads, 0);
	return true;
}

Connection *
connection_start(const MysqlUrl *url, int flags, int timeout_ms)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "MySQL connection", ALLOCSET_SMALL_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	Connection *connection = palloc0(sizeof(Connection));

	connection->context = context;
	connection->timeout_ms = timeout_ms;
	connection->url = (MysqlUrl){.user = copy_or_null(url->user),
								 .host = copy_or_null(url->host),
								 .port = url->port,
								 .database = copy_or_null(url->database),
								 .socket = copy_or_null(url->socket),
								 .tls_mode = url->tls_mode};
	MemoryContextSwitchTo(caller);
	connection->on_delete = (MemoryContextCallback){.func = cut_on_delete, .arg = connection};
	MemoryContextRegisterResetCallback(context, &connection->on_delete);

	if (prepare_process())
		connection->client = client_start(url, flags, shared.wake_pipe[1]);
	if (connection->client != NULL)
		dlist_push_tail(&shared.open_connections, &connection->node);
	else
		set_cut_failure(connection, strerror(errno));
	return connection;
}

Connection *
connection_open(const MysqlUrl *url, int flags, int timeout_ms)
{
	Connection *connection = connection_start(url, flags, timeout_ms);
	const Failure *failure = connection_wait(connection);

	if (failure != NULL)
		connection_raise(connection, failure, "connect to MySQL");
	return connection;
}

void
connection_close(Connection *connection)
{
	MemoryContextDelete(connection->context);
}

const ServerInfo *
connection_server(const Connection *connection)
{
	const ServerInfo *server = connection->client ? client_server(connection->client) : NULL;

	return server != NULL ? server : &connection->server;
}

uint64
connection_session_id(const Connection *connection)
{
	return connection_server(connection)->session_id;
}

char *
connection_identity(Connection *connection)
{
	char *identity = result_cell(connection_query(connection, IDENTITY_QUERY), 0, 0);

	return identity != NULL ? identity : pstrdup("");
}

/* Returns false for a connection that is cut: its jobs end at once, in its failure. */
static bool
can_take_job(const Connection *connection)
{
	if (connection_busy(connection))
		elog(ERROR, "MySQL connection is still busy");
	if (connection->client == NULL)
		shared.wake_pending = true;
	return connection->client != NULL;
}

void
connection_submit(Connection *connection, const Script *scripts, int count)
{
	if (count > MAX_SCRIPTS)
		elog(ERROR, "too many scripts in one job");
	if (can_take_job(connection))
		client_submit(connection->client, scripts, count);
}

void
connection_submit_query(Connection *connection, const char *sql)
{
	if (can_take_job(connection))
		client_submit_query(connection->client, sql);
}

void
connection_submit_task(Connection *connection, ClientTask task)
{
	if (can_take_job(connection))
		client_submit_task(connection->client, task);
}

bool
connection_busy(const Connection *connection)
{
	return connection->client != NULL && client_busy(connection->client);
}

uint64
connection_statements_done(const Connection *connection)
{
	if (connection->client == NULL)
		return connection->statements_done;
	return client_statements_done(connection->client);
}

uint64
connection_traffic(const Connection *connection)
{
	return connection->client != NULL ? client_traffic(connection->client) : 0;
}

const Connection *
connection_find(uint64 session_id)
{
	dlist_iter iter;

	dlist_foreach(iter, &shared.open_connections)
	{
		const Connection *connection = dlist_container(Connection, node, iter.cur);

		if (connection_session_id(connection) == session_id)
			return connection;
	}
	return NULL;
}

const Failure *
connection_failure(const Connection *connection)
{
	if (connection->client == NULL)
		return &connection->cut_failure;
	if (client_busy(connection->client))
		elog(ERROR, "MySQL connection is still busy");
	return client_failure(connection->client);
}

ResultSet *
connection_result(Connection *connection)
{
	ResultSet *result = palloc0(sizeof(ResultSet));

	if (connection_failure(connection) != NULL)
		return result;

	Reply reply = client_reply(connection->client);
	char **cell = palloc(sizeof(char *) * reply.nrows * reply.ncolumns);

	*result = (ResultSet){(int) reply.nrows, reply.ncolumns, cell, reply.matched_rows};
	for (int i = 0; i < result->nrows; i++)
	{
		unsigned long *lengths;
		char **row = client_next_row(connection->client, &lengths);

		for (int j = 0; j < result->ncolumns; j++)
			*cell++ = row[j] != NULL ? text_from_utf8(row[j], (int) lengths[j]) : NULL;
	}
	return result;
}

int
connection_result_column(Connection *connection, const char *name)
{
	int count = connection_failure(connection) ? 0 : client_reply(connection->client).ncolumns;

	for (int column = 0; column < count; column++)
		if (pg_strcasecmp(client_column_name(connection->client, column), name) == 0)
			return column;
	return -1;
}

bool
result_lists(const ResultSet *result, const char *name)
{
	for (int row = 0; name != NULL && row < result->nrows; row++)
		if (pg_strcasecmp(result_cell(result, row, 0), name) == 0)
			return true;
	return false;
}

/* Returns whether the latch was set. */
static bool
sleep_for(long timeout_ms)
{
	int wanted = WL_LATCH_SET | WL_EXIT_ON_PM_DEATH | (timeout_ms >= 0 ? WL_TIMEOUT : 0) |
				 (shared.wake_pipe[0] >= 0 ? WL_SOCKET_READABLE : 0);
	int events =
		WaitLatchOrSocket(MyLatch, wanted, shared.wake_pipe[0], timeout_ms, PG_WAIT_EXTENSION);
	char bytes[256];

	if ((events & WL_SOCKET_READABLE) != 0)
		while (read(shared.wake_pipe[0], bytes, sizeof(bytes)) == sizeof(bytes))
			;
	if ((events & WL_LATCH_SET) != 0)
		ResetLatch(MyLatch);
	CHECK_FOR_INTERRUPTS();
	return (events & WL_LATCH_SET) != 0;
}

void
connection_sleep(long timeout_ms)
{
	bool at_once = shared.wake_pending;

	shared.wake_pending = false;
	sleep_for(at_once ? 0 : timeout_ms);
}

static long
ms_since(instr_time start)
{
	instr_time now;

	INSTR_TIME_SET_CURRENT(now);
	INSTR_TIME_SUBTRACT(now, start);
	return (long) INSTR_TIME_GET_MILLISEC(now);
}

static void
wait_for_job(Connection *connection)
{
	long limit = connection->timeout_ms;
	long next_hook = HOOK_INTERVAL_MS;
	bool latch_was_set = false;
	instr_time start;

	if (limit == 0 && client_server(connection->client) == NULL)
		limit = CONNECT_LIMIT_MS;
	INSTR_TIME_SET_CURRENT(start);
	while (connection_busy(connection))
	{
		long waited = ms_since(start);

		if (limit > 0 && waited >= limit)
			cut(connection, psprintf("no answer within %g s", (double) limit / 1000));
		else if (connection_wait_hook != NULL && waited >= next_hook)
		{
			next_hook = waited + HOOK_INTERVAL_MS;
			connection_wait_hook(connection);
		}
		else
			latch_was_set |= sleep_for(HOOK_INTERVAL_MS);
	}

	/* What woke us may have been meant for the caller's own loop. */
	shared.wake_pending = true;
	if (latch_was_set)
		SetLatch(MyLatch);
}

/* The error is about to free what the thread reads. */
static void
cut_interrupted(int code, Datum connection)
{
	cut((Connection *) DatumGetPointer(connection), "an earlier statement was interrupted");
}

const Failure *
connection_wait(Connection *connection)
{
	if (connection_busy(connection))
	{
		PG_ENSURE_ERROR_CLEANUP(cut_interrupted, PointerGetDatum(connection));
		{
			wait_for_job(connection);
		}
		PG_END_ENSURE_ERROR_CLEANUP(cut_interrupted, PointerGetDatum(connection));
	}
	return connection_failure(connection);
}

ResultSet *
connection_try_query(Connection *connection, const char *sql)
{
	connection_submit_query(connection, sql);
	return connection_wait(connection) == NULL ? connection_result(connection) : NULL;
}

const ResultPage *
connection_read_page(Connection *connection, const char *sql)
{
	if (can_take_job(connection))
		client_submit_page(connection->client, sql);
	return connection_wait(connection) == NULL ? client_page(connection->client) : NULL;
}

ResultSet *
connection_query(Connection *connection, const char *sql)
{
	ResultSet *result = connection_try_query(connection, sql);

	if (result == NULL)
		connection_raise(connection, connection_failure(connection), "run a statement on MySQL");
	return result;
}

Explanation
connection_explain(const Connection *connection, const Failure *failure)
{
	return explain_failure(failure, &connection->url, connection_server(connection));
}

void
connection_raise(const Connection *connection, const Failure *failure, const char *action)
{
	Explanation told = connection_explain(connection, failure);

	/* The statement that led here may hold a URL with its password. */
	ereport(ERROR, errcode(told.sqlstate), errmsg("could not %s: %s", action, told.reason),
			told.detail != NULL ? errdetail("%s", told.detail) : 0,
			told.hint != NULL ? errhint("%s", told.hint) : 0, errhidestmt(true));
}
