/*
 * server.c
 *		Asks MySQL where its binlog ends, and whether that binlog will do.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "core/problem.h"
#include "from_mysql/source/replica.h"
#include "from_mysql/source/server.h"
#include "mysql/quote.h"

#define FIRST_WITH_NEW_WORDS 80200
#define CHECK_SERVER_ID 0x7FFFCDC0
#define SHORT_RETENTION_SECONDS (24 * 3600)

static const char *
single_value(Connection *connection, const char *sql)
{
	const ResultSet *result = connection_query(connection, sql);

	return result->nrows > 0 && result_cell(result, 0, 0) ? result_cell(result, 0, 0) : "";
}

char *
binlog_server_identity(Connection *connection)
{
	return pstrdup(single_value(connection, connection_server(connection)->mariadb
												? "SELECT @@server_id"
												: "SELECT @@server_uuid"));
}

static const char *
status_statement(const Connection *connection)
{
	const ServerInfo *server = connection_server(connection);

	return server->mariadb || server->version < FIRST_WITH_NEW_WORDS ? "SHOW MASTER STATUS"
																	 : "SHOW BINARY LOG STATUS";
}

XLogRecPtr
binlog_end(Connection *connection, const char **gtids)
{
	const ResultSet *result = connection_query(connection, status_statement(connection));

	if (result->nrows == 0 || result->ncolumns < 2 || !result_cell(result, 0, 0) ||
		!result_cell(result, 0, 1))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("MySQL writes no binlog"), errhint("Start it with log_bin."));
	if (gtids != NULL)
		*gtids = result->ncolumns > 4 && result_cell(result, 0, 4) ? result_cell(result, 0, 4) : "";
	return position_of(result_cell(result, 0, 0), strtou64(result_cell(result, 0, 1), NULL, 10));
}

int64
binlog_bytes_after(Connection *connection, XLogRecPtr lsn)
{
	const ResultSet *files = connection_query(connection, "SHOW BINARY LOGS");
	int64 bytes = -(int64) position_offset(lsn);

	for (int row = 0; row < files->nrows && files->ncolumns >= 2; row++)
		if (result_cell(files, row, 0) && result_cell(files, row, 1) &&
			position_number(position_of(result_cell(files, row, 0), 0)) >= position_number(lsn))
			bytes += strtoi64(result_cell(files, row, 1), NULL, 10);
	return Max(bytes, 0);
}

XLogRecPtr
binlog_start_at_end(Connection *connection, Position *position)
{
	const char *gtids;
	XLogRecPtr end;

	position->server = MemoryContextStrdup(TopMemoryContext, binlog_server_identity(connection));
	end = binlog_end(connection, &gtids);
	position->file_time = 0;
	position->unlogged_mark = NULL;
	if (connection_server(connection)->mariadb)
		gtids = single_value(connection,
							 psprintf("SELECT BINLOG_GTID_POS(%s, " UINT64_FORMAT ")",
									  quoted_string(position_file(end)), position_offset(end)));
	gtid_set_free(&position->gtids);
	position->gtids = (GtidSet){0};
	gtid_set_parse(&position->gtids, gtids);
	return end;
}

static void
require_setting(Connection *connection, const char *name, const char *wanted, List **problems)
{
	const char *value = single_value(connection, psprintf("SELECT @@global.%s", name));
	bool mariadb = connection_server(connection)->mariadb;

	if (pg_strcasecmp(value, wanted) != 0)
		problem_error(problems, ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, name,
					  psprintf("SET %s %s = '%s';%s and have the applications reconnect.",
							   mariadb ? "GLOBAL" : "PERSIST", name, wanted,
							   mariadb ? " set it in the option file too," : ""),
					  "MySQL's %s is %s, not %s", name, value, wanted[0] ? wanted : "empty");
}

static bool
names_database(const char *list, const char *database)
{
	return strstr(psprintf(",%s,", list), psprintf(",%s,", database)) != NULL;
}

static void
lack_privilege(const Connection *connection, const char *privilege, List **problems)
{
	problem_error(problems, ERRCODE_INSUFFICIENT_PRIVILEGE, "privileges",
				  psprintf("GRANT %s ON *.* TO %s;", privilege,
						   explain_account(connection_server(connection))),
				  "the MySQL account lacks the privilege %s", privilege);
}

/* Without a status, that lack is reported instead. */
bool
binlog_has_database(Connection *connection, const char *database)
{
	const ResultSet *status = connection_try_query(connection, status_statement(connection));
	const char *only;
	const char *ignored;

	if (status == NULL || status->nrows == 0 || status->ncolumns < 4)
		return true;
	only = result_cell(status, 0, 2) ? result_cell(status, 0, 2) : "";
	ignored = result_cell(status, 0, 3) ? result_cell(status, 0, 3) : "";
	return only[0] != '\0' ? names_database(only, database) : !names_database(ignored, database);
}

