/*
 * text.h
 *		Small things about C strings that the server has no routine for.
 */
#ifndef CDC_CORE_TEXT_H
#define CDC_CORE_TEXT_H

#include "common/hashfn.h"
#include "nodes/pg_list.h"
#include "utils/builtins.h"
#include "utils/formatting.h"

static inline bool
starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Either may be NULL. */
static inline bool
same_text(const char *a, const char *b)
{
	return a == NULL || b == NULL ? a == b : strcmp(a, b) == 0;
}

static inline char *
copy_or_null(const char *text)
{
	return text != NULL ? pstrdup(text) : NULL;
}

/* Only ASCII letters change. */
static inline char *
lower_text(const char *text)
{
	return asc_tolower(text, strlen(text));
}

static inline char *
hex_text(const char *bytes, size_t length)
{
	char *hex = palloc(2 * length + 1);

	hex[hex_encode(bytes, length, hex)] = '\0';
	return hex;
}

/* The result is stored, so it must never change. */
static inline uint64
hash_text(const char *text)
{
	return hash_bytes_extended((const unsigned char *) text, (int) strlen(text), 0);
}

/* Whether a List of char * has the text. */
static inline bool
lists_text(const List *list, const char *text)
{
	for (int i = 0; i < list_length(list); i++)
		if (strcmp(list_nth(list, i), text) == 0)
			return true;
	return false;
}

#endif
