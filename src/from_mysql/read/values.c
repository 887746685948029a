/*
 * values.c
 *		Writes values as text that PostgreSQL reads exactly, and finds those that it cannot hold.
 *
 * Keys are compared byte for byte, so a value must come out the same from the copy as from the
 * binlog.  Where MySQL's own text is exact, that is the form.
 */
#include "postgres.h"

#include <arpa/inet.h>

#include "common/shortest_dec.h"
#include "utils/builtins.h"
#include "utils/datetime.h"

#include "engine/stream.h"
#include "from_mysql/read/values.h"
#include "from_mysql/source/source.h"
#include "mysql/column_type.h"
#include "mysql/quote.h"

#define DATE_LENGTH 10
#define NUMBER_ROOM 48
#define UNFIT_TEXT "a NUL, or a character that the database's encoding lacks"

static void
put_digits(char *at, unsigned int number, int count)
{
	while (count-- > 0)
	{
		at[count] = (char) ('0' + number % 10);
		number /= 10;
	}
}

static int
digits_at(const char *at, int count)
{
	int number = 0;

	while (count-- > 0)
		number = number * 10 + (*at++ - '0');
	return number;
}

static char *
reserve(StringInfo out)
{
	enlargeStringInfo(out, NUMBER_ROOM);
	return out->data + out->len;
}

static void
append_clock(StringInfo out, const BinlogTime *time, int scale)
{
	char *at = reserve(out);
	int hours = time->hour >= 100 ? 3 : 2;

	put_digits(at, time->hour, hours);
	at += hours;
	at[0] = at[3] = ':';
	at[6] = '.';
	put_digits(at + 1, time->minute, 2);
	put_digits(at + 4, time->second, 2);
	put_digits(at + 7, time->microsecond, 6);
	out->len += hours + 6 + (scale > 0 ? 1 + Min(scale, 6) : 0);
}

static void
append_moment(StringInfo out, const BinlogTime *time, const BinlogColumn *column)
{
	char *at = reserve(out);

	put_digits(at, time->year, 4);
	at[4] = at[7] = '-';
	put_digits(at + 5, time->month, 2);
	put_digits(at + 8, time->day, 2);
	out->len += DATE_LENGTH;
	if (column->type == BINLOG_DATE)
		return;
	appendStringInfoChar(out, ' ');
	append_clock(out, time, column->scale);
}

static BinlogTime
time_of_timestamp(int64 microseconds)
{
	int64 of_day = microseconds % USECS_PER_DAY;
	int year;
	int month;
	int day;

	if (microseconds == 0)
		return (BinlogTime){0};
	j2date((int) (UNIX_EPOCH_JDATE + microseconds / USECS_PER_DAY), &year, &month, &day);
	return (BinlogTime){.year = year,
						.month = month,
						.day = day,
						.hour = of_day / USECS_PER_HOUR,
						.minute = of_day / USECS_PER_MINUTE % 60,
						.second = of_day / USECS_PER_SEC % 60,
						.microsecond = of_day % USECS_PER_SEC};
}

static void
append_real(StringInfo out, const Field *field, double number)
{
	out->len += field->mapping.kind == VALUE_FLOAT
					? float_to_shortest_decimal_bufn((float) number, reserve(out))
					: double_to_shortest_decimal_bufn(number, reserve(out));
}

static void
append_bits(StringInfo out, const Field *field, uint64 bits)
{
	for (int bit = field->mapping.length - 1; bit >= 0; bit--)
		appendStringInfoChar(out, (bits >> bit & 1) != 0 ? '1' : '0');
}

static bool
append_labels(StringInfo out, const Feed *feed, const BinlogColumn *column, uint64 value)
{
	bool exact = true;
	bool first = true;

	if (column->type == BINLOG_ENUM)
		return value == 0 || (value <= (uint64) column->nlabels &&
							  charset_append(feed->charset, out, column->labels[value - 1].data,
											 column->labels[value - 1].length));
	for (int i = 0; i < Min(column->nlabels, 64); i++)
	{
		if ((value >> i & 1) == 0)
			continue;
		if (!first)
			appendStringInfoChar(out, ',');
		exact &=
			charset_append(feed->charset, out, column->labels[i].data, column->labels[i].length);
		first &= column->labels[i].length == 0;
	}
	return exact;
}

static void
append_uuid(StringInfo out, ByteSpan bytes)
{
	for (size_t i = 0; i < bytes.length; i++)
		appendStringInfo(out, i == 4 || i == 6 || i == 8 || i == 10 ? "-%02x" : "%02x",
						 (unsigned char) bytes.data[i]);
}

static bool
append_string_value(StringInfo out, const Feed *feed, ByteSpan bytes)
{
	char address[16] = {0};
	char text[INET6_ADDRSTRLEN] = "";

	switch (feed->field->mapping.kind)
	{
		case VALUE_INET4:
		case VALUE_INET6:
			memcpy(address, bytes.data, Min(bytes.length, sizeof(address)));
			inet_ntop(feed->field->mapping.kind == VALUE_INET4 ? AF_INET : AF_INET6, address, text,
					  sizeof(text));
			appendStringInfoString(out, text);
			return true;
		case VALUE_BYTES:
			appendBinaryStringInfo(out, bytes.data, (int) bytes.length);
			return true;
		default:
			return charset_append(feed->charset, out, bytes.data, bytes.length);
	}
}

