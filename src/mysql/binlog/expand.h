/*
 * expand.h
 *		MariaDB's zlib forms and MySQL's zstd payloads.  Private to this folder.
 */
#ifndef CDC_BINLOG_EXPAND_H
#define CDC_BINLOG_EXPAND_H

#include "mysql/binlog/bytes.h"
#include "mysql/binlog/error.h"

#define BINLOG_HEADER_BYTES 19

/* The events of a compressed transaction.  Zeroed at first. */
typedef struct Payload
{
	struct ZSTD_DCtx_s *zstd;
	bool compressed;
	ByteCursor input;
	uint64_t unexpanded; /* bytes that are yet to come out */
	ByteBuffer output;
	size_t consumed; /* of the output */
} Payload;

/* Appends what a compressed column, statement or list of rows stands for. */
extern bool binlog_inflate(ByteSpan packed, ByteBuffer *output, BinlogError *error);

extern bool payload_open(Payload *payload, ByteCursor body, BinlogError *error);
extern bool payload_has_more(const Payload *payload);

/* The event is valid until the next call. */
extern bool payload_next(Payload *payload, ByteSpan *event, BinlogError *error);
extern void payload_free(Payload *payload);

#endif
