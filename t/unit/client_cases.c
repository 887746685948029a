/*
 * client_cases.c
 *		Runs the threaded client against a real server, without PostgreSQL.
 *
 * The server has max_allowed_packet = 2M and an account "bridge" that may do everything.
 *
 * usage: client_cases PORT CASE
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#include "mysql/client.h"

#include "check.h"

#define TIMEOUT_MS 60000
#define CLIENTS 4

typedef struct Text
{
	char text[3 * 1024 * 1024];
	Statement statements[4096];
	int count;
} Text;

static MysqlUrl url = {
	.user = "bridge", .password = "s3cret", .host = "127.0.0.1", .database = "shop"};
static int wake_pipe[2];
static Text texts[CLIENTS];

static __attribute__((format(printf, 3, 4))) void
add(Text *text, int64_t expected_rows, const char *format, ...)
{
	size_t end = text->count > 0 ? text->statements[text->count - 1].end : 0;
	va_list arguments;

	va_start(arguments, format);
	end += (size_t) vsnprintf(text->text + end, sizeof(text->text) - end, format, arguments);
	va_end(arguments);
	text->text[end++] = ';';
	text->statements[text->count++] = (Statement){
		.end = end, .expected_rows = expected_rows, .barrier = strcmp(format, "COMMIT") == 0};
}

/* Also empties the text, for the next script. */
static Script
script_of(Text *text)
{
	Script script = {text->text, text->statements, text->count};

	text->count = 0;
	return script;
}

static const Failure *
finish(Client *client)
{
	while (client_busy(client))
	{
		struct pollfd wake = {.fd = wake_pipe[0], .events = POLLIN};
		char byte;

		CHECK(poll(&wake, 1, TIMEOUT_MS) == 1 && read(wake_pipe[0], &byte, 1) == 1);
	}

	const Failure *failure = client_failure(client);

	if (failure != NULL)
		(void) snprintf(check_context, sizeof(check_context), "last failure: kind %d, %u, %.200s",
						failure->kind, failure->code, failure->message);
	return failure;
}

static Client *
open_client(int flags)
{
	Client *client = client_start(&url, flags, wake_pipe[1]);

	CHECK(client != NULL && finish(client) == NULL);
	return client;
}

static const Failure *
query(Client *client, const char *sql)
{
	client_submit_query(client, sql);
	return finish(client);
}

static const char *
value(Client *client, const char *sql)
{
	unsigned long *lengths;

	CHECK(query(client, sql) == NULL);
	return client_reply(client).nrows > 0 ? client_next_row(client, &lengths)[0] : "";
}

static void
submit(Client *client, Text *text)
{
	Script script = script_of(text);

	client_submit(client, &script, 1);
}

static void
expect_failure(Client *client, FailureKind kind, int statement, const char *words)
{
	const Failure *failure = finish(client);

	CHECK(failure != NULL && failure->kind == kind && failure->statement == statement);
	CHECK(strstr(failure->message, words) != NULL);
}

static void
await_lock_wait(Client *observer, const Client *client)
{
	char sql[200];

	(void) snprintf(sql, sizeof(sql),
					"SELECT 1 FROM information_schema.PROCESSLIST "
					"WHERE ID = %" PRIu64 " AND STATE = 'updating'",
					client_server(client)->session_id);
	while (*value(observer, sql) == '\0')
		CHECK(client_busy(client));
}

static void
parallel_jobs(Client *observer)
{
	Client *clients[CLIENTS];

	for (int i = 0; i < CLIENTS; i++)
		clients[i] = client_start(&url, CONNECT_NO_AUTOCOMMIT, wake_pipe[1]);
	for (int round = 0; round < 200; round++)
		for (int i = 0; i < CLIENTS; i++)
		{
			CHECK(client_statements_done(clients[i]) < 1000 &&
				  client_traffic(clients[i]) < 1000000);
			CHECK(finish(clients[i]) == NULL);
			add(&texts[i], 1, "INSERT INTO t VALUES (%d, 0, NULL)", round * CLIENTS + i);
			add(&texts[i], 1, "UPDATE t SET n = id WHERE id = %d", round * CLIENTS + i);
			add(&texts[i], ANY_ROWS, "COMMIT");
			submit(clients[i], &texts[i]);
		}
	for (int i = 0; i < CLIENTS; i++)
		CHECK(finish(clients[i]) == NULL && client_stop(clients[i]));
	CHECK(strcmp(value(observer, "SELECT COUNT(*) FROM t WHERE n = id"), "800") == 0);
}

