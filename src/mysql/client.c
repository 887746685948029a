/*
 * client.c
 *		The thread that runs a session's jobs, and how it is started and ended.
 *
 * The two libraries' non-blocking interfaces differ, so each session has a thread that uses the
 * blocking one.  No signal interrupts a blocked call, but shutting the socket down does.  We keep a
 * duplicate of the socket for that, since the library closes its own whenever it sees fit.
 *
 * The session belongs to the thread while busy is set, and may be read by the owner otherwise.
 */
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>
#ifdef __linux__
#include <linux/tcp.h>
#endif

#include "mysql/client.h"
#include "mysql/errors.h"
#include "mysql/session.h"

#define URL_STRINGS 10

struct Client
{
	/* Fixed at the start. */
	pthread_t thread;
	MysqlUrl url;
	char *url_strings;
	int flags;
	int wake_fd;

	/* Under the mutex; the atomic ones are also read without it. */
	pthread_mutex_t mutex;
	pthread_cond_t changed;
	atomic_bool busy;
	atomic_bool connected;
	bool logging_in; /* the thread is where nothing can interrupt it */
	bool stopping;
	int socket; /* our duplicate, or -1 */

	/* The job, which the owner writes before it sets busy. */
	Script scripts[MAX_SCRIPTS];
	int nscripts;
	ClientTask task; /* comes first if it is set, and is cleared when it has run */
	bool is_query;
	bool is_paged;
	char *query; /* NULL if it could not be copied */

	Session session;
};

static bool
copy_url(Client *client, const MysqlUrl *url)
{
	MysqlUrl *copy = &client->url;
	char **strings[URL_STRINGS] = {
		&copy->user,        &copy->password, &copy->host,     &copy->database, &copy->socket,
		&copy->option_file, &copy->tls_ca,   &copy->tls_cert, &copy->tls_key,  &copy->server};
	size_t size = 1;

	*copy = *url;
	for (int i = 0; i < URL_STRINGS; i++)
		size += *strings[i] != NULL ? strlen(*strings[i]) + 1 : 0;

	char *next = client->url_strings = malloc(size);

	for (int i = 0; next != NULL && i < URL_STRINGS; i++)
		if (*strings[i] != NULL)
		{
			size = strlen(*strings[i]) + 1;
			*strings[i] = memcpy(next, *strings[i], size);
			next += size;
		}
	return next != NULL;
}

static void
free_client(Client *client)
{
	if (client->socket >= 0)
		close(client->socket);
	pthread_cond_destroy(&client->changed);
	pthread_mutex_destroy(&client->mutex);
	free(client->query);
	free(client->url_strings);
	free(client);
}

/* Finds a vanished server within a minute, however long a statement may take. */
static void
keep_alive(int socket)
{
	static const int settings[][3] = {
		{SOL_SOCKET, SO_KEEPALIVE, 1},
#ifdef __linux__
		{IPPROTO_TCP, TCP_KEEPIDLE, 30},
		{IPPROTO_TCP, TCP_KEEPINTVL, 10},
		{IPPROTO_TCP, TCP_KEEPCNT, 3},
#endif
	};

	/* A Unix socket refuses these, and does not need them. */
	for (size_t i = 0; i < sizeof(settings) / sizeof(settings[0]); i++)
		(void) setsockopt(socket, settings[i][0], settings[i][1], &settings[i][2], sizeof(int));
}

/* An address can move to another server, or stand for several, between one login and the next. */
static bool
require_server(Session *session, const char *identity)
{
	if (identity == NULL)
		return true;
	if (!session_run_query(session, IDENTITY_QUERY))
		return false;

	MYSQL_ROW row = session->rows != NULL ? mysql_fetch_row(session->rows) : NULL;

	return (row != NULL && row[0] != NULL && strcmp(row[0], identity) == 0) ||
		   session_fail(session, FAILURE_CONNECTION, 0,
						"its address now leads to another server than the stream is using");
}

/* Returns false if the owner has gone meanwhile. */
static bool
connect_session(Client *client)
{
	Session *session = &client->session;
	int socket = -1;

	if (session_login(session, &client->url))
	{
		socket = fcntl(session->mysql->net.fd, F_DUPFD_CLOEXEC, 0);
		if (socket < 0)
			session_fail(session, FAILURE_CONNECTION, 0, "out of file descriptors");
		else
			keep_alive(socket);
	}

	pthread_mutex_lock(&client->mutex);
	bool abandoned = client->stopping;

	client->socket = socket;
	client->logging_in = false;
	pthread_mutex_unlock(&client->mutex);

	if (!abandoned && socket >= 0 && session_pin(session, client->url.database, client->flags) &&
		require_server(session, client->url.server))
		atomic_store(&client->connected, true);
	else
		session->broken = true;
	return !abandoned;
}

static void
run_job(Client *client)
{
	Session *session = &client->session;
	ClientTask task = client->task;

	client->task.run = NULL;
	session_forget_job(session);
	if (session->broken)
		return;
	if (task.run != NULL)
		task.run(session, task.argument, client->wake_fd);
	else if (!client->is_query)
		session_run_scripts(session, client->scripts, client->nscripts);
	else if (client->query != NULL && client->is_paged)
		session_read_page(session, client->query);
	else if (client->query != NULL)
		session_run_query(session, client->query);
	else
		session_fail(session, FAILURE_CONNECTION, ERROR_OUT_OF_MEMORY, "out of memory");
}

