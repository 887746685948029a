/*
 * dump.c
 *		Asks for the binlog, and hands its events from the connection's thread to the owner.
 *
 * The queue is two buffers.  The thread fills one while the owner reads the other without a lock,
 * and the owner swaps them.  With a full buffer the thread waits in poll, for the owner's word and
 * for the socket: so shutting the socket down ends this job as it ends any other.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "mysql/dump.h"
#include "mysql/errors.h"
#include "mysql/session.h"

#define QUEUE_BYTES ((size_t) 4 * 1024 * 1024)
#define FIRST_OFFSET 4
#define DUMP_NON_BLOCKING 0x1
#define COMMAND_DUMP 0x12
#define COMMAND_DUMP_GTID 0x1e

#define ERROR_READING_BINLOG 1236
#define ERROR_SAME_SERVER_ID 4052

struct Dump
{
	/* Fixed at the start. */
	DumpRequest request; /* without its pointers */
	bool by_gtid;
	GtidKind gtid_kind;
	ByteBuffer start; /* the file's name or the set's text, terminated */
	ByteBuffer encoded_gtids;
	int room_pipe[2];

	/* Under the mutex.  Each event follows its length. */
	pthread_mutex_t mutex;
	ByteBuffer filling;
	bool owner_waits;
	bool thread_waits;

	/* The owner's. */
	ByteBuffer reading;
	ByteCursor unread;
};

static bool
out_of_memory(Session *session)
{
	return session_fail(session, FAILURE_CONNECTION, ERROR_OUT_OF_MEMORY, "out of memory");
}

#ifdef MARIADB_PACKAGE_VERSION_ID

/* Connector/C's own interface knows no MySQL GTIDs, and parses every event. */
static bool
send_request(Session *session, Dump *dump, const char *file, bool with_set)
{
	MYSQL *mysql = session->mysql;
	ByteBuffer packet = {0};

	if (!with_set)
		bytes_add_le(&packet, dump->request.offset, 4);
	bytes_add_le(&packet, dump->request.stop_at_end ? DUMP_NON_BLOCKING : 0, 2);
	bytes_add_le(&packet, dump->request.server_id, 4);
	bytes_add(&packet, file, strlen(file));
	if (with_set)
	{
		bytes_add_le(&packet, 0, 4);
		bytes_add_le(&packet, FIRST_OFFSET, 8);
		bytes_add_le(&packet, dump->encoded_gtids.length, 4);
		bytes_add(&packet, dump->encoded_gtids.data, dump->encoded_gtids.length);
	}

	bool sent = packet.failed
					? out_of_memory(session)
					: mysql->methods->db_command(mysql, with_set ? COMMAND_DUMP_GTID : COMMAND_DUMP,
												 packet.data, packet.length, 1, NULL) == 0 ||
						  session_fail_as_told(session);

	bytes_free(&packet);
	return sent;
}

/* An empty packet stands for the end. */
static bool
read_packet(MYSQL *mysql, ByteSpan *packet)
{
	unsigned long length = mysql_net_read_packet(mysql);

	if (length == (unsigned long) packet_error)
		return false;
	*packet = (ByteSpan){(const char *) mysql->net.read_pos, length};
	if (length < 8 && mysql->net.read_pos[0] == 0xfe)
		packet->length = 0;
	return true;
}

#else

static bool
send_request(Session *session, Dump *dump, const char *file, bool with_set)
{
	MYSQL_RPL request = {.file_name = file,
						 .file_name_length = strlen(file),
						 .start_position = dump->request.offset,
						 .server_id = dump->request.server_id,
						 .flags = (with_set ? MYSQL_RPL_GTID : 0) |
								  (dump->request.stop_at_end ? DUMP_NON_BLOCKING : 0),
						 .gtid_set_encoded_size = dump->encoded_gtids.length,
						 .gtid_set_arg = dump->encoded_gtids.data};

	return mysql_binlog_open(session->mysql, &request) == 0 || session_fail_as_told(session);
}

