/*
 * bytes.h
 *		Reading and collecting bytes within bounds.  Every read of an event goes through a cursor.
 */
#ifndef CDC_BINLOG_BYTES_H
#define CDC_BINLOG_BYTES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The servers' own limit for an event, and ours for whatever one event or row expands to. */
#define BINLOG_MAX_BYTES ((size_t) 1024 * 1024 * 1024)

/* Bytes that belong to someone else.  Not terminated unless a comment says so. */
typedef struct ByteSpan
{
	const char *data;
	size_t length;
} ByteSpan;

/* A read past the end yields zero or nothing and sets overrun, so one check can follow many. */
typedef struct ByteCursor
{
	const uint8_t *at;
	size_t left;
	bool overrun;
} ByteCursor;

/* Grows up to BINLOG_MAX_BYTES.  Once it cannot, failed stays set and additions are dropped. */
typedef struct ByteBuffer
{
	char *data;
	size_t length;
	size_t capacity;
	bool failed;
} ByteBuffer;

/* Room for that many more bytes, which the caller adds to the length; NULL on failure. */
extern char *bytes_reserve(ByteBuffer *buffer, size_t more);
extern void bytes_add(ByteBuffer *buffer, const void *data, size_t length);
extern void bytes_add_le(ByteBuffer *buffer, uint64_t number, int size);
extern void bytes_printf(ByteBuffer *buffer, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Empties the buffer, and gives back what an unusually large content took. */
extern void bytes_reset(ByteBuffer *buffer);
extern void bytes_free(ByteBuffer *buffer);

static inline ByteCursor
cursor_over(const void *data, size_t length)
{
	return (ByteCursor){data, length, false};
}

static inline void
cursor_fail(ByteCursor *cursor)
{
	cursor->overrun = true;
	cursor->left = 0;
}

/* A cursor over the next bytes. */
static inline ByteCursor
take_part(ByteCursor *cursor, uint64_t length)
{
	if (length > cursor->left)
		cursor_fail(cursor);
	if (cursor->overrun)
		return (ByteCursor){cursor->at, 0, true};
	cursor->at += length;
	cursor->left -= length;
	return cursor_over(cursor->at - length, length);
}

static inline ByteSpan
take_span(ByteCursor *cursor, uint64_t length)
{
	ByteCursor part = take_part(cursor, length);

	return (ByteSpan){(const char *) part.at, part.left};
}

/* An integer of up to eight bytes, the lowest first. */
static inline uint64_t
take_le(ByteCursor *cursor, int size)
{
	ByteCursor part = take_part(cursor, size);
	uint64_t number = 0;

	for (size_t i = 0; i < part.left; i++)
		number |= (uint64_t) part.at[i] << (8 * i);
	return number;
}

static inline uint64_t
take_be(ByteCursor *cursor, int size)
{
	ByteCursor part = take_part(cursor, size);
	uint64_t number = 0;

	for (size_t i = 0; i < part.left; i++)
		number = number << 8 | part.at[i];
	return number;
}

/* The protocol's length-encoded integer. */
static inline uint64_t
take_packed(ByteCursor *cursor)
{
	uint64_t first = take_le(cursor, 1);

	if (first == 251 || first == 255)
		cursor_fail(cursor);
	if (first <= 251)
		return first;
	return take_le(cursor, first == 252 ? 2 : first == 253 ? 3 : 8);
}

/* Bytes that follow their length, which takes that many bytes itself. */
static inline ByteSpan
take_counted(ByteCursor *cursor, int size)
{
	return take_span(cursor, take_le(cursor, size));
}

static inline int64_t
sign_extended(uint64_t number, int size)
{
	uint64_t sign = UINT64_C(1) << ((8 * size - 1) & 63);

	return (int64_t) ((number ^ sign) - sign);
}

/* The bitmap must be long enough. */
static inline bool
bit_is_set(const uint8_t *bitmap, int index)
{
	return (bitmap[index / 8] >> (index % 8) & 1) != 0;
}

#endif