static void
failed_statements(Client *observer)
{
	Client *client = open_client(CONNECT_NO_AUTOCOMMIT);
	Text *text = &texts[0];

	add(&texts[0], 1, "INSERT INTO t VALUES (1, 1, NULL)");
	add(&texts[2], 1, "UPDATE t SET n = 1 WHERE id = 1");
	add(&texts[2], 1, "UPDATE t SET n = 1 WHERE id = 2");
	add(&texts[3], ANY_ROWS, "COMMIT");
	client_submit(client,
				  (Script[]){script_of(&texts[0]), {0}, script_of(&texts[2]), script_of(&texts[3])},
				  4);
	expect_failure(client, FAILURE_ROW_COUNT, 1, "matched 0 rows instead of 1");
	CHECK(client_failure(client)->script == 2);

	add(text, ANY_ROWS, "DO 1");
	add(text, 1, "INSERT INTO t VALUES (1, 1, NULL)");
	add(text, ANY_ROWS, "COMMIT");
	submit(client, text);
	expect_failure(client, FAILURE_REJECTED, 1, "Duplicate entry");

	add(text, 1, "UPDATE t SET n = 1.25 WHERE id = 1");
	add(text, ANY_ROWS, "COMMIT");
	submit(client, text);
	expect_failure(client, FAILURE_REJECTED, 0, "Data truncated");

	add(text, 1, "UPDATE t SET n = 1.25 WHERE id = 1");
	add(text, 1, "SELECT 1");
	add(text, ANY_ROWS, "COMMIT");
	submit(client, text);
	expect_failure(client, FAILURE_REJECTED, 0, "warning");

	add(text, ANY_ROWS, "SIGNAL SQLSTATE '45000' SET MYSQL_ERRNO = 1213, MESSAGE_TEXT = 'no'");
	submit(client, text);
	CHECK(finish(client)->kind == FAILURE_REJECTED);

	add(text, ANY_ROWS, "DELETE FROM missing");
	submit(client, text);
	expect_failure(client, FAILURE_OTHER, 0, "doesn't exist");

	CHECK(query(client, "DO 1; COMMIT")->kind == FAILURE_OTHER);
	CHECK(strcmp(value(client, "SELECT COUNT(*) FROM t"), "1") == 0);
	CHECK(strcmp(value(observer, "SELECT COUNT(*) FROM t"), "0") == 0);
	CHECK(client_stop(client));
}

static void
large_scripts(Client *client)
{
	const int longest = (int) client_server(client)->max_allowed_packet - 8;
	const int frame = (int) strlen("INSERT INTO t VALUES (-1, 0, '');");
	Script scripts[3];

	for (int i = 0; i < 3; i++)
	{
		for (int row = 0; row < 1000; row++)
			add(&texts[i], 1, "INSERT INTO t VALUES (%d, 0, '%0*d')", i * 1000 + row, 1500, row);
		scripts[i] = script_of(&texts[i]);
	}
	client_submit(client, scripts, 3);
	CHECK(finish(client) == NULL);
	CHECK(strcmp(value(client, "SELECT COUNT(*) FROM t WHERE b = LPAD(id % 1000, 1500, '0')"),
				 "3000") == 0);

	add(&texts[0], 1, "INSERT INTO t VALUES (-1, 0, '%0*d')", longest - frame, 0);
	add(&texts[0], 1, "INSERT INTO t VALUES (-2, 0, '%0*d')", longest - frame + 1, 0);
	submit(client, &texts[0]);
	expect_failure(client, FAILURE_REJECTED, 1, "max_allowed_packet");
	CHECK(strcmp(value(client, "SELECT MIN(id) FROM t"), "-1") == 0);
}

