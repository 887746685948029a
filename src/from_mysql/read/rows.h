/*
 * rows.h
 *		Takes a row event's changes, and the cascades that they set off, into the spool.
 */
#ifndef CDC_FROM_MYSQL_ROWS_H
#define CDC_FROM_MYSQL_ROWS_H

#include "access/xlogdefs.h"

#include "from_mysql/read/spool.h"
#include "mysql/binlog/event.h"

/* The transaction that is being read. */
typedef struct EventGroup
{
	BinlogGroup header;
	ChangeSpool *spool; /* holds its changes */
	XLogRecPtr start;
	int64 ordinal; /* of its last row */
	bool is_skipped; /* skip_transaction named it */
	bool is_loopback; /* a stream of this database wrote it */
	bool may_be_prepared;
} EventGroup;

typedef struct RowDecoder RowDecoder;

extern RowDecoder *rows_create_decoder(void);
extern void rows_take(RowDecoder *decoder, EventGroup *group, const BinlogRows *rows);

/* Frees what was worked out for table maps, as the parser frees those with each new file. */
extern void rows_forget_maps(RowDecoder *decoder);

/* Fails the stream at the transaction; table is InvalidOid if it is about none. */
extern void rows_raise(const BinlogError *error, XLogRecPtr start, Oid table)
	__attribute__((noreturn));

#endif
