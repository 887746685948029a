/*
 * sessions.c
 *		The worker's sessions at the target.
 *
 * Each session holds a named lock, by which the next worker finds it.  A worker that was cut off
 * may have left a session behind that holds row locks, is about to commit, or runs DDL, which no
 * epoch can fence.  So nothing is read from the target before all of them are gone, and a session
 * makes sure of its epoch once it can be found.
 */
#include "postgres.h"

#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "core/retry.h"
#include "mysql/quote.h"
#include "mysql/show_create.h"
#include "mysql/watch.h"
#include "to_mysql/target/sessions.h"
#include "to_mysql/target/writer.h"

#define SESSIONS (SESSION_CONTROL + 1)
#define SLOW_MS 1000

typedef enum Readiness
{
	SESSION_CONNECTING,
	SESSION_LOCKING,
	SESSION_READY
} Readiness;

void (*session_idle_hook)(void);

static MysqlUrl *url;
static bool has_database;
static Connection *sessions[SESSIONS];
static Readiness readiness[SESSIONS] = {[SESSION_CONTROL] = SESSION_READY};
static Watch *watches[WAIT_CAUSES];

/* The job that the worker is blocked on: where, the session's count of statements, since when. */
static const Connection *awaited;
static uint64 awaited_statement;
static TimestampTz awaited_since;

char *
session_lock_name(const char *stream_id, int number)
{
	return psprintf("'cdc_bridge:%s:%d'", stream_id, number);
}

void
sessions_refuse_replaced(void)
{
	ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
			errmsg("another worker has taken the stream at the target"));
}

/* A query that has a row while the epoch is this worker's. */
static char *
owner_query(const char *columns)
{
	return psprintf("SELECT %s FROM " OWNER_TABLE
					" WHERE stream_id = '%s' AND epoch = " INT64_FORMAT,
					columns, stream_config->id, stream_status.epoch);
}

/* Throws unless the epoch is still this worker's. */
static const ResultSet *
select_as_owner(Connection *connection, const char *columns)
{
	const ResultSet *result = connection_query(connection, owner_query(columns));

	if (result->nrows == 0)
		sessions_refuse_replaced();
	return result;
}

/* The first statement reads the epoch as it was before the lock, so a second reads it again. */
static void
ask_for_lock(int number)
{
	MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);
	Writer writer;
	Script script;

	writer_init(&writer);
	MemoryContextSwitchTo(caller);
	appendStringInfo(&writer.sql, "%s AND GET_LOCK(%s, 0)", owner_query("1"),
					 session_lock_name(stream_config->id, number));
	writer_end(&writer, 1);
	appendStringInfoString(&writer.sql, owner_query("1"));
	writer_end(&writer, 1);
	writer_add(&writer, "COMMIT", false);
	script = writer_script(&writer);
	connection_submit(sessions[number], &script, 1);
}

static void
await_lock(int number)
{
	const Failure *failure = connection_wait(sessions[number]);

	if (failure == NULL)
		return;
	if (failure->kind != FAILURE_ROW_COUNT)
		connection_raise(sessions[number], failure, "connect to MySQL");
	(void) select_as_owner(sessions[number], "1");
	ereport(ERROR, errcode(ERRCODE_LOCK_NOT_AVAILABLE),
			errmsg("another worker of this stream is connected to MySQL"));
}

static Connection *
start_connecting(int flags)
{
	MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);
	Connection *connection = connection_start(url, flags, 0);

	MemoryContextSwitchTo(caller);
	return connection;
}

static void
await_connection(Connection *connection)
{
	if (connection_wait(connection) != NULL)
		connection_raise(connection, connection_failure(connection), "connect to MySQL");
}

/* A session that has failed to connect fails each later job in the same way. */
void
session_prepare(int number)
{
	if (sessions[number] == NULL)
		sessions[number] = start_connecting(number < SESSION_INDEXES ? CONNECT_NO_AUTOCOMMIT : 0);
	if (readiness[number] == SESSION_CONNECTING && !connection_busy(sessions[number]))
	{
		ask_for_lock(number);
		readiness[number] = SESSION_LOCKING;
	}
}

Connection *
session_get(int number)
{
	while (readiness[number] == SESSION_CONNECTING)
	{
		session_prepare(number);
		if (readiness[number] == SESSION_CONNECTING)
			await_connection(sessions[number]);
	}
	if (readiness[number] == SESSION_LOCKING)
		await_lock(number);
	readiness[number] = SESSION_READY;
	return sessions[number];
}

Connection *
session_start_unfenced(void)
{
	return start_connecting(0);
}

void
session_watch(const Connection *connection, WaitCause cause, TimestampTz since, const char *doing)
{
	TimestampTz now = GetCurrentTimestamp();
	const char *words = NULL;

	if (!TimestampDifferenceExceeds(since, now, SLOW_MS))
		words = NULL;
	else if (connection_session_id(connection) == 0)
		words = "network: connecting to MySQL";
	else if (watch_poll(watches[cause], connection_session_id(connection), now, &words) ==
			 DIAGNOSIS_WORKING)
	{
		stream_status.effort++;
		words = doing;
	}
	stream_set_waiting(cause, words);
}

