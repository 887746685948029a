/*
 * parser.h
 *		Turns the raw events of a dump into BinlogEvents.  No PostgreSQL header, no MySQL header.
 *
 *		while (dump_next(dump, &raw))
 *		{
 *			binlog_parser_feed(parser, raw);
 *			while ((step = binlog_parser_next(parser, &event, &error)) == BINLOG_FOUND)
 *				...
 *		}
 *
 * A raw event yields one event, or all those of a compressed transaction.  After a failure the
 * parser is good only for freeing.  Its memory comes from malloc: up to BINLOG_MAX_BYTES for an
 * expanded event, 128 MB for zstd, and 256 MB for table maps.
 */
#ifndef CDC_BINLOG_PARSER_H
#define CDC_BINLOG_PARSER_H

#include "mysql/binlog/event.h"

typedef struct BinlogParser BinlogParser;

/*
 * NULL if memory is lacking.  Until a file says otherwise, events must end in a checksum.  Those
 * that lie before start in the first file are passed over as BINLOG_IGNORABLE, except the format.
 */
extern BinlogParser *binlog_parser_create(uint64_t start);
extern void binlog_parser_free(BinlogParser *parser);

/* The bytes are not copied, and must stay until binlog_parser_next has returned BINLOG_END. */
extern void binlog_parser_feed(BinlogParser *parser, ByteSpan raw);

/* The event's file and offset are set on failure too, at or just after the bad event. */
extern BinlogStep binlog_parser_next(BinlogParser *parser, BinlogEvent *event, BinlogError *error);

/* Whether MariaDB wrote the current file. */
extern bool binlog_parser_mariadb(const BinlogParser *parser);

#endif
