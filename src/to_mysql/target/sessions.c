/*
 * sessions.c
 *		The worker's sessions at the target.
 *
 * Each session holds a named lock, by which the next worker finds it.  A worker that was cut off
 * may have left a session behind that holds row locks, is about to commit, or runs DDL, which no
 * epoch can fence.  So nothing is read from the target before all of them are gone.
 */
#include "postgres.h"

#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "mysql/quote.h"
#include "mysql/watch.h"
#include "to_mysql/target/sessions.h"

#define SESSIONS (SESSION_CONTROL + 1)
#define SLOW_MS 1000

void (*session_idle_hook)(void);

static const MysqlUrl *url;
static Connection *sessions[SESSIONS];
static Watch *watches[WAIT_CAUSES];

/* The job that the worker is blocked on: where, the session's count of statements, since when. */
static const Connection *awaited;
static uint64 awaited_statement;
static TimestampTz awaited_since;

static char *
lock_name(int number)
{
	return psprintf("'cdc_bridge:%s:%d'", stream_config->id, number);
}

static void
take_lock(Connection *connection, int number)
{
	const char *taken = result_cell(
		connection_query(connection, psprintf("SELECT GET_LOCK(%s, 0)", lock_name(number))), 0, 0);

	if (taken == NULL || strcmp(taken, "1") != 0)
		ereport(ERROR, errcode(ERRCODE_LOCK_NOT_AVAILABLE),
				errmsg("another worker of this stream is connected to MySQL"));
}

static Connection *
open_session(int flags)
{
	MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);
	Connection *connection = connection_open(url, flags, 0);

	MemoryContextSwitchTo(caller);
	return connection;
}

Connection *
session_get(int number)
{
	if (sessions[number] == NULL)
	{
		sessions[number] = open_session(number < SESSION_INDEXES ? CONNECT_NO_AUTOCOMMIT : 0);
		take_lock(sessions[number], number);
	}
	return sessions[number];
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

void
sessions_start(void)
{
	MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);
	Connection *control;
	char *database;

	url = url_parse(stream_config->url);
	for (int cause = 0; cause < WAIT_CAUSES; cause++)
		watches[cause] = watch_create(url);
	MemoryContextSwitchTo(caller);
	connection_wait_hook = while_waiting;

	control = sessions[SESSION_CONTROL] = open_session(CONNECT_NO_DATABASE);
	database = quoted_name(text_from_utf8(url->database, (int) strlen(url->database)));
	if (connection_try_query(control, psprintf("USE %s", database)) != NULL)
		return;
	target_query(psprintf("CREATE DATABASE IF NOT EXISTS %s CHARACTER SET utf8mb4", database));
	target_query(psprintf("USE %s", database));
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
		appendStringInfo(&sql, "%s IS_USED_LOCK(%s)", number ? "," : "SELECT", lock_name(number));

	for (int round = 0;; round++)
	{
		const ResultSet *holders = target_query(sql.data);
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
		connection_sleep(round < 10 ? 10 : 500);
	}
	stream_set_waiting(WAIT_FOR_BATCH, NULL);
	take_lock(sessions[SESSION_CONTROL], SESSION_CONTROL);
}

const ServerInfo *
target_server(void)
{
	return connection_server(sessions[SESSION_CONTROL]);
}

ResultSet *
target_query(const char *sql)
{
	return connection_query(sessions[SESSION_CONTROL], sql);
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

bool
target_has_rows(const char *name)
{
	return inspect_has_rows(sessions[SESSION_CONTROL], url->database, name);
}