static void
conflicts(Client *observer)
{
	Client *a = open_client(CONNECT_NO_AUTOCOMMIT);
	Client *b = open_client(CONNECT_NO_AUTOCOMMIT);

	CHECK(query(observer, "INSERT INTO t (id) VALUES (1), (2), (3), (4)") == NULL);
	CHECK(query(a, "UPDATE t SET n = 1 WHERE id IN (1, 3, 4)") == NULL);
	CHECK(query(b, "UPDATE t SET n = 2 WHERE id = 2") == NULL);
	client_submit_query(a, "UPDATE t SET n = 1 WHERE id = 2");

	/* The smaller transaction is the victim, and that outranks its earlier wrong count. */
	add(&texts[0], 1, "DELETE FROM t WHERE id = 9");
	add(&texts[0], 1, "UPDATE t SET n = 2 WHERE id = 1");
	submit(b, &texts[0]);
	expect_failure(b, FAILURE_CONFLICT, 1, "Deadlock");
	CHECK(finish(a) == NULL && client_stop(a) && client_stop(b));
}

static void
lost_sessions(Client *observer)
{
	Client *holder = open_client(CONNECT_NO_AUTOCOMMIT);
	Client *client = open_client(0);
	char sql[64];

	CHECK(query(holder, "INSERT INTO t (id) VALUES (1)") == NULL);
	for (int whole = 0; whole <= 1; whole++)
	{
		client_submit_query(client, "UPDATE t SET n = 1 WHERE id = 1");
		await_lock_wait(observer, client);
		(void) snprintf(sql, sizeof(sql), "KILL %s %" PRIu64, whole ? "CONNECTION" : "QUERY",
						client_server(client)->session_id);
		CHECK(query(observer, sql) == NULL);
		CHECK(finish(client)->kind == FAILURE_CONNECTION);
	}
	for (int i = 0; i < 3; i++)
		CHECK(query(client, "DO 1")->kind == FAILURE_CONNECTION);
	CHECK(client_stop(client) && client_stop(holder));
}

static void
stop_while_blocked(Client *observer)
{
	Client *client = open_client(0);

	CHECK(strcmp(value(observer, "SELECT GET_LOCK('never', 0)"), "1") == 0);
	client_submit_query(client, "DO GET_LOCK('never', 100000)");
	while (*value(observer,
				  "SELECT 1 FROM information_schema.PROCESSLIST WHERE STATE = 'User lock'") == '\0')
		CHECK(client_busy(client));
	CHECK(client_stop(client));

	/* At every point of a job's handing over, and of a login. */
	for (int i = 0; i < 40; i++)
	{
		client = i % 2 == 0 ? open_client(0) : client_start(&url, 0, wake_pipe[1]);
		if (i % 2 == 0)
			client_submit_query(client, "SELECT REPEAT('x', 100000)");
		for (int delay = 0; delay < i / 2; delay++)
			CHECK(query(observer, "DO 1") == NULL);
		client_stop(client);
	}
}

/* Against a listener that accepts and never speaks. */
static void
stop_while_connecting(Client *observer)
{
	struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
	socklen_t size = sizeof(address);
	int listener = socket(AF_INET, SOCK_STREAM, 0);
	MysqlUrl silent = url;
	char byte;

	CHECK(bind(listener, (struct sockaddr *) &address, size) == 0 && listen(listener, 1) == 0);
	CHECK(getsockname(listener, (struct sockaddr *) &address, &size) == 0);
	silent.port = ntohs(address.sin_port);

	Client *client = client_start(&silent, 0, wake_pipe[1]);
	int peer = accept(listener, NULL, NULL);

	CHECK(peer >= 0 && client_busy(client) && !client_stop(client));
	CHECK(shutdown(peer, SHUT_WR) == 0 && read(peer, &byte, 1) == 0);
	CHECK(query(observer, "DO 1") == NULL);

	close(listener);
	client = client_start(&silent, 0, wake_pipe[1]);
	CHECK(finish(client)->kind == FAILURE_CONNECTION && client_server(client) == NULL);
	CHECK(query(client, "DO 1")->kind == FAILURE_CONNECTION && client_stop(client));
}

