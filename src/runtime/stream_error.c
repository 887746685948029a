/*
 * stream_error.c
 *		Keeps an error, and tells a passing one from a lasting one.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"

#include "runtime/stream_error.h"

void
copy_clipped(char *buffer, size_t size, const char *text)
{
	strlcpy(buffer, text ? text : "", size);
	buffer[pg_encoding_verifymbstr(GetDatabaseEncoding(), buffer, (int) strlen(buffer))] = '\0';
}

StreamError
stream_error(int code, const char *message, const char *detail, const char *hint)
{
	StreamError error = {.code = code};

	copy_clipped(error.message, sizeof(error.message), message);
	copy_clipped(error.detail, sizeof(error.detail), detail);
	copy_clipped(error.hint, sizeof(error.hint), hint);
	return error;
}

StreamError
stream_error_from(const ErrorData *data)
{
	return stream_error(data->sqlerrcode, data->message, data->detail, data->hint);
}

bool
stream_error_is_transient(int code)
{
	switch (ERRCODE_TO_CATEGORY(code))
	{
		case ERRCODE_CONNECTION_EXCEPTION:
		case ERRCODE_TRANSACTION_ROLLBACK:
		case ERRCODE_INSUFFICIENT_RESOURCES:
		case ERRCODE_OPERATOR_INTERVENTION:
			return true;
		default:
			return code == ERRCODE_LOCK_NOT_AVAILABLE || code == ERRCODE_OBJECT_IN_USE;
	}
}
