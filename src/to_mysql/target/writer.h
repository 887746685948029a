/*
 * writer.h
 *		Builds a script, statement by statement.
 */
#ifndef CDC_WRITER_H
#define CDC_WRITER_H

#include "lib/stringinfo.h"

#include "mysql/script.h"

/* Append a statement's text to sql, then call writer_end. */
typedef struct Writer
{
	StringInfoData sql;
	StringInfoData files;
	StringInfoData statements; /* an array of Statement */
} Writer;

/* It grows in the memory context that is current here. */
extern void writer_init(Writer *writer);
extern void writer_reset(Writer *writer);
extern void writer_end(Writer *writer, int64 expected_rows);

/* Ends an upsert of two or more rows, which fails if it had to insert any. */
extern void writer_end_upsert(Writer *writer, int64 rows);

/* Ends a LOAD DATA LOCAL, whose rows are in files from that offset on. */
extern void writer_end_load(Writer *writer, int64 rows, int file_start);

/* A whole statement; a barrier is sent only once all before it have succeeded. */
extern void writer_add(Writer *writer, const char *sql, bool barrier);
extern Script writer_script(const Writer *writer);

#endif
