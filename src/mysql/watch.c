/*
 * watch.c
 *		Finds out what a slow session waits for, by a round of probes about once a second.
 *
 * What a server can tell depends on its make, its plugins and our privileges.  So the probes go
 * from the most telling to the least, and one that fails or finds nothing gives way to the next.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "mysql/connection.h"
#include "mysql/errors.h"
#include "mysql/watch.h"

#define ROUND_INTERVAL_MS 1000
#define SILENCE_MS 3000 /* without an answer for this long, MySQL counts as unreachable */
#define RECONNECT_MS 15000
#define NO_ANSWER "network: no answer from MySQL"
#define LOCK_WORDS "lock at the target"

/* What the process list shows, which an account may read for its own sessions. */
typedef enum Activity
{
	ACTIVITY_UNKNOWN,
	ACTIVITY_TABLE_LOCK, /* waits for a metadata, table or global lock */
	ACTIVITY_HELD_UP, /* waits for disk space, a replica's acknowledgement or the like */
	ACTIVITY_ROWS, /* works on rows, or waits for one: it looks the same */
	ACTIVITY_DDL
} Activity;

typedef struct Probe
{
	Activity activity;
	bool on_mysql;
	bool on_mariadb;
	bool conclusive; /* if it runs and finds nothing, the session waits for no lock */
	const char *words; /* if it finds something */
	const char *holders; /* a query for the sessions in the way of session @watched */
} Probe;

static const Probe probes[] = {
	{ACTIVITY_TABLE_LOCK, true, true, false, LOCK_WORDS ", held by",
	 "SELECT holder.PROCESSLIST_ID AS id FROM performance_schema.threads waiter "
	 "JOIN performance_schema.metadata_locks wanted ON wanted.OWNER_THREAD_ID = waiter.THREAD_ID "
	 "JOIN performance_schema.metadata_locks held ON held.OBJECT_TYPE = wanted.OBJECT_TYPE "
	 "AND held.OBJECT_SCHEMA <=> wanted.OBJECT_SCHEMA AND held.OBJECT_NAME <=> wanted.OBJECT_NAME "
	 "JOIN performance_schema.threads holder ON holder.THREAD_ID = held.OWNER_THREAD_ID "
	 "WHERE waiter.PROCESSLIST_ID = @watched AND wanted.LOCK_STATUS = 'PENDING' "
	 "AND held.LOCK_STATUS = 'GRANTED' AND holder.PROCESSLIST_ID <> @watched "
	 "ORDER BY held.LOCK_TYPE = wanted.LOCK_TYPE, holder.PROCESSLIST_TIME DESC"},
	{ACTIVITY_TABLE_LOCK, false, true, false, LOCK_WORDS ", probably held by",
	 "SELECT held.THREAD_ID AS id FROM information_schema.METADATA_LOCK_INFO held "
	 "JOIN information_schema.PROCESSLIST waiter ON waiter.ID = @watched "
	 "WHERE held.THREAD_ID <> @watched AND (held.LOCK_MODE LIKE 'MDL_BACKUP_FTWRL%' OR "
	 "(held.TABLE_SCHEMA = waiter.DB AND LOCATE(CONCAT('`', held.TABLE_NAME, '`'), waiter.INFO))) "
	 "ORDER BY held.LOCK_MODE = 'MDL_SHARED_WRITE'"},
	{ACTIVITY_TABLE_LOCK, true, true, false, LOCK_WORDS ", perhaps held by",
	 "SELECT other.ID AS id FROM information_schema.PROCESSLIST other "
	 "JOIN information_schema.PROCESSLIST waiter ON waiter.ID = @watched "
	 "LEFT JOIN information_schema.INNODB_TRX trx ON trx.trx_mysql_thread_id = other.ID "
	 "WHERE other.USER <> waiter.USER AND (other.DB = waiter.DB OR trx.trx_id IS NOT NULL) "
	 "AND COALESCE(other.STATE, '') NOT LIKE 'Waiting for%lock' "
	 "ORDER BY trx.trx_id IS NULL, other.TIME DESC"},
	{ACTIVITY_ROWS, true, false, false, LOCK_WORDS ", held by",
	 "SELECT holder.trx_mysql_thread_id AS id FROM information_schema.INNODB_TRX waiter "
	 "JOIN performance_schema.data_lock_waits w ON w.REQUESTING_ENGINE_TRANSACTION_ID = waiter.trx_id "
	 "JOIN information_schema.INNODB_TRX holder ON holder.trx_id = w.BLOCKING_ENGINE_TRANSACTION_ID "
	 "WHERE waiter.trx_mysql_thread_id = @watched ORDER BY holder.trx_state = 'LOCK WAIT'"},
	{ACTIVITY_ROWS, false, true, true, LOCK_WORDS ", held by",
	 "SELECT holder.trx_mysql_thread_id AS id FROM information_schema.INNODB_TRX waiter "
	 "JOIN information_schema.INNODB_LOCK_WAITS w ON w.requesting_trx_id = waiter.trx_id "
	 "JOIN information_schema.INNODB_TRX holder ON holder.trx_id = w.blocking_trx_id "
	 "WHERE waiter.trx_mysql_thread_id = @watched AND holder.trx_mysql_thread_id <> @watched "
	 "ORDER BY holder.trx_state = 'LOCK WAIT', holder.trx_rows_locked = 0"},
	{ACTIVITY_ROWS, true, false, true, LOCK_WORDS ", perhaps held by",
	 "SELECT holder.trx_mysql_thread_id AS id FROM information_schema.INNODB_TRX waiter "
	 "LEFT JOIN information_schema.INNODB_TRX holder ON holder.trx_rows_locked > 0 "
	 "AND holder.trx_state <> 'LOCK WAIT' "
	 "WHERE waiter.trx_mysql_thread_id = @watched AND waiter.trx_state = 'LOCK WAIT' "
	 "ORDER BY holder.trx_started"},

	/* Without privileges, all there is to see is whether anybody waits for a row. */
	{ACTIVITY_ROWS, true, false, true, NULL,
	 "SELECT NULL AS id FROM performance_schema.global_status "
	 "WHERE VARIABLE_NAME = 'Innodb_row_lock_current_waits' AND VARIABLE_VALUE > 0"},
	{ACTIVITY_ROWS, false, true, true, NULL,
	 "SELECT NULL AS id FROM information_schema.GLOBAL_STATUS "
	 "WHERE VARIABLE_NAME = 'INNODB_ROW_LOCK_CURRENT_WAITS' AND VARIABLE_VALUE > 0"},
};

