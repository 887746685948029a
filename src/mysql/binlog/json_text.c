/*
 * json_text.c
 *		Prints MySQL's binary JSON as the server does, so that a row from the binlog equals the same
 *		row from a SELECT.
 *
 * Members are found by offsets, which a malformed document can point at the same bytes again and
 * again.  So the text may be only so much longer than the document.
 */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "mysql/binlog/scalars.h"

#define MAX_DEPTH 150 /* the server allows 100 */
#define MAX_GROWTH 8 /* a control character grows most, to six bytes */
#define PLAIN_DIGITS 15 /* further from the point, a double is printed with an exponent */
#define BASE64_LINE 57 /* bytes */

enum
{
	SMALL_OBJECT,
	LARGE_OBJECT,
	SMALL_ARRAY,
	LARGE_ARRAY,
	LITERAL,
	INT16,
	UINT16,
	INT32,
	UINT32,
	INT64,
	UINT64,
	DOUBLE,
	STRING,
	OPAQUE = 15
};

typedef struct JsonPrinter
{
	ByteBuffer *text;
	size_t limit;
	int depth;
} JsonPrinter;

static bool print_value(JsonPrinter *printer, int type, ByteCursor *value);

static void
add(ByteBuffer *text, const char *word)
{
	bytes_add(text, word, strlen(word));
}

/* Bytes after their length, which has seven bits to a byte. */
static ByteCursor
take_sized(ByteCursor *cursor)
{
	uint64_t length = 0;

	for (int shift = 0; shift < 35; shift += 7)
	{
		uint64_t byte = take_le(cursor, 1);

		length |= (byte & 0x7f) << shift;
		if (byte < 0x80)
			return take_part(cursor, length);
	}
	return take_part(cursor, UINT64_MAX);
}

static void
print_string(ByteBuffer *text, ByteCursor string)
{
	static const char special[] = "\"\\\b\f\n\r\t";
	size_t done = 0;

	add(text, "\"");
	for (size_t i = 0; i < string.left; i++)
	{
		uint8_t c = string.at[i];

		if (c >= ' ' && c != '"' && c != '\\')
			continue;

		const char *found = c != 0 ? strchr(special, c) : NULL;

		bytes_add(text, string.at + done, i - done);
		done = i + 1;
		if (found != NULL)
			bytes_printf(text, "\\%c", "\"\\bfnrt"[found - special]);
		else
			bytes_printf(text, "\\u%04x", c);
	}
	bytes_add(text, string.at + done, string.left - done);
	add(text, "\"");
}

/* The fewest digits that read back as the number.  Returns how many stand before the point. */
static int
shortest_digits(double number, char *digits, size_t size)
{
	for (int decimals = isnormal(number) ? 14 : 1; decimals <= 16; decimals++)
	{
		(void) snprintf(digits, size, "%.*e", decimals, number);
		if (strtod(digits, NULL) == number)
			break;
	}
	if (number == 0x1p-1074)
		(void) snprintf(digits, size, "5.0e-324");

	size_t end = strcspn(digits, "e");
	int point = (int) strtol(digits + end + 1, NULL, 10) + 1;

	while (digits[end - 1] == '0')
		end--;
	digits[end] = '\0';
	memmove(digits + 1, digits + 2, end - 1);
	return point;
}

static bool
print_double(ByteBuffer *text, double number)
{
	static const char zeros[] = "000000000000000";
	char digits[32];

	if (!isfinite(number))
		return false;
	if (signbit(number))
		add(text, "-");

	int point = shortest_digits(fabs(number), digits, sizeof(digits));
	int count = (int) strlen(digits);

	if (point <= -PLAIN_DIGITS || (point > PLAIN_DIGITS && count <= point))
		bytes_printf(text, "%c%s%se%d", digits[0], count > 1 ? "." : "", digits + 1, point - 1);
	else if (point <= 0)
		bytes_printf(text, "0.%.*s%s", -point, zeros, digits);
	else if (point < count)
		bytes_printf(text, "%.*s.%s", point, digits, digits + point);
	else
		bytes_printf(text, "%s%.*s.0", digits, point - count, zeros);
	return true;
}

