/*
 * error.c
 *		Words the parser's errors.
 */
#include <stdarg.h>
#include <stdio.h>

#include "mysql/binlog/error.h"

bool
binlog_fail(BinlogError *error, BinlogCause cause, const char *setting, const char *format, ...)
{
	va_list arguments;

	error->cause = cause;
	error->setting = setting;
	va_start(arguments, format);
	(void) vsnprintf(error->message, sizeof(error->message), format, arguments);
	va_end(arguments);
	return false;
}

bool
binlog_malformed(BinlogError *error, const char *what)
{
	return binlog_fail(error, BINLOG_CORRUPT, NULL, "malformed %s in the binlog", what);
}

bool
binlog_no_room(BinlogError *error, const char *what)
{
	return binlog_fail(error, BINLOG_TOO_LARGE, NULL,
					   "%s in the binlog needs more than 1 GB, or more memory than there is", what);
}
