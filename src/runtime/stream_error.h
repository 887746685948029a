/*
 * stream_error.h
 *		The error that ended a stream's worker, in a form that fits shared memory.
 */
#ifndef CDC_STREAM_ERROR_H
#define CDC_STREAM_ERROR_H

typedef struct StreamError
{
	int code; /* 0 for no error */
	Oid relid;
	char message[1024];
	char detail[4096]; /* may hold row values */
	char hint[2048];
} StreamError;

/* detail and hint may be NULL. */
extern StreamError stream_error(int code, const char *message, const char *detail,
								const char *hint);
extern StreamError stream_error_from(const ErrorData *data);

/* Whether the same attempt may succeed later with no one's help. */
extern bool stream_error_is_transient(int code);

/* Copies as many whole, valid characters as fit.  NULL is the empty string. */
extern void copy_clipped(char *buffer, size_t size, const char *text);

#endif
