/*
 * cursor.c
 *		Reads a copy's cursor by the grammar that scan_cursor writes.
 *
 *	cursor = name > literal [ OR ( name = literal AND ( cursor ) ) ]
 *
 * Each step takes the text from some point on, and returns the rest, or NULL if it does not match.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "core/text.h"
#include "from_mysql/tables/cursor.h"

static const char *
after_words(const char *at, const char *words)
{
	return at != NULL && starts_with(at, words) ? at + strlen(words) : NULL;
}

/* Our sessions have NO_BACKSLASH_ESCAPES, so only a doubled quote stands within quotes. */
static const char *
after_quoted(const char *at, const char *quote)
{
	do
	{
		at = after_words(at, quote);
		at = after_words(at != NULL ? strstr(at, quote) : NULL, quote);
	} while (after_words(at, quote) != NULL);
	return at;
}

static const char *
after_literal(const char *at)
{
	const char *digits = at + (*at == '-');
	size_t length = strspn(digits, ".0123456789");

	if (length > 0)
		return digits + length;
	if (*at == '_')
		at = after_words(at + 1 + strspn(at + 1, "abcdefghijklmnopqrstuvwxyz0123456789"), " X");
	else if (*at == 'X')
		at++;
	return after_quoted(at, "'");
}

static const char *
after_comparison(const char *at, const char *sign)
{
	at = after_words(after_quoted(after_words(after_quoted(at, "`"), "."), "`"), sign);
	return at != NULL ? after_literal(at) : NULL;
}

static const char *
after_cursor(const char *at)
{
	check_stack_depth();
	at = after_comparison(at, " > ");
	if (after_words(at, " OR (") == NULL)
		return at;
	at = after_comparison(after_words(at, " OR ("), " = ");
	return after_words(after_cursor(after_words(at, " AND (")), "))");
}

const char *
cursor_if_plain(const char *condition)
{
	const char *rest = after_cursor(condition);

	return rest != NULL && *rest == '\0' ? condition : NULL;
}
