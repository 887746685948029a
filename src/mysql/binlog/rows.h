/*
 * rows.h
 *		The rows of a row event, value by value.
 *
 *		if (!binlog_rows_open(&reader, &event.rows, &error)) ...
 *		while ((step = binlog_rows_next(&reader, &error)) == BINLOG_FOUND)
 *			use reader.before[i] and reader.after[i], as event.rows.table->columns[i].type says
 *
 * An event whose table is of no interest is simply not opened: nothing of it is then expanded, and
 * nothing in it is an error.
 */
#ifndef CDC_BINLOG_ROWS_H
#define CDC_BINLOG_ROWS_H

#include "mysql/binlog/event.h"
#include "mysql/binlog/scalars.h"

/* BinlogType says which fields are set. */
typedef struct BinlogValue
{
	bool is_null;
	union
	{
		int64_t integer;
		uint64_t natural;
		double real;
		BinlogTime time;
	};
	ByteSpan bytes; /* in the column's character set, and not validated */
} BinlogValue;

/* Zeroed at first, and used for one event after another. */
typedef struct BinlogRowReader
{
	/* One for each column, valid until the next call.  NULL if the change has no such image. */
	BinlogValue *before;
	BinlogValue *after;

	/* Private. */
	const BinlogTable *table;
	ByteCursor rest;
	ByteBuffer values;
	ByteBuffer expanded;
	ByteBuffer texts[2]; /* for each image, the bytes that are not in the event as they are */
} BinlogRowReader;

/* Refuses partial images, partial JSON and unreadable tables, naming the setting. */
extern bool binlog_rows_open(BinlogRowReader *reader, const BinlogRows *rows, BinlogError *error);
extern BinlogStep binlog_rows_next(BinlogRowReader *reader, BinlogError *error);
extern void binlog_rows_free(BinlogRowReader *reader);

#endif
