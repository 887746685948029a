/*
 * string.c
 *		Literals for MySQL's character and binary columns, which take any type by its text.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/uuid.h"

#include "compat.h"
#include "mysql/quote.h"
#include "to_mysql/values/encoder.h"

#define TOO_LONG "a value of this length"
#define AMBIGUOUS "an array that JSON cannot tell from another"
#define UUID_TEXT_LENGTH 36

/* What MySQL's latin1 has from 0x80 to 0x9F: Windows-1252, with its gaps left as they are. */
static const uint16 latin1_extras[] = {
	0x20AC, 0x0081, 0x201A, 0x0192, 0x201E, 0x2026, 0x2020, 0x2021, 0x02C6, 0x2030, 0x0160,
	0x2039, 0x0152, 0x008D, 0x017D, 0x008F, 0x0090, 0x2018, 0x2019, 0x201C, 0x201D, 0x2022,
	0x2013, 0x2014, 0x02DC, 0x2122, 0x0161, 0x203A, 0x0153, 0x009D, 0x017E, 0x0178};

static bool
charset_has(TargetCharset charset, pg_wchar character)
{
	if (character < 0x80 || charset == CHARSET_UTF8MB4)
		return true;
	if (charset == CHARSET_UTF8MB3)
		return character <= 0xFFFF;
	if (charset != CHARSET_LATIN1)
		return false;
	for (size_t i = 0; i < lengthof(latin1_extras); i++)
		if (latin1_extras[i] == character)
			return true;
	return character >= 0xA0 && character <= 0xFF;
}

static void
replace_unconvertible(SourceText *text)
{
	int encoding = GetDatabaseEncoding() == PG_SQL_ASCII ? PG_UTF8 : GetDatabaseEncoding();
	StringInfoData utf8;

	initStringInfo(&utf8);
	for (int at = 0; at < text->length;)
	{
		int step = pg_encoding_verifymbchar(encoding, text->data + at, text->length - at);
		int length = 0;
		const char *character = step > 0 ? text_to_utf8(text->data + at, step, &length) : NULL;

		CHECK_FOR_INTERRUPTS();
		appendBinaryStringInfo(&utf8, character ? character : "?", character ? length : 1);
		at += Max(step, 1);
	}
	text->data = utf8.data;
	text->length = utf8.len;
}

/* Returns whether it replaced any. */
static bool
replace_lacking(SourceText *text, TargetCharset charset)
{
	StringInfoData kept = {.data = NULL};
	int copied = 0;

	for (int at = 0; at < text->length;)
	{
		const unsigned char *character = (const unsigned char *) text->data + at;
		int step = IS_HIGHBIT_SET(*character) ? pg_utf_mblen(character) : 1;

		if (step > 1 && !charset_has(charset, utf8_to_unicode(character)))
		{
			if (kept.data == NULL)
				initStringInfo(&kept);
			appendBinaryStringInfo(&kept, text->data + copied, at - copied);
			appendStringInfoChar(&kept, '?');
			copied = at + step;
		}
		at += step;
	}
	if (kept.data == NULL)
		return false;
	appendBinaryStringInfo(&kept, text->data + copied, text->length - copied);
	text->data = kept.data;
	text->length = kept.len;
	return true;
}

const char *
string_convert(SourceText *text, TargetCharset charset)
{
	const char *fault = NULL;
	int length;
	const char *utf8 = text_to_utf8(text->data, text->length, &length);

	if (utf8 == NULL)
	{
		replace_unconvertible(text);
		fault = "text that has no UTF-8 form";
	}
	else
	{
		text->data = utf8;
		text->length = length;
	}
	if (charset != CHARSET_UTF8MB4 && replace_lacking(text, charset) && fault == NULL)
		fault = "a character outside the column's character set";
	return fault;
}

/* The length of the longest beginning of UTF-8 text that the column holds. */
static int
fitting_length(const ValueEncoder *encoder, const SourceText *text)
{
	int64 room = encoder->type->length;
	int at = 0;

	if (text->length <= room)
		return text->length;
	if (encoder->type->kind == COLUMN_TEXT && encoder->charset != CHARSET_LATIN1)
		return pg_encoding_mbcliplen(PG_UTF8, text->data, text->length, (int) room);
	for (; at < text->length && room > 0; room--)
		at += pg_utf_mblen((const unsigned char *) text->data + at);
	return at;
}

