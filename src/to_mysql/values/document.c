/*
 * document.c
 *		Literals for JSON columns.
 *
 * MariaDB keeps a document's text, and only checks it.  MySQL parses it, and silently rounds
 * numbers and drops repeated keys.  One pass over the text, which PostgreSQL has made or checked,
 * finds what either would refuse or change, and spells the numbers anew for MySQL.  The rare double
 * that has no spelling is put in place by JSON_REPLACE, as an SQL literal, which is read exactly.
 */
#include "postgres.h"

#include "common/shortest_dec.h"
#include "mb/pg_wchar.h"

#include "mysql/quote.h"
#include "to_mysql/values/encoder.h"
#include "to_mysql/values/json_number.h"

#define MYSQL_MAX_DEPTH 100
#define MARIADB_MAX_DEPTH 31
#define MYSQL_MAX_KEY_BYTES 65535
#define ESCAPE_LENGTH 6 /* \uXXXX */

/* An open array or object. */
typedef struct Container
{
	int index; /* of the current element */
	const char *member; /* the current member's key, as the text quotes it; NULL in an array */
	int member_length;
	List *keys; /* all so far, unescaped, in free JSON */
} Container;

typedef struct Scan
{
	Flavor flavor;
	SourceText text;
	const char *at;
	const char *copied; /* the text before this is in respelled */
	StringInfoData respelled;
	StringInfoData replacements; /* more arguments for JSON_REPLACE; data is NULL for none */
	const char *string; /* where the last string begins */
	int string_length;
	StringInfoData key; /* its beginning, unescaped */
	int depth;
	Container *open; /* by depth, from 1 */
	bool repeats_key;
	const char *fault;
	bool hopeless; /* there is no nearest document */
} Scan;

static void
give_up(Scan *scan, const char *fault)
{
	scan->fault = fault;
	scan->hopeless = true;
}

static pg_wchar
take_code_unit(Scan *scan)
{
	char digits[] = {scan->at[2], scan->at[3], scan->at[4], scan->at[5], '\0'};

	scan->at += ESCAPE_LENGTH;
	return (pg_wchar) strtoul(digits, NULL, 16);
}

static pg_wchar
take_escape(Scan *scan)
{
	static const char letters[] = "bfnrt";
	char letter = scan->at[1];
	pg_wchar first;

	if (letter != 'u')
	{
		const char *known = strchr(letters, letter);

		scan->at += 2;
		return (unsigned char) (known ? "\b\f\n\r\t"[known - letters] : letter);
	}
	first = take_code_unit(scan);
	if (is_utf16_surrogate_first(first) && scan->at[0] == '\\' && scan->at[1] == 'u')
	{
		pg_wchar second = take_code_unit(scan);

		if (is_utf16_surrogate_second(second))
			return surrogate_pair_to_codepoint(first, second);
	}
	if (is_utf16_surrogate_first(first) || is_utf16_surrogate_second(first))
		give_up(scan, "half a surrogate pair");
	return first;
}

/* Leaves the string in key, with NUL as a byte that UTF-8 never has. */
static void
take_string(Scan *scan)
{
	scan->string = scan->at;
	resetStringInfo(&scan->key);
	for (scan->at++; *scan->at != '"';)
	{
		size_t plain = strcspn(scan->at, "\"\\");

		appendBinaryStringInfo(&scan->key, scan->at, (int) Min(plain, MYSQL_MAX_KEY_BYTES + 1));
		scan->at += plain;
		if (*scan->at == '\\')
		{
			unsigned char utf8[MAX_MULTIBYTE_CHAR_LEN] = {0xFF};
			pg_wchar character = take_escape(scan);

			if (character != 0)
				unicode_to_utf8(character, utf8);
			appendBinaryStringInfo(&scan->key, (char *) utf8, pg_utf_mblen(utf8));
		}
	}
	scan->string_length = (int) (++scan->at - scan->string);
}

static void
note_key(Scan *scan)
{
	Container *object = &scan->open[scan->depth];

	object->member = scan->string;
	object->member_length = scan->string_length;
	if (scan->flavor == FLAVOR_MARIADB)
		return;
	if (scan->key.len > MYSQL_MAX_KEY_BYTES)
		give_up(scan, "so long an object key");
	else if (scan->text.free_json)
		object->keys = lappend(object->keys, pstrdup(scan->key.data));
}

static int
compare_keys(const ListCell *a, const ListCell *b)
{
	return strcmp(lfirst(a), lfirst(b));
}