typedef enum Stage
{
	STAGE_RESTING,
	STAGE_CONNECTING,
	STAGE_NAMING, /* setting @watched */
	STAGE_LOOKING, /* at the process list */
	STAGE_PROBING
} Stage;

struct Watch
{
	MemoryContext context;
	MemoryContext scratch; /* reset after each poll */
	const MysqlUrl *url;
	Connection *connection; /* or NULL */
	uint64 session_id;
	uint64 statements; /* that the session had ended at the last poll */
	TimestampTz polled_at;

	/* The round. */
	Stage stage;
	TimestampTz stage_since;
	bool outdated; /* it was begun for an earlier wait */
	Activity activity;
	int probe;
	uint64 traffic; /* of the watched session, at the previous look */
	bool was_idle;

	Diagnosis diagnosis;
	char words[200];
};

Watch *
watch_create(const MysqlUrl *url)
{
	Watch *watch = palloc0(sizeof(Watch));

	watch->context = CurrentMemoryContext;
	watch->scratch = AllocSetContextCreate(watch->context, "MySQL watch", ALLOCSET_SMALL_SIZES);
	watch->url = url;
	return watch;
}

static void
set_answer(Watch *watch, Diagnosis diagnosis, const char *words)
{
	watch->diagnosis = diagnosis;
	strlcpy(watch->words, words,
			pg_mbcliplen(words, (int) strlen(words), sizeof(watch->words) - 1) + 1);
}

static void
conclude(Watch *watch, Diagnosis diagnosis, const char *words)
{
	set_answer(watch, diagnosis, words);
	watch->stage = STAGE_RESTING;
}

static void
ask(Watch *watch, Stage stage, const char *sql)
{
	connection_submit_query(watch->connection, sql);
	watch->stage = stage;
}