/* Hands the finished job back and waits for the next.  Returns false when it is time to stop. */
static bool
await_job(Client *client)
{
	/* Our duplicate must not keep a dead session, and its locks, alive at the server. */
	if (client->session.broken && client->socket >= 0)
		shutdown(client->socket, SHUT_RDWR);
	atomic_store(&client->busy, false);

	/* If the pipe is full, the owner will wake anyway. */
	ssize_t written = write(client->wake_fd, "", 1);

	(void) written;
	pthread_mutex_lock(&client->mutex);
	while (!client->stopping && !atomic_load(&client->busy))
		pthread_cond_wait(&client->changed, &client->mutex);

	bool go_on = !client->stopping;

	pthread_mutex_unlock(&client->mutex);
	return go_on;
}

static void *
thread_main(void *argument)
{
	Client *client = argument;

	mysql_thread_init();

	bool owned = connect_session(client);

	while (owned && await_job(client))
		run_job(client);
	session_close(&client->session);
	mysql_thread_end();
	if (!owned)
		free_client(client);
	return NULL;
}

/* The thread inherits a full signal mask, so that the process's handlers never run on it. */
static int
start_thread(Client *client)
{
	sigset_t all;
	sigset_t before;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);

	int error = pthread_create(&client->thread, NULL, thread_main, client);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return error;
}

Client *
client_start(const MysqlUrl *url, int flags, int wake_fd)
{
	static bool library_ready;

	if (!library_ready)
		library_ready = mysql_library_init(0, NULL, NULL) == 0;

	Client *client = library_ready ? calloc(1, sizeof(Client)) : NULL;

	if (client == NULL)
	{
		errno = ENOMEM;
		return NULL;
	}
	client->flags = flags;
	client->wake_fd = wake_fd;
	client->socket = -1;
	client->logging_in = true;
	atomic_init(&client->busy, true);
	pthread_mutex_init(&client->mutex, NULL);
	pthread_cond_init(&client->changed, NULL);

	int error = copy_url(client, url) ? start_thread(client) : ENOMEM;

	if (error != 0)
	{
		free_client(client);
		errno = error;
		return NULL;
	}
	return client;
}

bool
client_stop(Client *client)
{
	pthread_t thread = client->thread;

	pthread_mutex_lock(&client->mutex);
	bool stuck = client->logging_in;

	/* An idle session may still say goodbye: its send buffer is empty, so that cannot block. */
	if (client->socket >= 0)
		shutdown(client->socket,
				 atomic_load(&client->busy) || client->is_paged ? SHUT_RDWR : SHUT_RD);
	client->stopping = true;
	pthread_cond_signal(&client->changed);
	pthread_mutex_unlock(&client->mutex);

	if (stuck)
	{
		pthread_detach(thread);
		return false;
	}
	pthread_join(thread, NULL);
	free_client(client);
	return true;
}

static void
start_job(Client *client)
{
	pthread_mutex_lock(&client->mutex);
	atomic_store(&client->busy, true);
	pthread_mutex_unlock(&client->mutex);
	pthread_cond_signal(&client->changed);
}

void
client_submit(Client *client, const Script *scripts, int count)
{
	for (int i = 0; i < count; i++)
		client->scripts[i] = scripts[i];
	client->nscripts = count;
	client->is_query = false;
	start_job(client);
}

static void
submit_text(Client *client, const char *sql, bool is_paged)
{
	free(client->query);
	client->query = strdup(sql);
	client->is_query = true;
	client->is_paged = is_paged;
	start_job(client);
}

void
client_submit_task(Client *client, ClientTask task)
{
	client->task = task;
	start_job(client);
}

void
client_submit_query(Client *client, const char *sql)
{
	submit_text(client, sql, false);
}

void
client_submit_page(Client *client, const char *sql)
{
	submit_text(client, sql, true);
}

const ResultPage *
client_page(const Client *client)
{
	return &client->session.page;
}

bool
client_busy(const Client *client)
{
	return atomic_load(&client->busy);
}

uint64_t
client_statements_done(const Client *client)
{
	return atomic_load_explicit(&client->session.statements_done, memory_order_relaxed);
}

uint64_t
client_traffic(Client *client)
{
#ifdef __linux__
	/* The kernel's struct has grown these fields, which older system headers lack. */
	struct
	{
		uint64_t earlier_fields[15];
		uint64_t bytes_acked;
		uint64_t bytes_received;
	} info = {0};
	socklen_t size = sizeof(info);

	if (atomic_load(&client->connected) &&
		getsockopt(client->socket, IPPROTO_TCP, TCP_INFO, &info, &size) == 0)
		return info.bytes_acked + info.bytes_received;
#endif
	return 0;
}

const ServerInfo *
client_server(const Client *client)
{
	return atomic_load(&client->connected) ? &client->session.server : NULL;
}

const Failure *
client_failure(const Client *client)
{
	return client->session.failure.kind != FAILURE_NONE ? &client->session.failure : NULL;
}

Reply
client_reply(Client *client)
{
	MYSQL_RES *rows = client->session.rows;
	Reply reply = {.matched_rows = client->session.matched_rows};

	if (rows != NULL)
	{
		reply.nrows = (int64_t) mysql_num_rows(rows);
		reply.ncolumns = (int) mysql_num_fields(rows);
		mysql_data_seek(rows, 0);
	}
	return reply;
}

const char *
client_column_name(const Client *client, int column)
{
	return mysql_fetch_field_direct(client->session.rows, (unsigned int) column)->name;
}

char **
client_next_row(Client *client, unsigned long **lengths)
{
	MYSQL_ROW row = mysql_fetch_row(client->session.rows);

	*lengths = mysql_fetch_lengths(client->session.rows);
	return row;
}
