/*
 * quote.c
 *		Quotes names and values for MySQL.
 *
 * Doubling the quote is all the escaping there is here; session_send sees to backslashes.
 * That holds for binary strings too: a quote is never part of a longer UTF-8 character.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"

#include "mysql/quote.h"

static void
append_quoted(StringInfo sql, char quote, const char *bytes, int length)
{
	const char *end = bytes + length;
	const char *found;

	appendStringInfoCharMacro(sql, quote);
	while ((found = memchr(bytes, quote, end - bytes)) != NULL)
	{
		appendBinaryStringInfo(sql, bytes, (int) (found + 1 - bytes));
		appendStringInfoCharMacro(sql, quote);
		bytes = found + 1;
	}
	appendBinaryStringInfo(sql, bytes, (int) (end - bytes));
	appendStringInfoCharMacro(sql, quote);
}

static void
append_converted(StringInfo sql, char quote, const char *text)
{
	int length;
	const char *utf8 = text_to_utf8(text, (int) strlen(text), &length);

	if (utf8 == NULL)
		ereport(
			ERROR, errcode(ERRCODE_UNTRANSLATABLE_CHARACTER),
			errmsg("a name or string in encoding %s has no UTF-8 form", GetDatabaseEncodingName()),
			errdetail("The text is \"%s\".", text));
	append_quoted(sql, quote, utf8, length);
	if (utf8 != text)
		pfree(unconstify(char *, utf8));
}

void
append_name(StringInfo sql, const char *name)
{
	append_converted(sql, '`', name);
}

void
append_string(StringInfo sql, const char *text)
{
	append_converted(sql, '\'', text);
}

static char *
quoted(char quote, const char *text)
{
	StringInfoData sql;

	initStringInfo(&sql);
	append_converted(&sql, quote, text);
	return sql.data;
}

char *
quoted_name(const char *name)
{
	return quoted('`', name);
}

char *
quoted_string(const char *text)
{
	return quoted('\'', text);
}

void
append_utf8_literal(StringInfo sql, const char *utf8, int length)
{
	append_quoted(sql, '\'', utf8, length);
}

void
append_binary_literal(StringInfo sql, const char *bytes, int length)
{
	appendStringInfoString(sql, "_binary");
	append_quoted(sql, '\'', bytes, length);
}
