/*
 * errors.h
 *		What MySQL's and MariaDB's error numbers mean to us.  No PostgreSQL header.
 */
#ifndef CDC_MYSQL_ERRORS_H
#define CDC_MYSQL_ERRORS_H

#include "mysql/script.h"

/* The numbers that we also give to failures of our own finding. */
#define ERROR_PACKET_TOO_LARGE 1153
#define ERROR_OUT_OF_MEMORY 2008
#define ERROR_SERVER_LOST 2013
#define ERROR_TLS 2026
#define ERROR_OPTION_FILE 2998
#define ERROR_OLD_SERVER 2999

#define ERROR_NO_DATABASE_CHOSEN 1046
#define ERROR_NO_SUCH_TABLE 1146
#define ERROR_NO_SAVEPOINT 1305

/* Errors with the same remedy. */
typedef enum Cause
{
	CAUSE_UNKNOWN,
	CAUSE_NETWORK,
	CAUSE_INTERRUPTED,
	CAUSE_NO_CONNECTIONS,
	CAUSE_HOST_BLOCKED,
	CAUSE_READ_ONLY,
	CAUSE_NO_ROOM,
	CAUSE_CONFLICT,
	CAUSE_ROW,
	CAUSE_PACKET,
	CAUSE_LOGIN,
	CAUSE_LOGIN_METHOD,
	CAUSE_TLS,
	CAUSE_TLS_DEMANDED,
	CAUSE_OPTION_FILE,
	CAUSE_OLD_SERVER,
	CAUSE_PRIVILEGE,
	CAUSE_NO_DATABASE,
	CAUSE_DEFINITION,
	CAUSE_BINLOG_FORMAT,
	CAUSE_BINLOG_CACHE,
	CAUSE_STRAY_FILE,
	CAUSE_KEY_DEMANDED
} Cause;

extern Cause error_cause(unsigned int code, const char *message, bool mariadb);
extern bool error_is_from_library(unsigned int code);
extern FailureKind error_kind(unsigned int code, const char *sqlstate, const char *message,
							  bool mariadb);
extern FailureKind error_kind_at_login(unsigned int code, const char *sqlstate,
									   const char *message);

#endif