static void
open_container(Scan *scan)
{
	if (scan->depth == (scan->flavor == FLAVOR_MYSQL ? MYSQL_MAX_DEPTH : MARIADB_MAX_DEPTH))
		give_up(scan, "so deeply nested a document");
	else
		scan->open[++scan->depth] = (Container){.index = 0};
}

static void
close_container(Scan *scan)
{
	List *keys = scan->open[scan->depth--].keys;

	list_sort(keys, compare_keys);
	for (int i = 1; i < list_length(keys); i++)
		if (strcmp(list_nth(keys, i - 1), list_nth(keys, i)) == 0)
			scan->repeats_key = true;
	list_free_deep(keys);
}

static void
replace_here(Scan *scan, double value)
{
	char digits[DOUBLE_SHORTEST_DECIMAL_LEN];
	StringInfoData path;

	initStringInfo(&path);
	appendStringInfoChar(&path, '$');
	for (const Container *at = &scan->open[1]; at <= &scan->open[scan->depth]; at++)
		if (at->member == NULL)
			appendStringInfo(&path, "[%d]", at->index);
		else
			appendStringInfo(&path, ".%.*s", at->member_length, at->member);
	if (scan->replacements.data == NULL)
		initStringInfo(&scan->replacements);
	appendStringInfoChar(&scan->replacements, ',');
	append_utf8_literal(&scan->replacements, path.data, path.len);
	double_to_shortest_decimal_buf(value, digits);
	appendStringInfo(&scan->replacements, ",%s%s", digits, strchr(digits, 'e') ? "" : "e0");
	pfree(path.data);
}

static void
take_number(Scan *scan)
{
	const char *start = scan->at;
	Decimal number;
	double unspelt;

	scan->at = decimal_from_text(&number, start);
	if (scan->flavor == FLAVOR_MARIADB)
		return;
	appendBinaryStringInfo(&scan->respelled, scan->copied, (int) (start - scan->copied));
	scan->copied = scan->at;
	if (!json_number_append(&scan->respelled, &number,
							start + strspn(start, "-0123456789") < scan->at, scan->text.float8_json,
							&unspelt))
		scan->fault = "a number that MySQL would round";
	if (unspelt != 0)
		replace_here(scan, unspelt);
}

static void
take_token(Scan *scan)
{
	char first = *scan->at;

	if (first == '"')
		take_string(scan);
	else if (first == '-' || isdigit((unsigned char) first))
		take_number(scan);
	else
	{
		scan->at++;
		if (first == ':')
			note_key(scan);
		else if (first == ',')
			scan->open[scan->depth].index++;
		else if (first == '[' || first == '{')
			open_container(scan);
		else if (first == ']' || first == '}')
			close_container(scan);
	}
}

static void
append_scanned(Scan *scan, StringInfo out)
{
	const SourceText *text = &scan->text;

	if (scan->copied == text->data)
	{
		append_utf8_literal(out, text->data, text->length);
		return;
	}
	appendStringInfoString(&scan->respelled, scan->copied);
	if (scan->flavor == FLAVOR_ANY && strcmp(scan->respelled.data, text->data) != 0)
		give_up(scan, "a number that the servers need spelt differently");
	else if (scan->replacements.data == NULL || scan->repeats_key)
		append_utf8_literal(out, scan->respelled.data, scan->respelled.len);
	else
	{
		appendStringInfoString(out, "JSON_REPLACE(");
		append_utf8_literal(out, scan->respelled.data, scan->respelled.len);
		appendStringInfo(out, "%s)", scan->replacements.data);
	}
}

static const char *
put_document(ValueEncoder *encoder, Datum value, StringInfo out)
{
	Container open[MYSQL_MAX_DEPTH + 1];
	Scan scan = {
		.flavor = encoder->flavor, .text = source_json(&encoder->source, value), .open = open};

	scan.fault = string_convert(&scan.text, encoder->charset);
	scan.at = scan.copied = scan.text.data;
	initStringInfo(&scan.respelled);
	initStringInfo(&scan.key);
	while (*scan.at != '\0' && !scan.hopeless)
		take_token(&scan);
	if (!scan.hopeless)
		append_scanned(&scan, out);
	pfree(scan.respelled.data);
	pfree(scan.key.data);
	if (scan.fault == NULL && scan.text.lacks_bounds)
		return "an array that does not start at 1";
	return scan.fault == NULL && scan.repeats_key ? "an object that repeats a key" : scan.fault;
}

PutValue
document_choose(const ValueEncoder *encoder)
{
	SourceKind source = encoder->source.kind;

	if (encoder->type->kind == COLUMN_JSON &&
		(source == SOURCE_JSON || source == SOURCE_JSONB || source == SOURCE_ARRAY))
		return put_document;
	return NULL;
}