static void
print_base64(ByteBuffer *text, int code, ByteCursor data)
{
	static const char alphabet[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

	bytes_printf(text, "\"base64:type%d:", code);
	for (size_t done = 0; data.left > 0; done += 3)
	{
		int size = data.left < 3 ? (int) data.left : 3;
		uint64_t bits = take_be(&data, size) << (8 * (3 - size));

		if (done > 0 && done % BASE64_LINE == 0)
			add(text, "\\n");
		for (int i = 0; i < 4; i++)
			bytes_add(text, i <= size ? &alphabet[bits >> (18 - 6 * i) & 63] : "=", 1);
	}
	add(text, "\"");
}

static void
print_time(ByteBuffer *text, int code, ByteCursor *data)
{
	BinlogTime time = binlog_take_packed_time(data, code != CODE_TIME);

	add(text, time.negative ? "\"-" : "\"");
	if (code != CODE_TIME)
		bytes_printf(text, "%04d-%02d-%02d%s", time.year, time.month, time.day,
					 code != CODE_DATE ? " " : "");
	if (code != CODE_DATE)
		bytes_printf(text, "%02d:%02d:%02d.%06" PRIu32, time.hour, time.minute, time.second,
					 time.microsecond);
	add(text, "\"");
}

/* A value of an SQL type that JSON lacks. */
static bool
print_opaque(ByteBuffer *text, ByteCursor *value)
{
	int code = (int) take_le(value, 1);
	ByteCursor data = take_sized(value);

	if (code == CODE_DECIMAL)
	{
		int precision = (int) take_le(&data, 1);
		int scale = (int) take_le(&data, 1);

		if (precision > BINLOG_MAX_PRECISION || scale > precision)
			return false;
		binlog_take_decimal(&data, precision, scale, text);
	}
	else if (code == CODE_DATE || code == CODE_TIME || code == CODE_DATETIME ||
			 code == CODE_TIMESTAMP)
		print_time(text, code, &data);
	else
		print_base64(text, code, data);
	return !data.overrun;
}

static ByteCursor
from_offset(ByteCursor container, uint64_t offset)
{
	take_part(&container, offset);
	return container;
}

/* A value that fits stands in the place of its offset. */
static bool
print_member(JsonPrinter *printer, ByteCursor container, ByteCursor *entries, int width)
{
	int type = (int) take_le(entries, 1);
	ByteCursor value = take_part(entries, width);

	if (type < LITERAL || type > (width == 4 ? UINT32 : UINT16))
		value = from_offset(container, take_le(&value, width));
	return print_value(printer, type, &value);
}

static bool
print_container(JsonPrinter *printer, ByteCursor *value, bool object, int width)
{
	ByteCursor header = *value;
	uint64_t count = take_le(&header, width);
	ByteCursor container = take_part(value, take_le(&header, width));
	ByteCursor keys = take_part(&header, object ? count * (width + 2) : 0);
	ByteCursor entries = take_part(&header, count * (width + 1));

	if (header.overrun || ++printer->depth > MAX_DEPTH)
		return false;
	add(printer->text, object ? "{" : "[");
	for (uint64_t i = 0; i < count; i++)
	{
		if (i > 0)
			add(printer->text, ", ");
		if (object)
		{
			ByteCursor key = from_offset(container, take_le(&keys, width));

			print_string(printer->text, take_part(&key, take_le(&keys, 2)));
			add(printer->text, ": ");
			if (key.overrun)
				return false;
		}
		if (!print_member(printer, container, &entries, width))
			return false;
	}
	add(printer->text, object ? "}" : "]");
	printer->depth--;
	return true;
}

static bool
print_scalar(ByteBuffer *text, int type, ByteCursor *value)
{
	static const char *const literals[] = {"null", "true", "false"};

	if (type == LITERAL)
	{
		uint64_t literal = take_le(value, 1);

		if (literal > 2)
			return false;
		add(text, literals[literal]);
	}
	else if (type <= UINT64)
	{
		int size = 2 << (type - INT16) / 2;
		uint64_t number = take_le(value, size);

		if ((type - INT16) % 2 == 0)
			bytes_printf(text, "%" PRId64, sign_extended(number, size));
		else
			bytes_printf(text, "%" PRIu64, number);
	}
	else if (type == DOUBLE)
		return print_double(text, binlog_take_real(value, 8));
	else if (type == STRING)
		print_string(text, take_sized(value));
	else
		return type == OPAQUE && print_opaque(text, value);
	return true;
}

static bool
print_value(JsonPrinter *printer, int type, ByteCursor *value)
{
	bool printed = type < LITERAL
					   ? print_container(printer, value, type < SMALL_ARRAY, type % 2 == 0 ? 2 : 4)
					   : print_scalar(printer->text, type, value);

	return printed && !value->overrun && !printer->text->failed &&
		   printer->text->length <= printer->limit;
}

bool
binlog_json_text(ByteSpan document, ByteBuffer *text)
{
	JsonPrinter printer = {text, text->length + MAX_GROWTH * (document.length + 8), 0};
	ByteCursor value = cursor_over(document.data, document.length);

	/* What a lax sql_mode leaves in a column that is NOT NULL. */
	if (document.length == 0)
	{
		add(text, "null");
		return true;
	}

	int type = (int) take_le(&value, 1);

	return print_value(&printer, type, &value);
}
