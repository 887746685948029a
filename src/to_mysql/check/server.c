/*
 * server.c
 *		Checks the target server's settings, and the login's privileges.
 *
 * Privileges are tried, not read: grants come through roles, wildcards and partial revokes, which
 * the servers resolve differently.  Each trial is a statement that cannot succeed, and a server
 * checks privileges before it finds that out.
 */
#include "postgres.h"

#include "core/problem.h"
#include "mysql/errors.h"
#include "mysql/inspect.h"
#include "mysql/quote.h"
#include "to_mysql/check/check.h"
#include "to_mysql/schema/shape.h"
#include "to_mysql/target/bookkeeping.h"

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

/* Why it failed. */
static Cause
run_trial(Connection *connection, const MysqlUrl *url, const Trial *trial)
{
	const Failure *failure;
	Cause cause;

	if (connection_try_query(connection, psprintf("%s %s %s", trial->before_table,
												  inspect_quoted_table(url->database, ABSENT_TABLE),
												  trial->after_table)) != NULL)
		return CAUSE_UNKNOWN;
	failure = connection_failure(connection);
	cause = error_cause(failure->code, failure->message, connection_server(connection)->mariadb);
	if (failure->kind == FAILURE_CONNECTION && cause != CAUSE_READ_ONLY)
		connection_raise(connection, failure, "check privileges at the target");
	return cause;
}

static void
refuse_privileges(Connection *connection, const MysqlUrl *url, const char *missing, List **problems)
{
	const char *account = explain_account(connection_server(connection));
	const char *database = string_from_utf8(url->database);
	const char *quoted = quoted_name(database);

	problem_error(problems, ERRCODE_INSUFFICIENT_PRIVILEGE, "privileges",
				  psprintf("On the target, run GRANT %s ON %s.* TO %s;", missing,
						   string_from_utf8(quoted), account),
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
		Cause cause = run_trial(connection, url, &trials[i]);

		if (cause == CAUSE_PRIVILEGE)
			appendStringInfo(&missing, "%s%s", missing.len > 0 ? ", " : "", trials[i].privilege);
		read_only |= cause == CAUSE_READ_ONLY;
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
	check_settings(connection, shapes, problems);
	return check_privileges(connection, url, problems);
}