/* Run while the server's defaults are the opposite of all this. */
static void
pinned_session(Client *client)
{
	Text *text = &texts[0];
	size_t used = 0;

	CHECK(query(client, "INSERT INTO t VALUES (0, 0, ''), (1, 0, '\\')") == NULL);
	CHECK(strcmp(value(client, "SELECT GROUP_CONCAT(LENGTH(b) ORDER BY id) FROM t"), "0,1") == 0);
	CHECK(strcmp(value(client, "SELECT FROM_UNIXTIME(1)"), "1970-01-01 00:00:01") == 0);
	CHECK(strcmp(value(client, "SELECT CHAR_LENGTH('\xF0\x9F\x90\x98') + ('a' = 'a ')"), "1") == 0);
	CHECK(query(client, "SELECT * FROM t a, t b") == NULL && client_reply(client).nrows == 4);
	CHECK(query(client, "UPDATE t SET n = 0") == NULL && client_reply(client).matched_rows == 2);
	CHECK(query(client, "UPDATE t SET n = 1e20")->kind == FAILURE_REJECTED);

	/* A long list of composite keys reads its rows, not the table. */
	CHECK(query(client,
				"CREATE TABLE pairs (a INT, b VARCHAR(20), c INT, PRIMARY KEY (a, b, c))") == NULL);
	CHECK(query(client,
				"INSERT INTO pairs WITH RECURSIVE s AS (SELECT 0 i UNION ALL SELECT i + 1 FROM s "
				"WHERE i < 299) SELECT x.i * 300 + y.i, 'b', 0 FROM s x, s y") == NULL);
	for (int i = 0; i < 3000; i++)
		used += (size_t) sprintf(
			text->text + used, "%s(%d,'b',0)",
			i > 0 ? "," : "EXPLAIN FORMAT=JSON DELETE FROM pairs WHERE (a, b, c) IN (", i * 7);
	memcpy(text->text + used, ")", 2);

	/* MySQL 9's own form of JSON has no plan for a DELETE. */
	CHECK(query(client, "SET @none = 0 /*!80300 , explain_json_format_version = 1 */") == NULL);
	CHECK(strstr(value(client, text->text), "\"access_type\": \"range\"") != NULL);
	CHECK(query(client, "DROP TABLE pairs") == NULL);
}

int
main(int argc, char **argv)
{
	static const struct
	{
		const char *name;
		void (*run)(Client *client);
	} cases[] = {{"parallel_jobs", parallel_jobs},
				 {"failed_statements", failed_statements},
				 {"large_scripts", large_scripts},
				 {"conflicts", conflicts},
				 {"lost_sessions", lost_sessions},
				 {"stop_while_blocked", stop_while_blocked},
				 {"stop_while_connecting", stop_while_connecting},
				 {"pinned_session", pinned_session}};

	CHECK(argc == 3 && pipe(wake_pipe) == 0 && fcntl(wake_pipe[1], F_SETFL, O_NONBLOCK) == 0);
	url.port = (int) strtol(argv[1], NULL, 10);

	Client *client = open_client(0);

	CHECK(query(client, "DROP TABLE IF EXISTS t") == NULL);
	CHECK(query(client, "CREATE TABLE t (id INT PRIMARY KEY, n DECIMAL(9,1), b LONGBLOB)") == NULL);
	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++)
		if (strcmp(argv[2], cases[i].name) == 0)
		{
			cases[i].run(client);
			printf("done\n");
		}
	CHECK(client_stop(client) && fflush(stdout) == 0);

	/* Some threads were abandoned. */
	_exit(0);
}
