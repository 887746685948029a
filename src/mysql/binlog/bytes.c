/*
 * bytes.c
 *		A growing buffer for code that cannot use the server's memory contexts.
 */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "mysql/binlog/bytes.h"

#define KEPT_BYTES ((size_t) 8 * 1024 * 1024)
#define LONGEST_PRINTED 128

char *
bytes_reserve(ByteBuffer *buffer, size_t more)
{
	if (buffer->failed || more > BINLOG_MAX_BYTES - buffer->length)
	{
		buffer->failed = true;
		return NULL;
	}
	if (buffer->data == NULL || more > buffer->capacity - buffer->length)
	{
		size_t capacity = buffer->capacity > 0 ? buffer->capacity : 256;

		while (capacity < buffer->length + more)
			capacity *= 2;

		char *data = realloc(buffer->data, capacity);

		buffer->failed = data == NULL;
		if (data == NULL)
			return NULL;
		buffer->data = data;
		buffer->capacity = capacity;
	}
	return buffer->data + buffer->length;
}

void
bytes_add(ByteBuffer *buffer, const void *data, size_t length)
{
	char *room = bytes_reserve(buffer, length);

	if (room == NULL || length == 0)
		return;
	memcpy(room, data, length);
	buffer->length += length;
}

void
bytes_add_le(ByteBuffer *buffer, uint64_t number, int size)
{
	uint8_t bytes[8] = {0};

	for (int i = 0; i < size; i++)
		bytes[i] = (uint8_t) (number >> (8 * i));
	bytes_add(buffer, bytes, size);
}

/* For numbers and short words.  Leaves a terminator behind the content. */
void
bytes_printf(ByteBuffer *buffer, const char *format, ...)
{
	char *room = bytes_reserve(buffer, LONGEST_PRINTED);
	va_list arguments;

	if (room == NULL)
		return;
	va_start(arguments, format);

	int length = vsnprintf(room, LONGEST_PRINTED, format, arguments);

	va_end(arguments);
	if (length < 0 || length >= LONGEST_PRINTED)
		buffer->failed = true;
	else
		buffer->length += length;
}

void
bytes_reset(ByteBuffer *buffer)
{
	if (buffer->capacity > KEPT_BYTES)
		bytes_free(buffer);
	buffer->length = 0;
	buffer->failed = false;
}

void
bytes_free(ByteBuffer *buffer)
{
	free(buffer->data);
	*buffer = (ByteBuffer){0};
}