static bool
append_logged(StringInfo out, const Feed *feed, const BinlogColumn *column,
			  const BinlogValue *value)
{
	BinlogTime time;

	switch (column->type)
	{
		case BINLOG_INTEGER:
		case BINLOG_YEAR:
			out->len += column->is_unsigned ? pg_ulltoa_n(value->natural, reserve(out))
											: pg_lltoa(value->integer, reserve(out));
			return true;
		case BINLOG_FLOAT:
		case BINLOG_DOUBLE:
			append_real(out, feed->field, value->real);
			return true;
		case BINLOG_BIT:
			append_bits(out, feed->field, value->natural);
			return true;
		case BINLOG_TIME:
			appendStringInfoString(out, value->time.negative ? "-" : "");
			append_clock(out, &value->time, column->scale);
			return true;
		case BINLOG_DATE:
		case BINLOG_DATETIME:
		case BINLOG_TIMESTAMP:
			time =
				column->type == BINLOG_TIMESTAMP ? time_of_timestamp(value->integer) : value->time;
			append_moment(out, &time, column);
			return true;
		case BINLOG_ENUM:
		case BINLOG_SET:
			return append_labels(out, feed, column, value->natural);
		default:
			if (feed->field->mapping.kind != VALUE_UUID)
				return append_string_value(out, feed, value->bytes);
			append_uuid(out, value->bytes);
			return true;
	}
}

static bool
append_selected(StringInfo out, const Feed *feed, ByteSpan cell)
{
	switch (feed->field->mapping.kind)
	{
		case VALUE_FLOAT:
		case VALUE_DOUBLE:
			append_real(out, feed->field, strtod(cell.data, NULL));
			return true;
		case VALUE_BITS:
			append_bits(out, feed->field, strtou64(cell.data, NULL, 10));
			return true;
		default:
			return append_string_value(out, feed, cell);
	}
}

/* MySQL prints six digits of a FLOAT, pads ZEROFILL and YEAR, and gives BIT as bytes. */
char *
value_expression(const Field *field)
{
	ValueKind kind = field->mapping.kind;
	char *name = quoted_name(field->name);

	if (kind == VALUE_FLOAT || kind == VALUE_DOUBLE)
		return psprintf("CAST(%s AS DOUBLE)", name);
	if (kind == VALUE_INET4 || kind == VALUE_INET6)
		return psprintf("CAST(%s AS BINARY)", name);
	if (kind == VALUE_BITS || strncmp(field->source_type, "year", 4) == 0 ||
		(kind <= VALUE_DECIMAL && strstr(field->source_type, "zerofill") != NULL))
		return psprintf("%s + 0", name);
	return name;
}

Charset *
value_charset(const Field *field)
{
	return charset_named(field->collation);
}

/*
 * A map lists signs by position, so one that is counted otherwise than the parser expects would
 * give a column its neighbour's sign.
 */
static bool
sign_matches(const Field *field, const BinlogColumn *column)
{
	const ColumnType *type = column_type_parse(field->source_type);

	return type == NULL || type->is_unsigned == column->is_unsigned;
}

bool
value_type_matches(const Field *field, const BinlogColumn *column)
{
	ValueKind kind = field->mapping.kind;

	switch (column->type)
	{
		case BINLOG_INTEGER:
			return (kind == VALUE_INTEGER || kind == VALUE_FLAG) && sign_matches(field, column);
		case BINLOG_YEAR:
			return kind == VALUE_INTEGER;
		case BINLOG_FLOAT:
			return kind == VALUE_FLOAT;
		case BINLOG_DOUBLE:
			return kind == VALUE_DOUBLE;
		case BINLOG_DECIMAL:
			return strcmp(field->mapping.target_type,
						  psprintf("numeric(%d,%d)", column->precision, column->scale)) == 0;
		case BINLOG_BIT:
			return kind == VALUE_BITS && field->mapping.length == column->precision;
		case BINLOG_DATE:
			return kind == VALUE_DATE;
		case BINLOG_TIME:
			return kind == VALUE_TIME;
		case BINLOG_DATETIME:
		case BINLOG_TIMESTAMP:
			return kind == VALUE_DATETIME;
		case BINLOG_ENUM:
		case BINLOG_SET:
			return kind == VALUE_LABELS;
		case BINLOG_JSON:
			return kind == VALUE_JSON;
		case BINLOG_GEOMETRY:
		case BINLOG_VECTOR:
			return kind == VALUE_BYTES;
		default:
			if (column->collation == BINLOG_BINARY_COLLATION)
				return kind == VALUE_BYTES || kind >= VALUE_UUID;
			return kind == VALUE_TEXT || kind == VALUE_JSON || kind >= VALUE_UUID;
	}
}

