/*
 * scalars.h
 *		The stored forms of decimals, times and JSON.
 *
 * Malformed input makes the cursor fail.
 */
#ifndef CDC_BINLOG_SCALARS_H
#define CDC_BINLOG_SCALARS_H

#include "mysql/binlog/bytes.h"

#define BINLOG_MAX_PRECISION 81 /* of a decimal inside JSON; a column has up to 65 */

/* The servers' numbers for types. */
enum
{
	CODE_TINY = 1,
	CODE_SHORT = 2,
	CODE_LONG = 3,
	CODE_FLOAT = 4,
	CODE_DOUBLE = 5,
	CODE_TIMESTAMP = 7,
	CODE_LONGLONG = 8,
	CODE_INT24 = 9,
	CODE_DATE = 10,
	CODE_TIME = 11,
	CODE_DATETIME = 12,
	CODE_YEAR = 13,
	CODE_NEWDATE = 14,
	CODE_VARCHAR = 15,
	CODE_BIT = 16,
	CODE_TIMESTAMP2 = 17,
	CODE_DATETIME2 = 18,
	CODE_TIME2 = 19,
	CODE_BLOB_COMPRESSED = 140,
	CODE_VARCHAR_COMPRESSED = 141,
	CODE_VECTOR = 242,
	CODE_JSON = 245,
	CODE_DECIMAL = 246,
	CODE_ENUM = 247,
	CODE_SET = 248,
	CODE_BLOB = 252,
	CODE_STRING = 254,
	CODE_GEOMETRY = 255
};

/* As stored: the month or the day may be 0, and the day may be one that the month lacks. */
typedef struct BinlogTime
{
	uint32_t microsecond;
	uint16_t year;
	uint16_t hour; /* up to 838 in a TIME */
	uint8_t month;
	uint8_t day;
	uint8_t minute;
	uint8_t second;
	bool negative; /* only a TIME */
} BinlogTime;

/* Appends the text, and returns the digits as one number, which wraps above 18 of them. */
extern int64_t binlog_take_decimal(ByteCursor *cursor, int precision, int scale, ByteBuffer *text);
extern double binlog_take_real(ByteCursor *cursor, int size);
extern BinlogTime binlog_take_date(ByteCursor *cursor);
extern BinlogTime binlog_take_time(ByteCursor *cursor, int scale);
extern BinlogTime binlog_take_datetime(ByteCursor *cursor, int scale);
extern int64_t binlog_take_timestamp(ByteCursor *cursor, int scale);

/* The eight bytes that JSON holds for a time, or for a date with or without one. */
extern BinlogTime binlog_take_packed_time(ByteCursor *cursor, bool with_date);

/* Appends the text of a document in MySQL's binary form; false if that is malformed. */
extern bool binlog_json_text(ByteSpan document, ByteBuffer *text);

#endif
