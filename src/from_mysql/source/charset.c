/*
 * charset.c
 *		Decodes the Unicode forms itself, and has the server say what other bytes mean.
 *
 * MySQL's latin1, sjis or gbk are not quite anyone else's, and PostgreSQL lacks some of its sets.
 * So the server converts, once for each 256 characters that differ only in their last byte.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "utils/hsearch.h"
#include "utils/memutils.h"

#include "from_mysql/source/charset.h"
#include "from_mysql/source/source.h"
#include "mysql/quote.h"

#define NO_CHARACTER 0
#define MAX_COLLATION_ID 65535

typedef enum Form
{
	FORM_SINGLE,
	FORM_UTF8,
	FORM_UTF16,
	FORM_UTF16LE,
	FORM_UTF32,
	FORM_DOUBLE,
	FORM_SJIS,
	FORM_EUC_JP,
	FORM_GB18030
} Form;

typedef struct CodePage
{
	uint32 prefix; /* all bytes but the last */
	pg_wchar characters[256];
} CodePage;

struct Charset
{
	char *name;
	Form form;
	HTAB *pages;
	const CodePage *last_page;
};

static const struct
{
	const char *name;
	Form form;
} forms[] = {{"utf8mb4", FORM_UTF8}, {"utf8mb3", FORM_UTF8},    {"utf8", FORM_UTF8},
			 {"ascii", FORM_UTF8},   {"binary", FORM_UTF8},     {"ucs2", FORM_UTF16},
			 {"utf16", FORM_UTF16},  {"utf16le", FORM_UTF16LE}, {"utf32", FORM_UTF32},
			 {"big5", FORM_DOUBLE},  {"gbk", FORM_DOUBLE},      {"gb2312", FORM_DOUBLE},
			 {"euckr", FORM_DOUBLE}, {"sjis", FORM_SJIS},       {"cp932", FORM_SJIS},
			 {"ujis", FORM_EUC_JP},  {"eucjpms", FORM_EUC_JP},  {"gb18030", FORM_GB18030}};

static List *charsets;
static Charset **by_collation;

Charset *
charset_named(const char *collation)
{
	const char *name =
		collation ? pnstrdup(collation, strspn(collation, "abcdefghijklmnopqrstuvwxyz0123456789"))
				  : "utf8mb4";
	HASHCTL control = {.keysize = sizeof(uint32), .entrysize = sizeof(CodePage)};
	MemoryContext caller;
	Charset *charset;
	ListCell *cell;

	foreach(cell, charsets)
		if (strcmp(((Charset *) lfirst(cell))->name, name) == 0)
			return lfirst(cell);
	caller = MemoryContextSwitchTo(TopMemoryContext);
	charset = palloc0(sizeof(Charset));
	charset->name = pstrdup(name);
	charset->pages = hash_create("code pages", 4, &control, HASH_ELEM | HASH_BLOBS);
	for (size_t i = 0; i < lengthof(forms); i++)
		if (strcmp(forms[i].name, name) == 0)
			charset->form = forms[i].form;
	charsets = lappend(charsets, charset);
	MemoryContextSwitchTo(caller);
	return charset;
}

/* From 10.10 on, MariaDB has the numbers of collations that serve many sets in another view. */
Charset *
charset_numbered(uint32 collation)
{
	const ServerInfo *server = source_server();
	const ResultSet *result;

	if (by_collation == NULL)
		by_collation =
			MemoryContextAllocZero(TopMemoryContext, (MAX_COLLATION_ID + 1) * sizeof(Charset *));
	if (collation == 0)
		return charset_named(NULL);
	if (collation <= MAX_COLLATION_ID && by_collation[collation] != NULL)
		return by_collation[collation];
	result = connection_query(
		source_control(),
		psprintf("SELECT CHARACTER_SET_NAME FROM information_schema.%s WHERE ID = %u",
				 server->mariadb && server->version >= 101000
					 ? "COLLATION_CHARACTER_SET_APPLICABILITY"
					 : "COLLATIONS",
				 collation));
	if (result->nrows == 0 || collation > MAX_COLLATION_ID)
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("the binlog has text in collation %u, which MySQL does not list", collation));
	return by_collation[collation] = charset_named(result_cell(result, 0, 0));
}