static void
begin_round(Watch *watch)
{
	watch->outdated = false;
	if (watch->connection != NULL)
	{
		ask(watch, STAGE_NAMING, psprintf("SET @watched = " UINT64_FORMAT, watch->session_id));
		return;
	}

	MemoryContext caller = MemoryContextSwitchTo(watch->context);

	watch->connection = connection_start(watch->url, CONNECT_NO_DATABASE, 0);
	watch->stage = STAGE_CONNECTING;
	MemoryContextSwitchTo(caller);
}

static void
disconnect(Watch *watch, Diagnosis diagnosis)
{
	connection_close(watch->connection);
	watch->connection = NULL;
	conclude(watch, diagnosis, diagnosis == DIAGNOSIS_UNREACHABLE ? NO_ANSWER : "");
}

static void
conclude_without_holder(Watch *watch)
{
	if (watch->activity == ACTIVITY_TABLE_LOCK)
		conclude(watch, DIAGNOSIS_LOCKED,
				 LOCK_WORDS ", on a whole table; its holder is not visible");
	else
		conclude(watch, DIAGNOSIS_WORKING,
				 watch->activity == ACTIVITY_DDL ? "target DDL" : "a statement at the target");
}

static void
next_probe(Watch *watch)
{
	bool mariadb = connection_server(watch->connection)->mariadb;

	while (++watch->probe < (int) lengthof(probes))
	{
		const Probe *probe = &probes[watch->probe];

		if (probe->activity != watch->activity || !(mariadb ? probe->on_mariadb : probe->on_mysql))
			continue;
		ask(watch, STAGE_PROBING,
			psprintf("SELECT found.id, CONCAT(p.USER, '@', REGEXP_REPLACE(p.HOST, ':[0-9]+$', '')) "
					 "FROM (%s LIMIT 1) found "
					 "LEFT JOIN information_schema.PROCESSLIST p ON p.ID = found.id",
					 probe->holders));
		return;
	}
	conclude_without_holder(watch);
}

static void
read_probe(Watch *watch, const ResultSet *result, bool failed)
{
	const Probe *probe = &probes[watch->probe];

	if (result->nrows == 0 && (failed || !probe->conclusive))
		next_probe(watch);
	else if (result->nrows == 0)
		conclude_without_holder(watch);
	else if (probe->words == NULL)
		conclude(watch, DIAGNOSIS_LOCKED,
				 LOCK_WORDS ", probably; the PROCESS privilege would show its holder");
	else if (result_cell(result, 0, 0) == NULL)
		conclude(watch, DIAGNOSIS_LOCKED, LOCK_WORDS);
	else
	{
		const char *account = result_cell(result, 0, 1);

		conclude(watch, DIAGNOSIS_LOCKED,
				 psprintf("%s session %s%s", probe->words, result_cell(result, 0, 0),
						  account != NULL ? psprintf(" (%s)", account) : ""));
	}
}

/*
 * The server shows a session as idle until all of a statement has arrived, and for a moment between
 * two round trips.  So it takes two looks, with no bytes moved between them, to call it lost.
 */
static void
judge_idle(Watch *watch, bool was_idle, bool bytes_moved)
{
	watch->was_idle = true;
	if (!was_idle)
		watch->stage = STAGE_RESTING;
	else if (bytes_moved)
		conclude(watch, DIAGNOSIS_WORKING, "network: a statement is on its way to MySQL");
	else
		conclude(watch, DIAGNOSIS_UNREACHABLE, "network: MySQL is not running our statement");
}

static void
read_process_list(Watch *watch, const ResultSet *result)
{
	const Connection *watched = connection_find(watch->session_id);
	uint64 traffic = watched != NULL ? connection_traffic(watched) : 0;
	bool bytes_moved = traffic != watch->traffic;
	bool was_idle = watch->was_idle;

	watch->traffic = traffic;
	watch->was_idle = false;
	if (result->nrows == 0)
		conclude(watch, DIAGNOSIS_UNREACHABLE, "network: MySQL no longer has our session");
	else if (result_cell(result, 0, 0) == NULL)
		judge_idle(watch, was_idle, bytes_moved);
	else
	{
		watch->activity = (Activity) strtol(result_cell(result, 0, 0), NULL, 10);
		watch->probe = -1;
		if (watch->activity == ACTIVITY_HELD_UP)
			conclude(watch, DIAGNOSIS_LOCKED,
					 psprintf("the target: %s", result_cell(result, 0, 1)));
		else
			next_probe(watch);
	}
}

