/*
 * explain.c
 *		The SQLSTATE, the words and the hint for each cause of failure.
 */
#include "postgres.h"

#include "mysql/errors.h"
#include "mysql/explain.h"
#include "mysql/quote.h"

typedef struct Advice
{
	int sqlstate; /* for a failure that is neither retried nor about a row */
	bool quotable; /* MySQL's words hold no row values */
	const char *hint;
} Advice;

static const Advice advice[] = {
	[CAUSE_UNKNOWN] = {ERRCODE_EXTERNAL_ROUTINE_EXCEPTION, false, NULL},
	[CAUSE_NETWORK] = {0, true, NULL},
	[CAUSE_INTERRUPTED] = {0, true, "If this goes on, see MySQL's error log."},
	[CAUSE_NO_CONNECTIONS] =
		{0, true,
		 "Raise max_connections or the account's limits on MySQL, or lower the "
		 "stream's option \"workers\"."},
	[CAUSE_HOST_BLOCKED] = {0, true, "Run on the MySQL server: mysqladmin flush-hosts"},
	[CAUSE_READ_ONLY] =
		{0, true, "Point the URL at the primary, or run on MySQL: SET GLOBAL read_only = OFF;"},
	[CAUSE_NO_ROOM] = {0, true, "Check the free disk space and memory of the MySQL server."},
	[CAUSE_CONFLICT] =
		{0, true, "Look for other sessions that lock these tables; on MySQL: SHOW PROCESSLIST;"},
	[CAUSE_ROW] = {ERRCODE_DATA_EXCEPTION, false, NULL},
	[CAUSE_PACKET] = {ERRCODE_PROGRAM_LIMIT_EXCEEDED, true,
					  "Run on MySQL: SET GLOBAL max_allowed_packet = 1073741824;"},
	[CAUSE_LOGIN] =
		{ERRCODE_INVALID_AUTHORIZATION_SPECIFICATION, true,
		 "Check the URL's user and password, where % is written %25, and that the account "
		 "may log in from this host.  One that requires TLS needs ssl-mode in the URL."},
	[CAUSE_LOGIN_METHOD] = {ERRCODE_INVALID_AUTHORIZATION_SPECIFICATION, true,
							"Use an account with caching_sha2_password, mysql_native_password or "
							"ed25519.  Methods that ask for the bare password are refused."},
	[CAUSE_TLS] = {ERRCODE_INVALID_AUTHORIZATION_SPECIFICATION, true, NULL},
	[CAUSE_TLS_DEMANDED] = {ERRCODE_INVALID_AUTHORIZATION_SPECIFICATION, true,
							"Add ssl-mode=VERIFY_IDENTITY or ssl-mode=REQUIRED to the URL."},
	[CAUSE_OPTION_FILE] =
		{ERRCODE_CONFIG_FILE_ERROR, true,
		 "The file must be on the PostgreSQL server, and readable by its system user.  It may "
		 "include no other file, and its TLS options may be ssl-mode, ssl-ca, ssl-cert, ssl-key, "
		 "ssl and ssl-verify-server-cert."},
	[CAUSE_OLD_SERVER] = {ERRCODE_FEATURE_NOT_SUPPORTED, true,
						  "Use MySQL 8.0.17 or later, or MariaDB 10.5.2 or later."},
	[CAUSE_PRIVILEGE] = {ERRCODE_INSUFFICIENT_PRIVILEGE, true, NULL},
	[CAUSE_NO_DATABASE] = {ERRCODE_UNDEFINED_DATABASE, true,
						   "Check the database's name in the URL.  If it was dropped, create the "
						   "stream anew."},
	[CAUSE_DEFINITION] = {ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, true,
						  "The table was changed at the target.  Undo that, or copy it again with "
						  "cdc_bridge.resync."},
	[CAUSE_BINLOG_FORMAT] = {ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, true,
							 "Run on MySQL: SET GLOBAL binlog_format = 'ROW';"},
	[CAUSE_BINLOG_CACHE] =
		{ERRCODE_PROGRAM_LIMIT_EXCEEDED, true,
		 "Run on MySQL: SET GLOBAL max_binlog_cache_size = 18446744073709547520;"},
	[CAUSE_STRAY_FILE] =
		{ERRCODE_DUPLICATE_FILE, true,
		 "A crash of MySQL has left a .ibd file of that name without a table.  Remove it from "
		 "the database's folder on the MySQL server, then call cdc_bridge.start_stream."},
	[CAUSE_KEY_DEMANDED] =
		{ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, true,
		 "Give the source table a primary key, or turn off sql_require_primary_key "
		 "(MySQL) or innodb_force_primary_key (MariaDB)."},
};

