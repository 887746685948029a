/*
 * errors.c
 *		Sorts error numbers by cause, and so decides what is retried.
 *
 * The numbers are spelt out because each library's header knows only its own server's, and the two
 * servers give different meanings to the same numbers from 1900 up.
 */
#include <stdlib.h>
#include <string.h>

#include "mysql/errors.h"

/* The errors up to this number are about files, and quote no row. */
#define LAST_FILE_ERROR 1030

typedef enum ErrorFlavor
{
	BOTH,
	ONLY_MYSQL,
	ONLY_MARIADB
} ErrorFlavor;

static const struct
{
	unsigned int code;
	ErrorFlavor flavor;
	Cause cause;
} known_errors[] = {
	{1042, BOTH, CAUSE_NETWORK}, /* the server cannot resolve our address */
	{1043, BOTH, CAUSE_NETWORK}, /* bad handshake */
	{1154, BOTH, CAUSE_NETWORK}, /* read error from the pipe */
	{1156, BOTH, CAUSE_NETWORK}, /* packets out of order */
	{1158, BOTH, CAUSE_NETWORK}, /* read error */
	{1159, BOTH, CAUSE_NETWORK}, /* read timeout */
	{1160, BOTH, CAUSE_NETWORK}, /* write error */
	{1161, BOTH, CAUSE_NETWORK}, /* write timeout */

	{1047, BOTH, CAUSE_INTERRUPTED}, /* a Galera node is not ready */
	{1053, BOTH, CAUSE_INTERRUPTED}, /* shutdown in progress */
	{1152, BOTH, CAUSE_INTERRUPTED}, /* aborted connection */
	{1180, BOTH, CAUSE_INTERRUPTED}, /* error during COMMIT */
	{1181, BOTH, CAUSE_INTERRUPTED}, /* error during ROLLBACK */
	{1184, BOTH, CAUSE_INTERRUPTED}, /* aborted connection */
	{1317, BOTH, CAUSE_INTERRUPTED}, /* KILL QUERY */
	{1927, ONLY_MARIADB, CAUSE_INTERRUPTED}, /* KILL */
	{1969, ONLY_MARIADB, CAUSE_INTERRUPTED}, /* statement timeout */
	{3024, ONLY_MYSQL, CAUSE_INTERRUPTED}, /* statement timeout */
	{3032, ONLY_MYSQL, CAUSE_INTERRUPTED}, /* offline mode */
	{3100, ONLY_MYSQL, CAUSE_INTERRUPTED}, /* the member has left its replication group */
	{3168, ONLY_MYSQL, CAUSE_INTERRUPTED}, /* server not available */
	{3169, ONLY_MYSQL, CAUSE_INTERRUPTED}, /* KILL */
	{4031, ONLY_MYSQL, CAUSE_INTERRUPTED}, /* disconnected for inactivity */

	{1040, BOTH, CAUSE_NO_CONNECTIONS}, /* max_connections */
	{1135, BOTH, CAUSE_NO_CONNECTIONS}, /* cannot create a thread */
	{1203, BOTH, CAUSE_NO_CONNECTIONS}, /* max_user_connections */
	{1226, BOTH, CAUSE_NO_CONNECTIONS}, /* a limit of the account */
	{1129, BOTH, CAUSE_HOST_BLOCKED}, /* max_connect_errors */

	{1036, BOTH, CAUSE_READ_ONLY}, /* the table is read only */
	{1290, BOTH, CAUSE_READ_ONLY}, /* read_only, super_read_only */
	{1792, BOTH, CAUSE_READ_ONLY}, /* transaction_read_only */
	{1836, BOTH, CAUSE_READ_ONLY}, /* read-only mode */
	{1874, BOTH, CAUSE_READ_ONLY}, /* innodb_read_only */

	{3, BOTH, CAUSE_NO_ROOM}, /* error writing a file */
	{5, BOTH, CAUSE_NO_ROOM}, /* out of memory */
	{1021, BOTH, CAUSE_NO_ROOM}, /* disk full */
	{1026, BOTH, CAUSE_NO_ROOM}, /* error writing a file */
	{1030, BOTH, CAUSE_NO_ROOM}, /* the engine passes on a system error */
	{1037, BOTH, CAUSE_NO_ROOM}, /* out of memory */
	{1041, BOTH, CAUSE_NO_ROOM}, /* out of resources */
	{1114, BOTH, CAUSE_NO_ROOM}, /* table full */
	{1206, BOTH, CAUSE_NO_ROOM}, /* lock table full */
	{1637, BOTH, CAUSE_NO_ROOM}, /* too many transactions */
	{1878, BOTH, CAUSE_NO_ROOM}, /* error writing a temporary file */
	{3675, ONLY_MYSQL, CAUSE_NO_ROOM}, /* disk full */
	{ERROR_OUT_OF_MEMORY, BOTH, CAUSE_NO_ROOM},

	{1020, BOTH, CAUSE_CONFLICT}, /* the row has changed since it was read */
	{1205, BOTH, CAUSE_CONFLICT}, /* lock wait timeout */
	{1213, BOTH, CAUSE_CONFLICT}, /* deadlock */
	{1412, BOTH, CAUSE_CONFLICT}, /* the table's definition has changed */
	{3058, BOTH, CAUSE_CONFLICT}, /* deadlock on a user lock */
	{3101, ONLY_MYSQL, CAUSE_CONFLICT}, /* group replication rolled it back */

	/* Beside those of SQLSTATE classes 22, 23 and 45. */
	{1118, BOTH, CAUSE_ROW}, /* row too large */
	{1265, BOTH, CAUSE_ROW}, /* data truncated */
	{1300, BOTH, CAUSE_ROW}, /* invalid character string */
	{1366, BOTH, CAUSE_ROW}, /* incorrect value */
	{1369, BOTH, CAUSE_ROW}, /* a view's CHECK OPTION */
	{1411, BOTH, CAUSE_ROW}, /* incorrect value for a function */
	{1526, BOTH, CAUSE_ROW}, /* no partition for the value */
	{1643, BOTH, CAUSE_ROW}, /* SIGNAL */
	{1644, BOTH, CAUSE_ROW}, /* SIGNAL */
	{1713, BOTH, CAUSE_ROW}, /* undo record too large */
	{3751, ONLY_MYSQL, CAUSE_ROW}, /* data truncated for a functional index */
	{3819, ONLY_MYSQL, CAUSE_ROW}, /* CHECK constraint */
	{3854, ONLY_MYSQL, CAUSE_ROW}, /* cannot convert the string */
	{3905, ONLY_MYSQL, CAUSE_ROW}, /* too many values for a multi-valued index */
	{3906, ONLY_MYSQL, CAUSE_ROW}, /* too long ones */
	{3988, ONLY_MYSQL, CAUSE_ROW}, /* cannot convert the string */
	{1301, BOTH, CAUSE_PACKET}, /* a function's result is too large */
	{ERROR_PACKET_TOO_LARGE, BOTH, CAUSE_PACKET},

	{1045, BOTH, CAUSE_LOGIN}, /* access denied */
	{1130, BOTH, CAUSE_LOGIN}, /* no account for this host */
	{1698, BOTH, CAUSE_LOGIN}, /* access denied, without a password */
	{1820, BOTH, CAUSE_LOGIN}, /* the password must be changed */
	{1862, BOTH, CAUSE_LOGIN}, /* the password has expired */
	{3118, ONLY_MYSQL, CAUSE_LOGIN}, /* account locked */
	{4151, BOTH, CAUSE_LOGIN}, /* account locked, which MariaDB says before we know it is MariaDB */
	{1251, BOTH, CAUSE_LOGIN_METHOD}, /* the client lacks the method */
	{1524, BOTH, CAUSE_LOGIN_METHOD}, /* the server lacks it */
	{2059, BOTH, CAUSE_LOGIN_METHOD}, /* the plugin cannot be loaded */
	{2061, BOTH, CAUSE_LOGIN_METHOD}, /* the plugin failed */
	{5010, BOTH, CAUSE_LOGIN_METHOD}, /* Connector/C: the plugin is not allowed */
	{ERROR_TLS, BOTH, CAUSE_TLS},
	{3159, BOTH, CAUSE_TLS_DEMANDED}, /* require_secure_transport */
	{ERROR_OPTION_FILE, BOTH, CAUSE_OPTION_FILE},
	{ERROR_OLD_SERVER, BOTH, CAUSE_OLD_SERVER},

	{1044, BOTH, CAUSE_PRIVILEGE}, /* on a database */
	{1142, BOTH, CAUSE_PRIVILEGE}, /* on a table */
	{1143, BOTH, CAUSE_PRIVILEGE}, /* on a column */
	{1049, BOTH, CAUSE_NO_DATABASE}, /* unknown database */
	{1054, BOTH, CAUSE_DEFINITION}, /* unknown column */
	{1146, BOTH, CAUSE_DEFINITION}, /* no such table */
	{1364, BOTH, CAUSE_DEFINITION}, /* a column has no default */
	{1813, BOTH, CAUSE_STRAY_FILE}, /* the tablespace exists */
	{1665, BOTH, CAUSE_BINLOG_FORMAT}, /* binlog_format = STATEMENT */
	{1197, BOTH, CAUSE_BINLOG_CACHE}, /* max_binlog_cache_size */
	{1173, BOTH, CAUSE_KEY_DEMANDED}, /* innodb_force_primary_key */
	{3750, ONLY_MYSQL, CAUSE_KEY_DEMANDED}, /* sql_require_primary_key */
};

