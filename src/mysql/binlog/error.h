/*
 * error.h
 *		Why a part of the binlog could not be read.  Nothing in this folder throws.
 */
#ifndef CDC_BINLOG_ERROR_H
#define CDC_BINLOG_ERROR_H

#include <stdbool.h>

typedef enum BinlogCause
{
	BINLOG_CORRUPT = 1, /* a wrong checksum, or bytes that no server writes */
	BINLOG_UNSUPPORTED, /* an unknown event, column type or compression */
	BINLOG_INEXACT, /* written under a setting that leaves out what a copy needs */
	BINLOG_TOO_LARGE /* past a limit, or out of memory */
} BinlogCause;

typedef struct BinlogError
{
	BinlogCause cause;
	char message[200]; /* lowercase ASCII, without names or values */
	const char *setting; /* what prevents it at the source, as "binlog_row_image = FULL"; or NULL */
} BinlogError;

typedef enum BinlogStep
{
	BINLOG_FAILED = -1,
	BINLOG_END,
	BINLOG_FOUND
} BinlogStep;

/* These fill in the error and return false. */
extern bool binlog_fail(BinlogError *error, BinlogCause cause, const char *setting,
						const char *format, ...) __attribute__((format(printf, 4, 5)));
extern bool binlog_malformed(BinlogError *error, const char *what);
extern bool binlog_no_room(BinlogError *error, const char *what);

#endif