/* What is not one character comes back as NULL, as '?' or as several. */
static void
fetch_page(const Charset *charset, CodePage *page)
{
	const ResultSet *result;
	StringInfoData sql;

	initStringInfo(&sql);
	for (uint32 last = 0; last < 256; last++)
		appendStringInfo(&sql, "%s HEX(CONVERT(CONVERT(X'%02X' USING %s) USING utf32))",
						 last == 0 ? "SELECT" : ",", page->prefix << 8 | last, charset->name);
	result = connection_query(source_control(), sql.data);
	for (int last = 0; last < 256; last++)
	{
		const char *hex =
			result->nrows == 1 && last < result->ncolumns ? result_cell(result, 0, last) : NULL;
		pg_wchar character =
			hex != NULL && strlen(hex) == 8 ? strtoul(hex, NULL, 16) : NO_CHARACTER;

		page->characters[last] =
			character == '?' && (page->prefix != 0 || last != '?') ? NO_CHARACTER : character;
	}
}

static pg_wchar
look_up(Charset *charset, uint32 code)
{
	uint32 prefix = code >> 8;

	if (charset->last_page == NULL || charset->last_page->prefix != prefix)
	{
		CodePage *page = hash_search(charset->pages, &prefix, HASH_FIND, NULL);

		if (page == NULL)
		{
			CodePage fetched = {.prefix = prefix};

			fetch_page(charset, &fetched);
			page = hash_search(charset->pages, &prefix, HASH_ENTER, NULL);
			*page = fetched;
		}
		charset->last_page = page;
	}
	return charset->last_page->characters[code & 0xFF];
}

static int
character_length(Form form, ByteCursor text)
{
	uint8 lead = text.at[0];

	if (form == FORM_SINGLE || lead <= 0x80 || (form == FORM_SJIS && lead >= 0xA0 && lead < 0xE0))
		return 1;
	if (form == FORM_GB18030 && text.left > 1 && text.at[1] >= '0' && text.at[1] <= '9')
		return 4;
	return form == FORM_EUC_JP && lead == 0x8F ? 3 : 2;
}

static pg_wchar
take_utf16(ByteCursor *text, uint64_t (*take)(ByteCursor *, int))
{
	pg_wchar first = take(text, 2);
	ByteCursor rest = *text;
	pg_wchar second = take(&rest, 2);

	if (!is_utf16_surrogate_first(first) || !is_utf16_surrogate_second(second))
		return first;
	*text = rest;
	return surrogate_pair_to_codepoint(first, second);
}

static pg_wchar
take_character(Charset *charset, ByteCursor *text)
{
	switch (charset->form)
	{
		case FORM_UTF16:
			return take_utf16(text, take_be);
		case FORM_UTF16LE:
			return take_utf16(text, take_le);
		case FORM_UTF32:
			return take_be(text, 4);
		default:
			return look_up(charset, take_be(text, character_length(charset->form, *text)));
	}
}

static int
count_marks(const char *text, size_t length)
{
	int marks = 0;

	for (size_t i = 0; i < length; i++)
		marks += text[i] == '?';
	return marks;
}

static bool
append_utf8(StringInfo out, const char *text, size_t length)
{
	int encoding = GetDatabaseEncoding();
	char *converted;

	if ((encoding == PG_UTF8 || encoding == PG_SQL_ASCII) &&
		pg_encoding_verifymbstr(PG_UTF8, text, (int) length) == (int) length)
	{
		appendBinaryStringInfo(out, text, (int) length);
		return true;
	}
	converted = text_from_utf8(text, (int) length);
	appendStringInfoString(out, converted);
	return count_marks(converted, strlen(converted)) == count_marks(text, length);
}

/* Only swe7 has other letters in ASCII's places. */
static bool
is_plain_ascii(const Charset *charset, const char *text, size_t length)
{
	bool unusual = (charset->form >= FORM_UTF16 && charset->form <= FORM_UTF32) ||
				   strcmp(charset->name, "swe7") == 0;

	for (size_t i = 0; i < length; i++)
		unusual |= (signed char) text[i] <= 0;
	return !unusual;
}

bool
charset_append(Charset *charset, StringInfo out, const char *text, size_t length)
{
	ByteCursor rest = cursor_over(text, length);
	StringInfoData utf8;
	bool exact;

	if (charset->form == FORM_UTF8 || is_plain_ascii(charset, text, length))
		return append_utf8(out, text, length);

	/* A zero stands for what has no character, and append_utf8 takes exception to it. */
	initStringInfo(&utf8);
	while (rest.left > 0)
	{
		pg_wchar character = take_character(charset, &rest);
		unsigned char bytes[MAX_MULTIBYTE_CHAR_LEN];

		unicode_to_utf8(is_valid_unicode_codepoint(character) ? character : NO_CHARACTER, bytes);
		appendBinaryStringInfo(&utf8, (char *) bytes, pg_utf_mblen(bytes));
	}
	exact = append_utf8(out, utf8.data, utf8.len);
	pfree(utf8.data);
	return exact;
}