bool
error_is_from_library(unsigned int code)
{
	return (code >= 2000 && code < 3000) || (code >= 5000 && code < 5100);
}

/* Errors such as "Can't create table" have many causes, and give the system's number in words. */
static Cause
quoted_cause(const char *message)
{
	static const char *const labels[] = {"errno: ", "OS errno ", "Errcode: "};

	for (size_t i = 0; i < sizeof(labels) / sizeof(labels[0]); i++)
	{
		const char *label = strstr(message, labels[i]);
		long number = label ? strtol(label + strlen(labels[i]), NULL, 10) : 0;

		/* ENOSPC, EDQUOT, and the engines' "record file full" and "index file full". */
		if (number == 28 || number == 122 || number == 135 || number == 136)
			return CAUSE_NO_ROOM;
		if (number == 184)
			return CAUSE_STRAY_FILE;
	}
	return CAUSE_UNKNOWN;
}

Cause
error_cause(unsigned int code, const char *message, bool mariadb)
{
	ErrorFlavor other = mariadb ? ONLY_MYSQL : ONLY_MARIADB;

	for (size_t i = 0; i < sizeof(known_errors) / sizeof(known_errors[0]); i++)
		if (known_errors[i].code == code && known_errors[i].flavor != other)
			return known_errors[i].cause;
	if (code <= LAST_FILE_ERROR)
		return quoted_cause(message);
	return error_is_from_library(code) ? CAUSE_NETWORK : CAUSE_UNKNOWN;
}