char *
explain_account(const ServerInfo *server)
{
	char *user = string_from_utf8(server->account);
	char *at = strrchr(user, '@');

	if (at != NULL)
		*at = '\0';
	return string_from_utf8(
		psprintf("%s@%s", quoted_string(user), quoted_string(at ? at + 1 : "%")));
}

/* Before a login has succeeded, only the refusal names the account. */
static char *
account_name(const ServerInfo *server, const char *words)
{
	const char *start = strchr(words, '\'');
	const char *end = strstr(words, " to database ");

	if (server->account[0] != '\0')
		return explain_account(server);
	return start != NULL && end > start ? pnstrdup(start, end - start) : "the_account";
}

static const char *
tls_hint(const MysqlUrl *url, const char *words)
{
	if (strstr(words, "required") != NULL && strstr(words, "support") != NULL)
		return "Turn on TLS at the server or, on a network that you trust, put ssl-mode=DISABLED in "
			   "the URL in place of its other TLS parameters.";
	if (url->tls_mode == TLS_VERIFY_IDENTITY)
		return "Name the server's authority in the URL with ssl-ca=/path/to/ca.pem.  If the "
			   "certificate is for another host name, add ssl-mode=VERIFY_CA; ssl-mode=REQUIRED "
			   "without ssl-ca encrypts without checking.";
	return "Check the files that ssl-ca, ssl-cert and ssl-key name; PostgreSQL's system user must be "
		   "able to read them.  ssl-mode=REQUIRED without ssl-ca encrypts without checking the "
		   "server.";
}

static const char *
hint_for(Cause cause, const MysqlUrl *url, const ServerInfo *server, const char *words)
{
	switch (cause)
	{
		case CAUSE_NETWORK:
			return psprintf("Check that MySQL is running and can be reached at %s.",
							string_from_utf8(url->socket != NULL
												 ? url->socket
												 : psprintf("%s, port %d", url->host, url->port)));
		case CAUSE_TLS:
			return tls_hint(url, words);
		case CAUSE_PRIVILEGE:
			return psprintf("Run on MySQL: GRANT ALL ON %s.* TO %s;",
							string_from_utf8(quoted_name(string_from_utf8(url->database))),
							account_name(server, words));
		default:
			return advice[cause].hint;
	}
}

static int
sqlstate_for(const Failure *failure, Cause cause)
{
	switch (failure->kind)
	{
		case FAILURE_CONNECTION:
			return cause == CAUSE_NO_ROOM ? ERRCODE_INSUFFICIENT_RESOURCES
										  : ERRCODE_CONNECTION_FAILURE;
		case FAILURE_CONFLICT:
			return ERRCODE_T_R_DEADLOCK_DETECTED;
		case FAILURE_ROW_COUNT:
			return ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE;
		default:
			return advice[cause].sqlstate != 0 ? advice[cause].sqlstate
											   : advice[CAUSE_UNKNOWN].sqlstate;
	}
}

static Cause
cause_of(const Failure *failure, const ServerInfo *server)
{
	Cause cause = error_cause(failure->code, failure->message, server->mariadb);

	/* A trigger's SIGNAL may borrow any number, and put row values into its words. */
	if (failure->kind == FAILURE_REJECTED && cause != CAUSE_PACKET)
		return CAUSE_ROW;
	if (failure->kind == FAILURE_CONNECTION && cause == CAUSE_TLS)
		return CAUSE_NETWORK;
	return cause;
}

Explanation
explain_failure(const Failure *failure, const MysqlUrl *url, const ServerInfo *server)
{
	Cause cause = cause_of(failure, server);
	char *words = string_from_utf8(failure->message);
	Explanation told = {.sqlstate = sqlstate_for(failure, cause),
						.reason = words,
						.hint = hint_for(cause, url, server, words)};

	/* Without a number the words are our own, and before the login there are no rows. */
	if (advice[cause].quotable || failure->code == 0 || server->session_id == 0)
		return told;
	told.reason = psprintf(cause == CAUSE_ROW ? "MySQL rejected a row with error %u"
											  : "MySQL reported error %u",
						   failure->code);
	told.detail = psprintf("MySQL said: %s", words);
	return told;
}