static const char *
mend_date(char *text)
{
	int year = digits_at(text, 4);
	int month = digits_at(text + 5, 2);
	int day = digits_at(text + 8, 2);
	int near_year = Max(year, 1);
	int near_month = Max(Min(month, MONTHS_PER_YEAR), 1);
	int near_day = Max(Min(day, day_tab[isleap(near_year)][near_month - 1]), 1);

	if (year == near_year && month == near_month && day == near_day)
		return NULL;
	put_digits(text, near_year, 4);
	put_digits(text + 5, near_month, 2);
	put_digits(text + 8, near_day, 2);
	return "a zero or invalid date";
}

static const char *
mend_json(char *text, const char *end)
{
	const char *why = NULL;

	for (; (text = memchr(text, '\\', end - text)) != NULL && end - text >= 6; text += 2)
		if (memcmp(text, "\\u0000", 6) == 0)
		{
			text[4] = '3';
			text[5] = 'f';
			why = "a NUL character";
		}
	return why;
}

/* Makes the value at start the nearest one that fits.  Returns why it did not, or NULL. */
static const char *
mend(StringInfo out, int start, const Field *field)
{
	char *text = out->data + start;
	int length = out->len - start;

	switch (field->mapping.kind)
	{
		case VALUE_DATE:
		case VALUE_DATETIME:
			return length >= DATE_LENGTH ? mend_date(text) : NULL;
		case VALUE_JSON:
			return strcmp(field->target_type, "jsonb") == 0 ? mend_json(text, text + length) : NULL;
		case VALUE_FLAG:
			if (length == 1 && (text[0] == '0' || text[0] == '1'))
				return NULL;
			out->len = start;
			appendStringInfoChar(out, '1');
			return "a number other than 0 and 1";
		default:
			return NULL;
	}
}

static void
end_value(RowMaker *maker, const Field *field, int column, int start, bool exact)
{
	const char *why = mend(&maker->buffer, start, field);

	if (why == NULL && !exact)
		why = UNFIT_TEXT;
	if (why != NULL &&
		(maker->unfit == NULL || (field->unfit == UNFIT_STOP && maker->unfit->unfit != UNFIT_STOP)))
	{
		maker->unfit = field;
		maker->why = why;
	}
	if (why != NULL && field->unfit == UNFIT_NULL)
		maker->buffer.len = start;
	row_end_value(&maker->buffer, column, why != NULL && field->unfit == UNFIT_NULL);
}

const Row *
row_from_binlog(RowMaker *maker, const Feed *feeds, int count, const BinlogTable *map,
				const BinlogValue *values)
{
	maker->unfit = NULL;
	row_begin(&maker->buffer, count);
	for (int i = 0; i < count; i++)
	{
		int index = feeds[i].index;
		int start = maker->buffer.len;

		if (index < 0 || values[index].is_null)
			row_end_value(&maker->buffer, i, true);
		else
			end_value(
				maker, feeds[i].field, i, start,
				append_logged(&maker->buffer, &feeds[i], &map->columns[index], &values[index]));
	}
	return (const Row *) maker->buffer.data;
}

const Row *
row_from_cells(RowMaker *maker, const Feed *feeds, int count, const ByteSpan *cells)
{
	maker->unfit = NULL;
	row_begin(&maker->buffer, count);
	for (int i = 0; i < count; i++)
	{
		int start = maker->buffer.len;

		if (cells[feeds[i].index].data == NULL)
			row_end_value(&maker->buffer, i, true);
		else
			end_value(maker, feeds[i].field, i, start,
					  append_selected(&maker->buffer, &feeds[i], cells[feeds[i].index]));
	}
	return (const Row *) maker->buffer.data;
}

char *
row_admit_unfit(const RowMaker *maker, const SourceTable *table, XLogRecPtr lsn, int64 ordinal,
				bool copied)
{
	const Definition *definition = table->definition;
	const Row *row = (const Row *) maker->buffer.data;
	const Field *field = maker->unfit;
	const char *message =
		psprintf("column %s.%s holds %s", definition->name, field->name, maker->why);
	const char *hint;

	if (field->unfit != UNFIT_STOP)
		return rejected_record(definition->name, position_text(lsn), ordinal,
							   field->unfit == UNFIT_NULL ? "null" : "nearest",
							   row_describe(definition, row, false), message);
	if (names_position(definition->key, field->name) >= 0)
		hint = psprintf("It is part of the key. Correct it in MySQL, then: %s",
						stream_call("resync", definition->name));
	else
		hint = psprintf(
			"To take NULL for such values, or 'nearest': %s",
			scope_call(source_scope, "set_column", definition->name,
					   psprintf(", %s, unfit_values => 'null'", quote_literal_cstr(field->name))));
	if (!copied)
		hint = psprintf("%s  To pass over the transaction: %s", hint,
						stream_call("skip_transaction", position_text(lsn)));
	stream_prepare_failure(table->batching.id, copied ? InvalidXLogRecPtr : lsn);
	ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
			errmsg("%s, which PostgreSQL cannot hold, at %s", message, position_text(lsn)),
			errdetail("Key %s.", row_describe(definition, row, true)), errhint("%s", hint));
}
