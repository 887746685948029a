/*
 * rows.c
 *		Reads row images.  Strings point into the event wherever they stand there as they are.
 */
#include <string.h>

#include "mysql/binlog/expand.h"
#include "mysql/binlog/rows.h"
#include "mysql/binlog/scalars.h"

#define YEAR_BASE 1900

/* Marks a value whose bytes are in the image's text. */
static const char unplaced[] = "?";

bool
binlog_rows_open(BinlogRowReader *reader, const BinlogRows *rows, BinlogError *error)
{
	const BinlogTable *table = rows->table;

	if (table->unreadable.cause != 0)
	{
		*error = table->unreadable;
		return false;
	}
	if (rows->partial_json)
		return binlog_fail(error, BINLOG_INEXACT, "binlog_row_value_options = ''",
						   "an update was logged with only the changed parts of its JSON values");
	if (rows->partial_image)
		return binlog_fail(error, BINLOG_INEXACT, "binlog_row_image = FULL",
						   "a row was logged without some of its columns");

	bytes_reset(&reader->values);
	bytes_reset(&reader->expanded);

	BinlogValue *values =
		(BinlogValue *) bytes_reserve(&reader->values, sizeof(BinlogValue) * 2 * table->ncolumns);

	if (values == NULL)
		return binlog_no_room(error, "a row");
	reader->table = table;
	reader->before = rows->change != BINLOG_INSERT ? values : NULL;
	reader->after = rows->change != BINLOG_DELETE ? values + table->ncolumns : NULL;
	reader->rest = cursor_over(rows->data.data, rows->data.length);
	if (!rows->compressed)
		return true;
	if (!binlog_inflate(rows->data, &reader->expanded, error))
		return false;
	reader->rest = cursor_over(reader->expanded.data, reader->expanded.length);
	return true;
}

/* The buffer may still move, so the value gets its address once the image is complete. */
static void
end_text(ByteBuffer *text, size_t start, BinlogValue *value)
{
	value->bytes = (ByteSpan){unplaced, text->length - start};
	bytes_add(text, "", 1);
}

static void
add_zeros(ByteBuffer *text, size_t count)
{
	char *room = bytes_reserve(text, count);

	if (room == NULL)
		return;
	memset(room, 0, count);
	text->length += count;
}

static bool
read_string(ByteCursor *row, const BinlogColumn *column, BinlogValue *value, ByteBuffer *text,
			BinlogError *error)
{
	ByteSpan stored = value->bytes = take_counted(row, column->size);
	size_t start = text->length;

	if (column->type == BINLOG_JSON)
	{
		if (!binlog_json_text(stored, text) && !text->failed)
			return binlog_malformed(error, "JSON value");
	}
	else if (column->compressed && stored.length > 0)
	{
		/* A value that compression would not shorten follows a zero. */
		if (stored.data[0] == 0)
			bytes_add(text, stored.data + 1, stored.length - 1);
		else if (!binlog_inflate(stored, text, error))
			return false;
	}
	else if (column->type == BINLOG_CHAR && column->collation == BINLOG_BINARY_COLLATION &&
			 stored.length < column->max_bytes)
	{
		bytes_add(text, stored.data, stored.length);
		add_zeros(text, column->max_bytes - stored.length);
	}
	else
		return true;
	end_text(text, start, value);
	return true;
}

static bool
read_value(ByteCursor *row, const BinlogColumn *column, BinlogValue *value, ByteBuffer *text,
		   BinlogError *error)
{
	size_t start = text->length;

	switch (column->type)
	{
		case BINLOG_INTEGER:
			value->natural = take_le(row, column->size);
			if (!column->is_unsigned)
				value->integer = sign_extended(value->natural, column->size);
			break;
		case BINLOG_FLOAT:
		case BINLOG_DOUBLE:
			value->real = binlog_take_real(row, column->size);
			break;
		case BINLOG_DECIMAL:
			value->integer = binlog_take_decimal(row, column->precision, column->scale, text);
			end_text(text, start, value);
			break;
		case BINLOG_BIT:
			value->natural = take_be(row, column->size);
			break;
		case BINLOG_YEAR:
			value->natural = take_le(row, 1);
			value->natural += value->natural > 0 ? YEAR_BASE : 0;
			break;
		case BINLOG_DATE:
			value->time = binlog_take_date(row);
			break;
		case BINLOG_TIME:
			value->time = binlog_take_time(row, column->scale);
			break;
		case BINLOG_DATETIME:
			value->time = binlog_take_datetime(row, column->scale);
			break;
		case BINLOG_TIMESTAMP:
			value->integer = binlog_take_timestamp(row, column->scale);
			break;
		case BINLOG_ENUM:
		case BINLOG_SET:
			value->natural = take_le(row, column->size);
			break;
		default:
			return read_string(row, column, value, text, error);
	}
	return true;
}

static void
place_texts(BinlogValue *values, int count, const char *text)
{
	for (int i = 0; i < count; i++)
		if (values[i].bytes.data == unplaced)
		{
			values[i].bytes.data = text;
			text += values[i].bytes.length + 1;
		}
}

static bool
read_image(BinlogRowReader *reader, BinlogValue *values, ByteBuffer *text, BinlogError *error)
{
	const BinlogTable *table = reader->table;
	ByteCursor *row = &reader->rest;
	ByteCursor nulls = take_part(row, (table->ncolumns + 7) / 8);

	bytes_reset(text);
	for (int i = 0; i < table->ncolumns && !row->overrun; i++)
	{
		values[i] = (BinlogValue){.is_null = bit_is_set(nulls.at, i), .bytes = {"", 0}};
		if (!values[i].is_null && !read_value(row, &table->columns[i], &values[i], text, error))
			return false;
	}
	if (row->overrun)
		return binlog_malformed(error, "row");
	if (text->failed)
		return binlog_no_room(error, "a row");
	if (text->length > 0)
		place_texts(values, table->ncolumns, text->data);
	return true;
}

BinlogStep
binlog_rows_next(BinlogRowReader *reader, BinlogError *error)
{
	if (reader->rest.left == 0)
		return BINLOG_END;
	if ((reader->before != NULL && !read_image(reader, reader->before, &reader->texts[0], error)) ||
		(reader->after != NULL && !read_image(reader, reader->after, &reader->texts[1], error)))
		return BINLOG_FAILED;
	return BINLOG_FOUND;
}

void
binlog_rows_free(BinlogRowReader *reader)
{
	bytes_free(&reader->values);
	bytes_free(&reader->expanded);
	bytes_free(&reader->texts[0]);
	bytes_free(&reader->texts[1]);
}