static bool
in_class(const char *sqlstate, const char *class)
{
	return strncmp(sqlstate, class, 2) == 0;
}

FailureKind
error_kind(unsigned int code, const char *sqlstate, const char *message, bool mariadb)
{
	/* A trigger's SIGNAL can carry any number. */
	if (in_class(sqlstate, "45"))
		return FAILURE_REJECTED;

	switch (error_cause(code, message, mariadb))
	{
		case CAUSE_NETWORK:
		case CAUSE_INTERRUPTED:
		case CAUSE_NO_CONNECTIONS:
		case CAUSE_HOST_BLOCKED:
		case CAUSE_READ_ONLY:
		case CAUSE_NO_ROOM:
		case CAUSE_TLS:
			return FAILURE_CONNECTION;
		case CAUSE_CONFLICT:
			return FAILURE_CONFLICT;
		case CAUSE_ROW:
			return FAILURE_REJECTED;
		case CAUSE_PACKET:
			/* The server hangs up after saying this. */
			return code == ERROR_PACKET_TOO_LARGE ? FAILURE_CONNECTION : FAILURE_REJECTED;
		case CAUSE_UNKNOWN:
			if (in_class(sqlstate, "22") || in_class(sqlstate, "23"))
				return FAILURE_REJECTED;
			return in_class(sqlstate, "08") ? FAILURE_CONNECTION : FAILURE_OTHER;
		default:
			return FAILURE_OTHER;
	}
}

/*
 * Both libraries have one number for a wrong TLS set-up and for a handshake that the network cut
 * short, so only their words can tell the two apart.
 */
static bool
tls_is_set_up_wrong(const char *message)
{
	static const char *const signs[] = {"certificate", "support",          "verif",  "file", "key",
										"PEM",         "alert unknown ca", "SSL_CTX"};

	for (size_t i = 0; i < sizeof(signs) / sizeof(signs[0]); i++)
		if (strstr(message, signs[i]) != NULL)
			return true;
	return false;
}

FailureKind
error_kind_at_login(unsigned int code, const char *sqlstate, const char *message)
{
	if (code == ERROR_TLS)
		return tls_is_set_up_wrong(message) ? FAILURE_OTHER : FAILURE_CONNECTION;

	/* Which server this is, is not known yet. */
	if (error_kind(code, sqlstate, message, false) == FAILURE_CONNECTION ||
		error_kind(code, sqlstate, message, true) == FAILURE_CONNECTION)
		return FAILURE_CONNECTION;
	return FAILURE_OTHER;
}