static void
while_waiting(Connection *connection)
{
	if (connection != awaited || connection_statements_done(connection) != awaited_statement)
	{
		awaited = connection;
		awaited_statement = connection_statements_done(connection);
		awaited_since = GetCurrentTimestamp();
	}
	session_watch(connection, WAIT_FOR_QUERY, awaited_since,
				  connection == sessions[SESSION_CONTROL] ? "target DDL" : NULL);
	if (session_idle_hook)
		session_idle_hook();
	stream_publish();
	stream_set_waiting(WAIT_FOR_QUERY, NULL);
}

static char *
database_name(void)
{
	return quoted_name(string_from_utf8(url->database));
}

static bool
use_database(void)
{
	return connection_try_query(sessions[SESSION_CONTROL], psprintf("USE %s", database_name())) !=
		   NULL;
}

void
sessions_start(void)
{
	MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);

	url = url_parse(stream_config->url);
	for (int cause = 0; cause < WAIT_CAUSES; cause++)
		watches[cause] = watch_create(url);
	MemoryContextSwitchTo(caller);
	connection_wait_hook = while_waiting;

	sessions[SESSION_CONTROL] = start_connecting(CONNECT_NO_DATABASE);
	await_connection(sessions[SESSION_CONTROL]);

	/* The address may come to lead elsewhere, but all later sessions must reach this server. */
	url->server =
		MemoryContextStrdup(TopMemoryContext, connection_identity(sessions[SESSION_CONTROL]));
	has_database = use_database();
}

void
sessions_create_database(void)
{
	if (has_database || use_database())
		return;
	target_query(
		psprintf("CREATE DATABASE IF NOT EXISTS %s CHARACTER SET utf8mb4", database_name()));
	target_query(psprintf("USE %s", database_name()));
}

void
session_kill(uint64 session_id)
{
	connection_try_query(sessions[SESSION_CONTROL], psprintf("KILL " UINT64_FORMAT, session_id));
}

void
sessions_evict_predecessors(void)
{
	StringInfoData sql;

	initStringInfo(&sql);
	for (int number = 0; number < SESSIONS; number++)
		appendStringInfo(&sql, "%s IS_USED_LOCK(%s)", number ? "," : "",
						 session_lock_name(stream_config->id, number));

	for (int round = 0;; round++)
	{
		const ResultSet *holders = select_as_owner(sessions[SESSION_CONTROL], sql.data);
		bool gone = true;

		for (int number = 0; number < SESSIONS; number++)
		{
			const char *holder = result_cell(holders, 0, number);

			if (holder != NULL)
				session_kill(strtou64(holder, NULL, 10));
			gone &= holder == NULL;
		}
		if (gone)
			break;
		if (round > 10)
			stream_set_waiting(WAIT_FOR_BATCH, "lock at the target, held by an earlier worker's "
											   "session that is rolling back");
		stream_publish();
		sleep_until(TimestampTzPlusMilliseconds(GetCurrentTimestamp(), round < 10 ? 10 : 500));
	}
	stream_set_waiting(WAIT_FOR_BATCH, NULL);
	ask_for_lock(SESSION_CONTROL);
	await_lock(SESSION_CONTROL);
}

const ServerInfo *
target_server(void)
{
	return connection_server(sessions[SESSION_CONTROL]);
}

const char *
target_database(void)
{
	return url->database;
}

ResultSet *
target_query(const char *sql)
{
	return connection_query(sessions[SESSION_CONTROL], sql);
}

FailureKind
target_run_briefly(const char *statement, const char *collation)
{
	Connection *control = session_get(SESSION_CONTROL);
	FailureKind kind = FAILURE_NONE;

	target_query(psprintf("SET @cdc_bridge_wait = @@lock_wait_timeout, lock_wait_timeout = 1,"
						  " collation_connection = %s",
						  collation));
	if (connection_try_query(control, statement) == NULL)
		kind = connection_failure(control)->kind;
	target_query(psprintf("SET lock_wait_timeout = @cdc_bridge_wait, collation_connection = %s",
						  target_server()->collation));
	return kind;
}

List *
target_inspect_all(void)
{
	return inspect_tables(sessions[SESSION_CONTROL], url->database);
}

TargetTable *
target_inspect(const char *name)
{
	return inspect_table(sessions[SESSION_CONTROL], url->database, name);
}

TargetTable *
target_inspect_fully(const char *name)
{
	return inspect_table_fully(sessions[SESSION_CONTROL], url->database, name);
}

void
target_read_attributes(const TargetTable *table)
{
	MemoryContext caller =
		MemoryContextSwitchTo(GetMemoryChunkContext(unconstify(TargetTable *, table)));

	show_create_read_attributes(sessions[SESSION_CONTROL], url->database,
								unconstify(TargetTable *, table));
	MemoryContextSwitchTo(caller);
}

char *
target_show_create(const char *name)
{
	return show_create_table(sessions[SESSION_CONTROL], url->database, name);
}

bool
target_has_rows(const char *name)
{
	return inspect_has_rows(sessions[SESSION_CONTROL], url->database, name);
}