static bool
read_packet(MYSQL *mysql, ByteSpan *packet)
{
	MYSQL_RPL reply = {0};

	if (mysql_binlog_fetch(mysql, &reply) != 0)
		return false;
	*packet = (ByteSpan){(const char *) reply.buffer, reply.size};
	return true;
}

#endif

/*
 * The checksum named here is that of the events before the first file's own.  The server must not
 * give up on us while a full queue waits for a slow owner.
 */
static bool
negotiate(Session *session, const Dump *dump)
{
	int64_t nanoseconds = (int64_t) dump->request.heartbeat_ms * 1000000;
	ByteBuffer sql = {0};

	bytes_printf(&sql, "SET net_write_timeout = 86400, @mariadb_slave_capability = 4");
	for (int i = 0; i < 2; i++)
	{
		const char *prefix = i == 0 ? "master" : "source";

		bytes_printf(&sql, ", @%s_binlog_checksum = 'CRC32', @%s_heartbeat_period = %" PRId64,
					 prefix, prefix, nanoseconds);
	}
	if (dump->by_gtid && session->server.mariadb)
	{
		bytes_printf(&sql, ", @slave_connect_state = '");
		bytes_add(&sql, dump->start.data, dump->start.length);
		bytes_printf(&sql, "'");
	}

	bool done = sql.failed ? out_of_memory(session) : session_run_query(session, sql.data);

	bytes_free(&sql);
	return done;
}

/* If the pipe is full, its reader will wake anyway. */
static void
nudge(int fd)
{
	ssize_t written = write(fd, "", 1);

	(void) written;
}

static bool
await_room(Session *session, Dump *dump)
{
	struct pollfd waits[] = {{.fd = dump->room_pipe[0], .events = POLLIN},
							 {.fd = session->mysql->net.fd}};
	char byte;

	if (poll(waits, 2, -1) < 0 || waits[1].revents != 0 || read(dump->room_pipe[0], &byte, 1) != 1)
		return session_fail(session, FAILURE_CONNECTION, ERROR_SERVER_LOST,
							"the connection was closed while events were waiting");
	return true;
}

static bool
enqueue(Session *session, Dump *dump, ByteSpan event, int wake_fd)
{
	pthread_mutex_lock(&dump->mutex);
	while (dump->filling.length > 0 && dump->filling.length + event.length > QUEUE_BYTES)
	{
		dump->thread_waits = true;
		pthread_mutex_unlock(&dump->mutex);
		if (!await_room(session, dump))
			return false;
		pthread_mutex_lock(&dump->mutex);
	}

	bool has_room = bytes_reserve(&dump->filling, event.length + 4) != NULL;
	bool wake = dump->owner_waits;

	bytes_add_le(&dump->filling, event.length, 4);
	bytes_add(&dump->filling, event.data, event.length);
	dump->owner_waits = false;
	pthread_mutex_unlock(&dump->mutex);
	if (wake)
		nudge(wake_fd);
	return has_room || out_of_memory(session);
}

static void
relay_events(Session *session, Dump *dump, int wake_fd)
{
	ByteSpan packet;

	do
	{
		if (!read_packet(session->mysql, &packet))
		{
			session_fail_as_told(session);
			return;
		}
	} while (packet.length > 0 &&
			 enqueue(session, dump, (ByteSpan){packet.data + 1, packet.length - 1}, wake_fd));

	/* That is how a server that shuts down says goodbye. */
	if (packet.length == 0 && !dump->request.stop_at_end)
		session_fail(session, FAILURE_CONNECTION, ERROR_SERVER_LOST,
					 "the server has stopped sending its binlog");
}

static void
run_dump(Session *session, void *argument, int wake_fd)
{
	Dump *dump = argument;
	bool mariadb = session->server.mariadb;

	if (dump->gtid_kind == (mariadb ? GTID_MYSQL : GTID_MARIADB))
		session_fail(session, FAILURE_OTHER, ERROR_READING_BINLOG,
					 "the GTIDs to start at are from another kind of server");
	else if (negotiate(session, dump) &&
			 send_request(session, dump, dump->by_gtid ? "" : dump->start.data,
						  dump->by_gtid && !mariadb))
		relay_events(session, dump, wake_fd);
	session->broken = true;
}

