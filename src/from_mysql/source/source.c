/*
 * source.c
 *		Keeps the worker's session, and says what it is waiting for.
 *
 * A dump that has silently died looks like an idle server.  Asking for the binlog's end on another
 * session shows that the stream is behind, and then the supervisor's stall check restarts it.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "engine/stream.h"
#include "from_mysql/source/source.h"

#define POLL_MS 1000
#define SLOW_MS 1000

const Scope *source_scope;
SourceEnd source_end;

static Connection *control;
static MysqlUrl url;
static MemoryContext sessions_context;

static void
while_waiting(Connection *connection)
{
	static const Connection *awaited;
	static uint64 traffic;
	static TimestampTz since;
	TimestampTz now = GetCurrentTimestamp();
	bool had_work = stream_status.has_work;

	if (connection != awaited || connection_traffic(connection) != traffic)
		since = now;
	awaited = connection;
	traffic = connection_traffic(connection);
	if (TimestampDifferenceExceeds(since, now, SLOW_MS))
	{
		stream_set_waiting(WAIT_FOR_QUERY, "the source: no answer from MySQL");
		stream_status.has_work = true;
	}
	stream_publish();
	stream_set_waiting(WAIT_FOR_QUERY, NULL);
	stream_status.has_work = had_work;
}

Connection *
source_connect(void)
{
	MemoryContext caller = MemoryContextSwitchTo(sessions_context);
	Connection *connection = connection_open(&url, 0, 0);

	MemoryContextSwitchTo(caller);
	return connection;
}

void
source_visit(const Scope *scope)
{
	source_scope = scope;
	sessions_context = CurrentMemoryContext;
	url = *scope->url;
	control = source_connect();
	url.server = connection_identity(control);
}

void
source_start(const Scope *scope)
{
	MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);

	connection_wait_hook = while_waiting;
	source_visit(scope);
	MemoryContextSwitchTo(caller);
}

Connection *
source_control(void)
{
	return control;
}

const MysqlUrl *
source_url(void)
{
	return &url;
}

const ServerInfo *
source_server(void)
{
	return connection_server(control);
}

XLogRecPtr
source_ask_end(void)
{
	TimestampTz now = GetCurrentTimestamp();
	const char *gtids;

	source_end.lsn = binlog_end(control, &gtids);
	source_end.asked_at =
		stream_status.source_behind_since != 0 ? stream_status.source_behind_since : now;
	if (source_end.gtids != NULL)
		pfree(source_end.gtids);
	source_end.gtids = MemoryContextStrdup(TopMemoryContext, gtids);
	return source_end.lsn;
}

void
source_poll(void)
{
	static TimestampTz last_poll;
	XLogRecPtr current = stream_status.current_lsn;

	if (TimestampDifferenceExceeds(last_poll, GetCurrentTimestamp(), POLL_MS))
	{
		last_poll = GetCurrentTimestamp();
		if (position_number(source_ask_end()) > position_number(current))
			stream_status.lag_bytes = binlog_bytes_after(control, current);
	}
	if (position_number(source_end.lsn) <= position_number(current))
		stream_status.lag_bytes = source_end.lsn > current ? (int64) (source_end.lsn - current) : 0;
}

/* High numbers keep clear of the ids that people give their servers. */
uint32
source_replica_id(const StreamConfig *config)
{
	const char *id = config->id;

	/* MySQL ends a replica's session when another has its id, as a promoted standby would. */
	return (uint32) hash_bytes_extended((const unsigned char *) id, (int) strlen(id),
										server_hash()) |
		   0x80000000U;
}
