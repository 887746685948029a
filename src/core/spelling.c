/*
 * spelling.c
 *		Words as people type them, and the word that they probably meant.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"
#include "parser/scansup.h"
#include "utils/varlena.h"

#include "core/spelling.h"

#define EXCERPT_BYTES 140

char *
spelling_trim(const char *text)
{
	size_t length;

	while (scanner_isspace(*text))
		text++;
	length = strlen(text);
	while (length > 0 && scanner_isspace(text[length - 1]))
		length--;
	return pnstrdup(text, length);
}

char *
spelling_keyword(const char *text)
{
	StringInfoData word;

	initStringInfo(&word);
	for (const char *c = spelling_trim(text); *c != '\0'; c++)
	{
		if (*c != '-' && !scanner_isspace(*c))
			appendStringInfoChar(&word, (char) pg_ascii_tolower(*c));
		else if (word.len == 0 || word.data[word.len - 1] != '_')
			appendStringInfoChar(&word, '_');
	}
	return word.data;
}

const char *
spelling_nearest(const char *word, List *candidates)
{
	const char *typed = spelling_keyword(spelling_excerpt(word));
	const char *nearest = NULL;
	int least = PG_INT32_MAX;
	ListCell *cell;

	foreach(cell, candidates)
	{
		const char *known = spelling_keyword(lfirst(cell));
		int length = (int) strlen(known);
		int distance = varstr_levenshtein(typed, (int) strlen(typed), known, length, 1, 1, 1, true);
		bool is_part = strlen(typed) >= 3 && strstr(known, typed) != NULL;

		if (distance < least && (is_part || distance <= length / 2))
		{
			least = distance;
			nearest = lfirst(cell);
		}
	}
	return nearest;
}

const char *
spelling_excerpt(const char *text)
{
	int length = (int) strnlen(text, EXCERPT_BYTES + MAX_MULTIBYTE_CHAR_LEN);

	if (length <= EXCERPT_BYTES)
		return text;
	return psprintf("%.*s...", pg_mbcliplen(text, length, EXCERPT_BYTES), text);
}