static const char *
put_characters(ValueEncoder *encoder, Datum value, StringInfo out)
{
	SourceText text = source_text(&encoder->source, value);
	const char *fault = string_convert(&text, encoder->charset);
	int length = fitting_length(encoder, &text);

	if (text.ambiguous && encoder->identifies)
		return AMBIGUOUS;
	if (length < text.length && fault == NULL)
		fault = TOO_LONG;
	while (encoder->type->kind == COLUMN_CHAR && length > 0 && text.data[length - 1] == ' ')
		length--;
	if (length < text.length && fault == NULL)
		fault = "a trailing space";
	append_utf8_literal(out, text.data, length);
	return fault;
}

/* MySQL itself would take a label's number, and the first label that is equal by the collation. */
static const char *
put_label(ValueEncoder *encoder, Datum value, StringInfo out)
{
	SourceText text = source_text(&encoder->source, value);
	ListCell *cell;

	foreach(cell, encoder->type->labels)
	{
		const char *label = lfirst(cell);

		if (pg_strncasecmp(label, text.data, text.length) != 0 || label[text.length] != '\0')
			continue;
		if (memcmp(label, text.data, text.length) != 0)
		{
			if (encoder->ignores_case)
				break;
			continue;
		}
		if (string_convert(&text, CHARSET_UTF8MB4) != NULL)
			break;
		append_utf8_literal(out, text.data, text.length);
		return NULL;
	}
	return "a value that is none of the labels";
}

static const char *
put_uuid(ValueEncoder *encoder, Datum value, StringInfo out)
{
	static const char hex_digits[] = "0123456789abcdef";
	const unsigned char *bytes = DatumGetUUIDP(value)->data;
	char literal[UUID_TEXT_LENGTH + 2];
	char *at = literal;

	/* MariaDB keeps this pattern to mark the values whose parts it has swapped. */
	if (encoder->type->kind == COLUMN_UUID && bytes[6] >= 0x80 && bytes[8] > 0 && bytes[8] <= 0x80)
		return "a uuid of this version and variant";
	*at++ = '\'';
	for (int i = 0; i < UUID_LEN; i++)
	{
		if (i == 4 || i == 6 || i == 8 || i == 10)
			*at++ = '-';
		*at++ = hex_digits[bytes[i] >> 4];
		*at++ = hex_digits[bytes[i] & 0xF];
	}
	*at = '\'';
	appendBinaryStringInfo(out, literal, sizeof(literal));
	return NULL;
}

static const char *
append_bytes(const ColumnType *type, const char *bytes, int length, StringInfo out)
{
	if (type->kind == COLUMN_BINARY && length < type->length)
	{
		char *padded = palloc0(type->length);

		memcpy(padded, bytes, length);
		append_binary_literal(out, padded, (int) type->length);
		return "a shorter value";
	}
	append_binary_literal(out, bytes, (int) Min(length, type->length));
	return length > type->length ? TOO_LONG : NULL;
}

static const char *
put_bytea(ValueEncoder *encoder, Datum value, StringInfo out)
{
	const bytea *bytes = DatumGetByteaPP(value);

	return append_bytes(encoder->type, VARDATA_ANY(bytes), (int) VARSIZE_ANY_EXHDR(bytes), out);
}

static const char *
put_uuid_bytes(ValueEncoder *encoder, Datum value, StringInfo out)
{
	return append_bytes(encoder->type, (const char *) DatumGetUUIDP(value)->data, UUID_LEN, out);
}

/* The bytes of a SQL_ASCII database go as they are, and those of any other as UTF-8. */
static const char *
put_text_bytes(ValueEncoder *encoder, Datum value, StringInfo out)
{
	SourceText text = source_text(&encoder->source, value);
	const char *fault =
		GetDatabaseEncoding() == PG_SQL_ASCII ? NULL : string_convert(&text, CHARSET_UTF8MB4);
	const char *length_fault;

	if (text.ambiguous && encoder->identifies)
		return AMBIGUOUS;
	length_fault = append_bytes(encoder->type, text.data, text.length, out);
	return fault != NULL ? fault : length_fault;
}

PutValue
string_choose(const ValueEncoder *encoder)
{
	bool is_uuid = encoder->source.kind == SOURCE_UUID;
	int64 length = encoder->type->length;

	switch (encoder->type->kind)
	{
		case COLUMN_CHAR:
		case COLUMN_VARCHAR:
		case COLUMN_TEXT:
			return is_uuid && length >= UUID_TEXT_LENGTH ? put_uuid : put_characters;
		case COLUMN_ENUM:
			return put_label;
		case COLUMN_UUID:
			return is_uuid ? put_uuid : NULL;
		case COLUMN_BINARY:
		case COLUMN_VARBINARY:
		case COLUMN_BLOB:
			if (is_uuid && length == UUID_LEN)
				return put_uuid_bytes;
			return encoder->source.kind == SOURCE_BYTEA ? put_bytea : put_text_bytes;
		default:
			return NULL;
	}
}
