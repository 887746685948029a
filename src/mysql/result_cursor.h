/*
 * result_cursor.h
 *		Reads a result of any size row by row.  Do nothing else on the connection meanwhile.
 */
#ifndef CDC_MYSQL_RESULT_CURSOR_H
#define CDC_MYSQL_RESULT_CURSOR_H

#include "mysql/binlog/bytes.h"
#include "mysql/connection.h"

/* The caller sets the first four fields, and zeroes the rest. */
typedef struct ResultCursor
{
	Connection *connection;
	const char *sql;
	int ncolumns;
	ByteSpan *cells; /* of the latest row, as MySQL sent them: terminated, or NULL for NULL */
	Size row_bytes;
	bool has_failed; /* the connection has the failure */
	const ResultPage *page;
	Size offset;
} ResultCursor;

/* Returns false at the end, and on failure. */
extern bool result_cursor_next(ResultCursor *cursor);

#endif