static void
look(Watch *watch)
{
	ask(watch, STAGE_LOOKING,
		psprintf("SELECT CASE WHEN COMMAND = 'Sleep' OR INFO IS NULL THEN NULL "
				 "WHEN STATE LIKE 'Waiting for%%lock' OR STATE = 'Waiting for table flush' THEN %d "
				 "WHEN STATE LIKE 'Waiting%%' THEN %d "
				 "WHEN LEFT(INFO, 20) REGEXP '^[[:space:]]*(ALTER|CREATE|DROP|RENAME) ' THEN %d "
				 "ELSE %d END, STATE FROM information_schema.PROCESSLIST WHERE ID = @watched",
				 ACTIVITY_TABLE_LOCK, ACTIVITY_HELD_UP, ACTIVITY_DDL, ACTIVITY_ROWS));
}

/* Takes the round one stage further, now that its job has finished. */
static void
advance(Watch *watch)
{
	const Failure *failure = connection_failure(watch->connection);

	if (failure != NULL && (failure->kind == FAILURE_CONNECTION || watch->stage != STAGE_PROBING))
	{
		/* A server that turns the watch away says nothing about the session. */
		bool silent = error_cause(failure->code, failure->message, false) == CAUSE_NETWORK &&
					  !watch->outdated && watch->stage == STAGE_CONNECTING;

		disconnect(watch, silent ? DIAGNOSIS_UNREACHABLE : DIAGNOSIS_UNKNOWN);
	}
	else if (watch->outdated || watch->stage == STAGE_CONNECTING)
		begin_round(watch);
	else if (watch->stage == STAGE_NAMING)
		look(watch);
	else if (watch->stage == STAGE_LOOKING)
		read_process_list(watch, connection_result(watch->connection));
	else
		read_probe(watch, connection_result(watch->connection), failure != NULL);
}

/* Once a statement has ended, whatever was in its way no longer is. */
static void
forget_earlier_wait(Watch *watch, uint64 session_id, TimestampTz now)
{
	const Connection *watched = connection_find(session_id);
	uint64 statements = watched != NULL ? connection_statements_done(watched) : 0;
	bool was_held =
		watch->diagnosis == DIAGNOSIS_LOCKED || watch->diagnosis == DIAGNOSIS_UNREACHABLE;

	if (session_id != watch->session_id || (was_held && statements != watch->statements) ||
		TimestampDifferenceExceeds(watch->polled_at, now, SILENCE_MS))
	{
		set_answer(watch, DIAGNOSIS_UNKNOWN, "");
		watch->outdated = true;
		watch->was_idle = false;
	}
	watch->session_id = session_id;
	watch->statements = statements;
	watch->polled_at = now;
}

Diagnosis
watch_poll(Watch *watch, uint64 session_id, TimestampTz now, const char **words)
{
	MemoryContext caller = MemoryContextSwitchTo(watch->scratch);
	TimestampTz since = watch->stage_since;

	forget_earlier_wait(watch, session_id, now);
	if (watch->stage == STAGE_RESTING)
	{
		if (TimestampDifferenceExceeds(since, now, ROUND_INTERVAL_MS))
		{
			begin_round(watch);
			watch->stage_since = now;
		}
	}
	else if (!connection_busy(watch->connection))
	{
		advance(watch);
		watch->stage_since = now;
	}
	else if (TimestampDifferenceExceeds(since, now, RECONNECT_MS))
		disconnect(watch, DIAGNOSIS_UNREACHABLE);
	else if (TimestampDifferenceExceeds(since, now, SILENCE_MS))
		set_answer(watch, DIAGNOSIS_UNREACHABLE, NO_ANSWER);

	MemoryContextSwitchTo(caller);
	MemoryContextReset(watch->scratch);
	*words = watch->words;
	return watch->diagnosis;
}
