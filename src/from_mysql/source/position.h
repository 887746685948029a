/*
 * position.h
 *		A place in the binlog, and the stream's stored state.
 *
 * A place travels as an LSN: the number of its file above, and its offset below.  A file ends only
 * after a whole group of commits, so a large transaction takes the offset past 32 bits.
 */
#ifndef CDC_FROM_MYSQL_POSITION_H
#define CDC_FROM_MYSQL_POSITION_H

#include "access/xlogdefs.h"

#include "core/json.h"
#include "engine/checkpoint.h"
#include "mysql/binlog/gtid.h"

#define POSITION_OFFSET_BITS 36

/* What a place in the binlog needs beside it to be found again. */
typedef struct Position
{
	int64 generation; /* 0 until a worker has begun one */
	char *server; /* whose binlog the checkpoint is in; NULL before the first start */
	char *identity; /* the connection_identity of the latest worker's server; or NULL */
	uint32 file_time; /* when its file was begun, which tells it from a namesake; or 0 */
	GtidSet gtids; /* of all before it; empty if the server has none */
	char *unlogged_mark; /* the server's applied_mark, unless it has log_slave_updates */
	char *channels; /* JSON: the server and its replication filters, as last accepted; or NULL */
} Position;

static inline uint64
position_number(XLogRecPtr lsn)
{
	return lsn >> POSITION_OFFSET_BITS;
}

static inline uint64
position_offset(XLogRecPtr lsn)
{
	return lsn & ((UINT64CONST(1) << POSITION_OFFSET_BITS) - 1);
}

/* The files' name up to the dot. */
extern char *position_log_name;

/* position_of also sets position_log_name. */
extern XLogRecPtr position_of(const char *file, uint64 offset);
extern char *position_file(XLogRecPtr lsn);

/* "binlog.000012:345", and back; InvalidXLogRecPtr for other text. */
extern char *position_text(XLogRecPtr lsn);
extern XLogRecPtr position_parse(const char *text);

/* As Source describes load_position and save_position. */
extern void position_load(JsonbContainer *state, Position *position);
extern void position_save(StringInfo state, const Position *position, XLogRecPtr lsn);

#endif
