/*
 * reader.h
 *		Reads the binlog from the stream's position on.
 */
#ifndef CDC_FROM_MYSQL_READER_H
#define CDC_FROM_MYSQL_READER_H

#include "access/xlogdefs.h"

typedef struct BinlogReader BinlogReader;

/* Finds the position in the binlog of the server that answers, which may be another than before. */
extern BinlogReader *binlog_reader_start(void);

/* Reads a little, and stops between groups at or past until.  True if there may be more. */
extern bool binlog_reader_read(BinlogReader *reader, XLogRecPtr until);

extern bool binlog_reader_is_between_groups(const BinlogReader *reader);

#endif