ClientTask
dump_task(Dump *dump)
{
	return (ClientTask){run_dump, dump};
}

Dump *
dump_create(const DumpRequest *request)
{
	Dump *dump = calloc(1, sizeof(Dump));

	if (dump == NULL || pipe(dump->room_pipe) != 0)
	{
		free(dump);
		return NULL;
	}
	for (int i = 0; i < 2; i++)
		(void) fcntl(dump->room_pipe[i], F_SETFD, FD_CLOEXEC);
	pthread_mutex_init(&dump->mutex, NULL);
	dump->owner_waits = true;
	dump->request = *request;
	dump->request.gtids = NULL;
	dump->request.file = NULL;
	dump->by_gtid = request->gtids != NULL;
	if (dump->by_gtid || request->offset > UINT32_MAX)
		dump->request.offset = FIRST_OFFSET;
	if (dump->by_gtid)
	{
		dump->gtid_kind = gtid_set_kind(request->gtids);
		gtid_set_print(request->gtids, &dump->start);
		if (dump->gtid_kind != GTID_MARIADB)
			gtid_set_encode(request->gtids, &dump->encoded_gtids);
	}
	else
		bytes_add(&dump->start, request->file, strlen(request->file) + 1);
	if (!dump->start.failed && !dump->encoded_gtids.failed)
		return dump;
	dump_free(dump);
	return NULL;
}

void
dump_free(Dump *dump)
{
	close(dump->room_pipe[0]);
	close(dump->room_pipe[1]);
	pthread_mutex_destroy(&dump->mutex);
	bytes_free(&dump->start);
	bytes_free(&dump->encoded_gtids);
	bytes_free(&dump->filling);
	bytes_free(&dump->reading);
	free(dump);
}

static void
swap_buffers(Dump *dump)
{
	bytes_reset(&dump->reading);
	pthread_mutex_lock(&dump->mutex);

	ByteBuffer filled = dump->filling;
	bool wake = dump->thread_waits;

	dump->filling = dump->reading;
	dump->owner_waits = filled.length == 0;
	dump->thread_waits = false;
	pthread_mutex_unlock(&dump->mutex);
	if (wake)
		nudge(dump->room_pipe[1]);
	dump->reading = filled;
	dump->unread = cursor_over(filled.data, filled.length);
}

bool
dump_next(Dump *dump, ByteSpan *raw)
{
	if (dump->unread.left == 0)
		swap_buffers(dump);
	if (dump->unread.left == 0)
		return false;
	*raw = take_counted(&dump->unread, 4);
	return true;
}

/* Both servers have one number for nearly all of it, so only their words can tell. */
DumpTrouble
dump_trouble(const Failure *failure)
{
	static const struct
	{
		const char *words;
		DumpTrouble trouble;
	} signs[] = {{"Could not find first log file", DUMP_PURGED},
				 {"could not find next log", DUMP_PURGED},
				 {"purged", DUMP_PURGED},
				 {"position > file size", DUMP_DIVERGED},
				 {"impossible position", DUMP_DIVERGED},
				 {"more GTIDs than", DUMP_DIVERGED},
				 {"not in the master's binlog", DUMP_DIVERGED},
				 {"another kind of server", DUMP_DIVERGED},
				 {"GTID_MODE", DUMP_NO_GTIDS},
				 {"anonymous transaction", DUMP_NO_GTIDS},
				 {"same server_uuid/server_id", DUMP_SAME_SERVER_ID}};

	if (failure->code == ERROR_NEEDS_PRIVILEGE)
		return DUMP_NO_PRIVILEGE;
	if (failure->code != ERROR_READING_BINLOG && failure->code != ERROR_SAME_SERVER_ID)
		return DUMP_OTHER;
	for (size_t i = 0; i < sizeof(signs) / sizeof(signs[0]); i++)
		if (strstr(failure->message, signs[i].words) != NULL)
			return signs[i].trouble;
	return DUMP_OTHER;
}
