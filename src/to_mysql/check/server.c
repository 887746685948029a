/*
 * server.c
 *		Checks the target server's version and settings, and the login's privileges.
 *
 * Privileges are tried, not read: grants come through roles, wildcards and partial revokes, which
 *the servers resolve differently.  Each trial is a statement that cannot succeed, and a server
 *checks privileges before it finds that out.
 */
#include "postgres.h"

#include "core/problem.h"
#include "mysql/inspect.h"
#include "mysql/quote.h"
#include "to_mysql/check/check.h"
#include "to_mysql/schema/shape.h"

#define OLDEST_MYSQL 80017
#define OLDEST_MARIADB 100502

#define ER_DBACCESS_DENIED 1044
#define ER_TABLEACCESS_DENIED 1142
#define ER_COLUMNACCESS_DENIED 1143
#define ER_OPTION_PREVENTS_STATEMENT 1290
#define ER_READ_ONLY_MODE 1836

#define ABSENT_TABLE "_cdc_bridge_absent"

typedef struct Trial
{
	const char *privilege;
	const char *before_table;
	const char *after_table;
} Trial;

static const Trial trials[] = {
	{"SELECT", "SELECT 1 FROM", ""},
	{"INSERT", "INSERT INTO", "VALUES ()"},
	{"UPDATE", "UPDATE", "SET a = 1"},
	{"DELETE", "DELETE FROM", ""},
	{"CREATE", "CREATE TABLE", "(a INT, a INT)"},
	{"DROP", "DROP TABLE", ""},
	{"ALTER", "ALTER TABLE", "ADD a INT"},
	{"INDEX", "DROP INDEX a ON", ""},
};

static bool
check_version(const ServerInfo *server, List **problems)
{
	if (server->version >= (server->mariadb ? OLDEST_MARIADB : OLDEST_MYSQL))
		return true;
	problem_error(problems, ERRCODE_FEATURE_NOT_SUPPORTED, "target",
				  "Use MySQL 8.0.17 or later, or MariaDB 10.5.2 or later.",
				  "%s %d.%d.%d is too old", server->mariadb ? "MariaDB" : "MySQL",
				  server->version / 10000, server->version / 100 % 100, server->version % 100);
	return false;
}

/* False for a variable that this server lacks. */
static bool
setting_is(const ResultSet *settings, const char *name, const char *value)
{
	for (int row = 0; row < settings->nrows; row++)
		if (pg_strcasecmp(result_cell(settings, row, 0), name) == 0)
			return result_cell(settings, row, 1) != NULL &&
				   pg_strcasecmp(result_cell(settings, row, 1), value) == 0;
	return false;
}

static void
refuse_keyless(List *shapes, const char *setting, List **problems)
{
	ListCell *cell;

	foreach(cell, shapes)
	{
		const Shape *shape = lfirst(cell);

		if (shape->nkeys == 0)
			problem_error(
				problems, ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, shape->name,
				psprintf("Give the table a primary key, exclude it, or run SET GLOBAL %s = "
						 "OFF; on the target.",
						 setting),
				"table %s has no key, and the target has %s on", shape->name, setting);
	}
}

static void
check_settings(Connection *connection, List *shapes, List **problems)
{
	const ResultSet *settings = connection_query(
		connection, "SHOW VARIABLES WHERE Variable_name IN ('log_bin', 'binlog_format', "
					"'sql_require_primary_key', 'sql_generate_invisible_primary_key', "
					"'innodb_force_primary_key')");

	if (setting_is(settings, "log_bin", "ON") && setting_is(settings, "binlog_format", "STATEMENT"))
		problem_error(
			problems, ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, "binlog_format",
			"Run SET GLOBAL binlog_format = 'ROW'; on the target, and put it into the "
			"server's configuration.",
			"the target has binlog_format = STATEMENT, which cannot log writes under READ "
			"COMMITTED");
	if (setting_is(settings, "sql_require_primary_key", "ON") &&
		!setting_is(settings, "sql_generate_invisible_primary_key", "ON"))
		refuse_keyless(shapes, "sql_require_primary_key", problems);
	if (setting_is(settings, "innodb_force_primary_key", "ON"))
		refuse_keyless(shapes, "innodb_force_primary_key", problems);
}

/* MySQL's error number. */
static unsigned int
run_trial(Connection *connection, const MysqlUrl *url, const Trial *trial)
{
	const Failure *failure;

	connection_submit_query(connection, psprintf("%s %s %s", trial->before_table,
												 inspect_quoted_table(url->database, ABSENT_TABLE),
												 trial->after_table));
	failure = connection_wait(connection);
	if (failure == NULL)
		return 0;
	if (failure->kind == FAILURE_CONNECTION && failure->code != ER_OPTION_PREVENTS_STATEMENT &&
		failure->code != ER_READ_ONLY_MODE)
		connection_raise(connection, failure, "check privileges at the target");
	return failure->code;
}

static void
refuse_privileges(Connection *connection, const MysqlUrl *url, const char *missing, List **problems)
{
	const char *account = result_cell(connection_query(connection, "SELECT CURRENT_USER()"), 0, 0);
	const char *at = strrchr(account, '@');
	const char *database = text_from_utf8(url->database, (int) strlen(url->database));
	const char *grant =
		psprintf("GRANT %s ON %s.* TO %s@%s;", missing, quoted_name(database),
				 quoted_string(at != NULL ? pnstrdup(account, at - account) : account),
				 quoted_string(at != NULL ? at + 1 : "%"));

	problem_error(problems, ERRCODE_INSUFFICIENT_PRIVILEGE, "privileges",
				  psprintf("On the target, run %s", text_from_utf8(grant, (int) strlen(grant))),
				  "MySQL user %s lacks privileges on database \"%s\": %s", account, database,
				  missing);
}

/* Returns whether the login may read the database. */
static bool
check_privileges(Connection *connection, const MysqlUrl *url, List **problems)
{
	StringInfoData missing;
	bool read_only = false;

	initStringInfo(&missing);
	for (size_t i = 0; i < lengthof(trials); i++)
	{
		unsigned int code = run_trial(connection, url, &trials[i]);

		if (code == ER_DBACCESS_DENIED || code == ER_TABLEACCESS_DENIED ||
			code == ER_COLUMNACCESS_DENIED)
			appendStringInfo(&missing, "%s%s", missing.len > 0 ? ", " : "", trials[i].privilege);
		read_only |= code == ER_OPTION_PREVENTS_STATEMENT || code == ER_READ_ONLY_MODE;
	}
	if (read_only)
		problem_error(
			problems, ERRCODE_READ_ONLY_SQL_TRANSACTION, "read_only",
			"Point the URL at the primary, or run SET GLOBAL read_only = OFF; on the target.",
			"the target is read-only");
	if (missing.len > 0)
		refuse_privileges(connection, url, missing.data, problems);
	return strstr(missing.data, "SELECT") == NULL;
}

bool
check_server(Connection *connection, const MysqlUrl *url, List *shapes, List **problems)
{
	if (!check_version(connection_server(connection), problems))
		return false;
	check_settings(connection, shapes, problems);
	return check_privileges(connection, url, problems);
}
