/*
 * binlog_print.c
 *		Dumps a real server's binlog and prints what the parser makes of it, without PostgreSQL.
 *
 * usage: binlog_print read|idle|unread|damage PORT USER FILE OFFSET
 *        binlog_print read PORT USER GTIDS
 *        binlog_print sql SQL_MODE STATEMENT...
 *        binlog_print gtids SET...
 *
 * "read" goes to the end, "idle" to the first heartbeat, "unread" closes while the queue is full,
 * and "damage" changes a byte.  With BINLOG_SEEDS set, each small group goes to a file in that
 * folder.
 */
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "mysql/dump.h"

#include "binlog_show.h"
#include "check.h"

#define TIMEOUT_MS 60000
#define LARGEST_SEED 8192

static int wake_pipe[2];

static void
await_wake(void)
{
	struct pollfd wake = {.fd = wake_pipe[0], .events = POLLIN};
	char bytes[256];

	CHECK(poll(&wake, 1, TIMEOUT_MS) == 1 && read(wake_pipe[0], bytes, sizeof(bytes)) > 0);
}

static void
await_job(const Client *client)
{
	while (client_busy(client))
		await_wake();
	if (client_failure(client) != NULL)
		printf("%s\n", client_failure(client)->message);
	CHECK(fflush(stdout) == 0 && client_failure(client) == NULL);
}

static Client *
open_client(const MysqlUrl *url)
{
	Client *client = client_start(url, CONNECT_NO_DATABASE, wake_pipe[1]);

	CHECK(client != NULL);
	await_job(client);
	return client;
}

/* A seed is a format description and a group, each event after two bytes of length. */
static void
collect_seed(ByteSpan raw, BinlogEventKind kind)
{
	static ByteBuffer seed;
	static size_t format_length;
	static int count;
	char path[1024];

	if (kind == BINLOG_FORMAT || kind == BINLOG_GTID)
	{
		seed.length = kind == BINLOG_FORMAT ? 0 : format_length;
		count++;
	}
	if (getenv("BINLOG_SEEDS") == NULL || seed.length + raw.length > LARGEST_SEED)
		return;
	bytes_add_le(&seed, raw.length, 2);
	bytes_add(&seed, raw.data, raw.length);
	if (kind == BINLOG_FORMAT)
		format_length = seed.length;
	(void) snprintf(path, sizeof(path), "%s/%d-%d", getenv("BINLOG_SEEDS"), getpid(), count);

	FILE *file = fopen(path, "w");

	CHECK(file != NULL && fwrite(seed.data, seed.length, 1, file) == 1 && fclose(file) == 0);
}

static void
show_dump(const Client *client, Dump *dump, BinlogParser *parser, const char *mode)
{
	static const char *const troubles[] = {"other",    "purged",    "diverged",
										   "no_gtids", "privilege", "same_id"};

	for (;; await_wake())
	{
		bool ended = !client_busy(client);
		BinlogEvent event;

		for (ByteSpan raw; dump_next(dump, &raw); collect_seed(raw, event.kind))
		{
			((char *) raw.data)[0] ^= strcmp(mode, "damage") == 0;
			if (!show_raw(parser, raw, &event) ||
				(event.kind == BINLOG_HEARTBEAT && strcmp(mode, "idle") == 0))
				return;
		}
		if (ended)
			break;
	}
	if (client_failure(client) != NULL)
		printf("trouble %s: %s\n", troubles[dump_trouble(client_failure(client))],
			   client_failure(client)->message);
}

/* The server can be stuck in a write only once the queue and the socket are full. */
static void
await_stuck_server(const MysqlUrl *url)
{
	Client *observer = open_client(url);

	for (int seen = 0; seen<500; seen = client_reply(observer).nrows> 0 ? seen + 1 : 0)
	{
		client_submit_query(observer,
							"SELECT 1 FROM information_schema.PROCESSLIST WHERE COMMAND = "
							"'Binlog Dump' AND STATE IN ('Writing to net', 'Sending to "
							"client')");
		await_job(observer);
	}
	client_stop(observer);
}

static void
run_dump(const char *mode, int count, char **arguments)
{
	MysqlUrl url = {.host = "127.0.0.1",
					.port = (int) strtol(arguments[0], NULL, 10),
					.user = arguments[1],
					.password = "s3cret"};
	GtidSet gtids = {0};
	DumpRequest request = {.server_id = 100000 + getpid(),
						   .gtids = count == 3 ? &gtids : NULL,
						   .file = arguments[2],
						   .offset = count == 3 ? 0 : strtoul(arguments[3], NULL, 10),
						   .heartbeat_ms = strcmp(mode, "idle") == 0 ? 50 : 0,
						   .stop_at_end = strcmp(mode, "read") == 0};

	CHECK(pipe2(wake_pipe, O_NONBLOCK) == 0 && (count > 3 || gtid_set_parse(&gtids, arguments[2])));

	Client *client = open_client(&url);
	Dump *dump = dump_create(&request);
	BinlogParser *parser = binlog_parser_create(0);

	CHECK(dump != NULL && parser != NULL);
	client_submit_task(client, dump_task(dump));
	if (strcmp(mode, "unread") == 0)
		await_stuck_server(&url);
	else
		show_dump(client, dump, parser, mode);
	CHECK(client_stop(client));
	dump_free(dump);
	binlog_parser_free(parser);
	gtid_set_free(&gtids);
}

int
main(int argc, char **argv)
{
	CHECK(argc > 2);
	if (strcmp(argv[1], "sql") == 0)
		for (int i = 3; i < argc; i++)
			show_query(&(BinlogQuery){.text = {argv[i], strlen(argv[i])},
									  .database = {"d", 1},
									  .sql_mode = strtoul(argv[2], NULL, 10)},
					   true);
	else if (strcmp(argv[1], "gtids") == 0)
		for (int i = 2; i < argc; i++)
			show_gtids(argv[i]);
	else
		run_dump(argv[1], argc - 2, argv + 2);
	printf("done\n");
	return 0;
}