static void
check_status(Connection *connection, const char *database, List **problems)
{
	if (connection_try_query(connection, status_statement(connection)) == NULL)
		lack_privilege(connection, "REPLICATION CLIENT", problems);
	else if (!binlog_has_database(connection, database))
		problem_error(problems, ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, "binlog_do_db",
					  FILTER_HINT, "MySQL keeps database \"%s\" out of its binlog", database);
}

static void
free_dump(void *dump)
{
	dump_free(dump);
}

Dump *
binlog_start_dump(Connection *connection, const DumpRequest *request)
{
	MemoryContextCallback *callback = palloc(sizeof(MemoryContextCallback));
	Dump *dump = dump_create(request);

	if (dump == NULL)
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"));
	*callback = (MemoryContextCallback){.func = free_dump, .arg = dump};
	MemoryContextRegisterResetCallback(CurrentMemoryContext, callback);
	connection_submit_task(connection, dump_task(dump));
	return dump;
}

/* Privileges can come by roles, so only trying tells.  The file is one that no server has. */
static void
check_dump(const MysqlUrl *url, int timeout_ms, List **problems)
{
	Connection *connection = connection_open(url, CONNECT_NO_DATABASE, timeout_ms);
	const Failure *failure;

	binlog_start_dump(connection, &(DumpRequest){.server_id = CHECK_SERVER_ID,
												 .file = "cdc_bridge_check.000000",
												 .offset = 4,
												 .stop_at_end = true});
	failure = connection_wait(connection);
	if (failure != NULL && dump_trouble(failure) == DUMP_NO_PRIVILEGE)
		lack_privilege(connection, "REPLICATION SLAVE", problems);
	connection_close(connection);
}

static void
check_retention(Connection *connection, List **problems)
{
	const ResultSet *result =
		connection_try_query(connection, "SELECT @@binlog_expire_logs_seconds");
	int64 seconds = result && result->nrows > 0 && result_cell(result, 0, 0)
						? strtoi64(result_cell(result, 0, 0), NULL, 10)
						: 0;

	if (seconds > 0 && seconds < SHORT_RETENTION_SECONDS)
		problem_warning(problems, "binlog_expire_logs_seconds",
						"A stream that is stopped for longer needs a resync.",
						"MySQL keeps its binlog for only %d seconds", (int) seconds);
}

static void
check_replica(Connection *connection, const StreamConfig *config, const char *database,
			  List **problems)
{
	const ServerInfo *server = connection_server(connection);
	ReplicaStatus status = replica_inspect(connection, config);

	if (status.sign >= SIGN_IDLE)
		lack_privilege(connection, replica_privilege(server), problems);
	else if (status.sign == SIGN_ONCE)
		problem_warning(
			problems, "privileges", replica_grant(server),
			"the MySQL server may have been a replica, and the account may not see whether "
			"it still is one");
	if (!status.logs_updates && (status.channels != NIL || status.sign == SIGN_APPLYING))
		replica_lacks_logging(&status, server, problems);
	replica_check_table(&status, database, NULL, problems);
}

void
binlog_check_server(Connection *connection, const StreamConfig *config, const MysqlUrl *url,
					int timeout_ms, List **problems)
{
	const char *database = string_from_utf8(url->database);

	if (strcmp(single_value(connection, "SELECT @@log_bin"), "1") != 0)
		problem_error(problems, ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, "log_bin",
					  "Put log_bin and server_id into its option file, and restart it.",
					  "MySQL writes no binlog");
	require_setting(connection, "binlog_format", "ROW", problems);
	require_setting(connection, "binlog_row_image", "FULL", problems);
	require_setting(connection, "binlog_row_metadata", "FULL", problems);
	if (!connection_server(connection)->mariadb)
		require_setting(connection, "binlog_row_value_options", "", problems);
	check_status(connection, database, problems);
	check_dump(url, timeout_ms, problems);
	check_retention(connection, problems);
	check_replica(connection, config, database, problems);
}
