/*
 * describe.c
 *		Shows encoded rows to people.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "utils/builtins.h"

#include "core/json.h"
#include "mysql/quote.h"
#include "to_mysql/values/encode.h"

#define MAX_KEY_VALUE_BYTES 200
#define MAX_ROW_VALUE_BYTES 4096

typedef enum Shown
{
	SHOWN_ABSENT,
	SHOWN_NULL,
	SHOWN_NUMBER,
	SHOWN_STRING
} Shown;

/* Reads a literal's body, up to its closing quote or until out is longer than limit. */
static void
append_unquoted(StringInfo out, const char *at, const char *end, bool as_hex, int limit)
{
	for (; at < end && (*at != '\'' || at[1] == '\'') && out->len <= limit + MAX_MULTIBYTE_CHAR_LEN;
		 at += *at == '\'' ? 2 : 1)
		if (as_hex)
			appendStringInfo(out, "%02x", (unsigned char) *at);
		else
			appendStringInfoChar(out, *at);
}

/* The first quoted literal: text, bytes after _binary, or the document in a JSON_REPLACE. */
static char *
string_of(const char *literal, const char *quote, const char *end, int limit)
{
	StringInfoData text;

	initStringInfo(&text);
	if (*literal == '_')
		appendStringInfoString(&text, "\\x");
	append_unquoted(&text, quote + 1, end - 1, *literal == '_', limit);
	if (text.len <= limit)
		return text_from_utf8(text.data, text.len);
	return psprintf("%s...", text_from_utf8(text.data, pg_encoding_mbcliplen(PG_UTF8, text.data,
																			 text.len, limit)));
}

static Shown
show_value(const Row *row, int column, List *unfits, int limit, char **text)
{
	uint32 length;
	const char *literal = row_value(row, column, &length);
	const char *quote = memchr(literal, '\'', length);
	ListCell *cell;

	foreach(cell, unfits)
	{
		const Unfit *unfit = lfirst(cell);
		int whole;
		int kept;

		if (unfit->column != column)
			continue;
		whole = (int) strlen(unfit->value);
		kept = pg_mbcliplen(unfit->value, whole, limit);
		*text = psprintf("%.*s%s", kept, unfit->value, kept < whole ? "..." : "");
		return SHOWN_STRING;
	}
	if (quote != NULL)
	{
		*text = string_of(literal, quote, literal + length, limit);
		return SHOWN_STRING;
	}
	*text = pnstrdup(literal, length);
	return length == 0 ? SHOWN_ABSENT : *literal == 'N' ? SHOWN_NULL : SHOWN_NUMBER;
}

char *
encode_describe_key(const Binding *binding, const Row *row, List *unfits)
{
	int count = binding->nkeys > 0 ? binding->nkeys : binding->ncolumns;
	StringInfoData names;
	StringInfoData values;

	initStringInfo(&names);
	initStringInfo(&values);
	for (int i = 0; i < count; i++)
	{
		int column = binding->nkeys > 0 ? binding->keys[i] : i;
		const char *separator = names.len > 0 ? ", " : "";
		char *text;
		Shown shown = show_value(row, column, unfits, MAX_KEY_VALUE_BYTES, &text);

		if (shown == SHOWN_ABSENT)
			continue;
		appendStringInfo(&names, "%s%s", separator,
						 quote_identifier(binding->columns[column].name));
		appendStringInfo(&values, "%s%s", separator, shown == SHOWN_NULL ? "null" : text);
	}
	return psprintf("(%s)=(%s)", names.data, values.data);
}

char *
encode_describe_row(const Binding *binding, const Row *row, List *unfits)
{
	StringInfoData json;

	initStringInfo(&json);
	json_open(&json, NULL, '{');
	for (int i = 0; i < binding->ncolumns; i++)
	{
		char *text;
		Shown shown = show_value(row, i, unfits, MAX_ROW_VALUE_BYTES, &text);

		if (shown == SHOWN_NUMBER)
			json_put_raw(&json, binding->columns[i].name, text);
		else if (shown != SHOWN_ABSENT)
			json_put_string(&json, binding->columns[i].name, shown == SHOWN_NULL ? NULL : text);
	}
	json_close(&json, '}');
	return json.data;
}
