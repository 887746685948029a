/*
 * utf8.c
 *		Converts between the database's encoding and UTF-8, also outside a transaction.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/namespace.h"
#include "fmgr.h"
#include "mb/pg_wchar.h"
#include "utils/memutils.h"

#include "core/utf8.h"

/* The server's own conversion calls look these up each time, which needs a transaction. */
static struct
{
	FmgrInfo to_utf8;
	FmgrInfo from_utf8;
	bool prepared;
} conversions;

static bool
database_holds_utf8(void)
{
	return GetDatabaseEncoding() == PG_UTF8 || GetDatabaseEncoding() == PG_SQL_ASCII;
}

static void
find_conversion(FmgrInfo *conversion, int from, int to)
{
	Oid function = FindDefaultConversionProc(from, to);

	if (OidIsValid(function))
		fmgr_info_cxt(function, conversion, TopMemoryContext);
}

void
utf8_prepare(void)
{
	if (conversions.prepared || database_holds_utf8())
		return;
	find_conversion(&conversions.to_utf8, GetDatabaseEncoding(), PG_UTF8);
	find_conversion(&conversions.from_utf8, PG_UTF8, GetDatabaseEncoding());
	conversions.prepared = true;
}

static int
ascii_prefix(const char *text, int length)
{
	int i = 0;

	while (i < length && text[i] != '\0' && !IS_HIGHBIT_SET(text[i]))
		i++;
	return i;
}

/* Converts up to the first character that it cannot, ends out with a zero, and returns how far. */
static int
convert(FmgrInfo *conversion, int from, int to, const char *text, int length, char *out)
{
	int done;

	if (!conversions.prepared && IsTransactionState())
		utf8_prepare();
	if (OidIsValid(conversion->fn_oid))
		return DatumGetInt32(FunctionCall6(conversion, Int32GetDatum(from), Int32GetDatum(to),
										   CStringGetDatum(text), CStringGetDatum(out),
										   Int32GetDatum(length), BoolGetDatum(true)));
	done = database_holds_utf8() ? pg_encoding_verifymbstr(PG_UTF8, text, length)
								 : ascii_prefix(text, length);
	memcpy(out, text, done);
	out[done] = '\0';
	return done;
}

static char *
room_to_convert(int length)
{
	Size growth = database_holds_utf8() ? 1 : MAX_CONVERSION_GROWTH;

	return MemoryContextAllocHuge(CurrentMemoryContext, length * growth + 1);
}

const char *
text_to_utf8(const char *text, int length, int *utf8_length)
{
	*utf8_length = length;
	if (GetDatabaseEncoding() == PG_UTF8)
		return text;
	if (GetDatabaseEncoding() == PG_SQL_ASCII)
		return pg_encoding_verifymbstr(PG_UTF8, text, length) == length ? text : NULL;
	if (ascii_prefix(text, length) == length)
		return text;

	char *utf8 = room_to_convert(length);

	if (convert(&conversions.to_utf8, GetDatabaseEncoding(), PG_UTF8, text, length, utf8) <
			length ||
		strlen(utf8) >= MaxAllocSize)
	{
		pfree(utf8);
		return NULL;
	}
	*utf8_length = (int) strlen(utf8);
	return utf8;
}

const char *
string_to_utf8(const char *text)
{
	int length;

	return text_to_utf8(text, (int) strlen(text), &length);
}

char *
text_from_utf8(const char *utf8, int length)
{
	char *text = room_to_convert(length);
	char *out = text;

	for (;;)
	{
		int done =
			convert(&conversions.from_utf8, PG_UTF8, GetDatabaseEncoding(), utf8, length, out);

		if (done == length)
			return text;
		out += strlen(out);
		*out++ = '?';

		int skipped = pg_encoding_verifymbchar(PG_UTF8, utf8 + done, length - done);

		done += Max(skipped, 1);
		utf8 += done;
		length -= done;
	}
}

char *
string_from_utf8(const char *utf8)
{
	return text_from_utf8(utf8, (int) strlen(utf8));
}
