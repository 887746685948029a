/*
 * scalars.c
 *		Reads decimals, floats, dates and times.
 */
#include <string.h>

#include "mysql/binlog/scalars.h"

#define GROUP_DIGITS 9
#define MICROSECONDS 1000000

/* A decimal is groups of nine digits, with a shorter one at each end; all inverted if negative. */
typedef struct Digits
{
	ByteCursor *cursor;
	bool negative;
	int count;
	uint64_t number;
	char text[BINLOG_MAX_PRECISION];
} Digits;

static void
take_group(Digits *digits, int count)
{
	static const int sizes[] = {0, 1, 1, 2, 2, 3, 3, 4, 4, 4};
	static const uint32_t powers[] = {1,      10,      100,      1000,      10000,
									  100000, 1000000, 10000000, 100000000, 1000000000};

	if (count == 0)
		return;

	uint64_t top = UINT64_C(1) << (8 * sizes[count] - 1);
	uint32_t group = take_be(digits->cursor, sizes[count]) ^ (digits->count == 0 ? top : 0) ^
					 (digits->negative ? 2 * top - 1 : 0);

	if (group >= powers[count])
		cursor_fail(digits->cursor);
	digits->number = digits->number * powers[count] + group;
	for (int i = count - 1; i >= 0; i--, group /= 10)
		digits->text[digits->count + i] = (char) ('0' + group % 10);
	digits->count += count;
}

int64_t
binlog_take_decimal(ByteCursor *cursor, int precision, int scale, ByteBuffer *text)
{
	Digits digits = {.cursor = cursor, .negative = cursor->left > 0 && cursor->at[0] < 0x80};
	int whole = precision - scale;
	int zeros = 0;

	take_group(&digits, whole % GROUP_DIGITS);
	for (int i = 0; i < whole / GROUP_DIGITS + scale / GROUP_DIGITS; i++)
		take_group(&digits, GROUP_DIGITS);
	take_group(&digits, scale % GROUP_DIGITS);

	while (zeros < precision && digits.text[zeros] == '0')
		zeros++;
	if (digits.negative && zeros < precision)
		bytes_add(text, "-", 1);
	if (zeros < whole)
		bytes_add(text, digits.text + zeros, whole - zeros);
	else
		bytes_add(text, "0", 1);
	if (scale > 0)
	{
		bytes_add(text, ".", 1);
		bytes_add(text, digits.text + whole, scale);
	}
	return (int64_t) (digits.negative ? -digits.number : digits.number);
}

double
binlog_take_real(ByteCursor *cursor, int size)
{
	uint64_t bits = take_le(cursor, size);
	uint32_t half = (uint32_t) bits;
	double wide;
	float narrow;

	memcpy(&wide, &bits, sizeof(wide));
	memcpy(&narrow, &half, sizeof(narrow));
	return size == sizeof(wide) ? wide : narrow;
}

BinlogTime
binlog_take_date(ByteCursor *cursor)
{
	uint64_t bits = take_le(cursor, 3);
	BinlogTime date = {.year = bits >> 9, .month = bits >> 5 & 15, .day = bits & 31};

	if (date.month > 12)
		cursor_fail(cursor);
	return date;
}

static BinlogTime
broken_down(ByteCursor *cursor, uint64_t bits, uint64_t microsecond, bool with_date)
{
	BinlogTime time = {.hour = bits >> 12 & (with_date ? 31 : 1023),
					   .minute = bits >> 6 & 63,
					   .second = bits & 63,
					   .microsecond = microsecond};

	if (with_date)
	{
		time.day = bits >> 17 & 31;
		time.month = (bits >> 22) % 13;
		time.year = (bits >> 22) / 13;
	}
	if (time.minute > 59 || time.second > 59 || microsecond >= MICROSECONDS ||
		(with_date && time.hour > 23))
		cursor_fail(cursor);
	return time;
}

/* A fraction takes a byte for every two digits. */
static int
fraction_size(int scale)
{
	return (scale + 1) / 2;
}

static uint64_t
in_microseconds(uint64_t fraction, int scale)
{
	return fraction * (scale <= 2 ? 10000 : scale <= 4 ? 100 : 1);
}

static uint64_t
take_fraction(ByteCursor *cursor, int scale)
{
	return in_microseconds(take_be(cursor, fraction_size(scale)), scale);
}

/* With its fraction it is one signed number, shifted so that it sorts as bytes. */
BinlogTime
binlog_take_time(ByteCursor *cursor, int scale)
{
	int fraction_bits = 8 * fraction_size(scale);
	int64_t number =
		(int64_t) take_be(cursor, 3 + fraction_size(scale)) - (INT64_C(0x800000) << fraction_bits);
	uint64_t amount = number < 0 ? -number : number;
	uint64_t fraction = amount & ((UINT64_C(1) << fraction_bits) - 1);
	BinlogTime time =
		broken_down(cursor, amount >> fraction_bits, in_microseconds(fraction, scale), false);

	time.negative = number < 0;
	return time;
}

BinlogTime
binlog_take_datetime(ByteCursor *cursor, int scale)
{
	uint64_t bits = take_be(cursor, 5) & ((UINT64_C(1) << 39) - 1);

	return broken_down(cursor, bits, take_fraction(cursor, scale), true);
}

int64_t
binlog_take_timestamp(ByteCursor *cursor, int scale)
{
	uint64_t seconds = take_be(cursor, 4);
	uint64_t fraction = take_fraction(cursor, scale);

	if (fraction >= MICROSECONDS)
		cursor_fail(cursor);
	return (int64_t) (seconds * MICROSECONDS + fraction);
}

BinlogTime
binlog_take_packed_time(ByteCursor *cursor, bool with_date)
{
	uint64_t number = take_le(cursor, 8);
	bool negative = (int64_t) number < 0;
	uint64_t amount = negative ? -number : number;
	BinlogTime time = broken_down(cursor, amount >> 24, amount & 0xffffff, with_date);

	time.negative = negative;
	return time;
}
