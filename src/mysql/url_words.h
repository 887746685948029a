/*
 * url_words.h
 *		Recognises the keywords of a URL and of an option file.  No PostgreSQL header.
 */
#ifndef CDC_MYSQL_URL_WORDS_H
#define CDC_MYSQL_URL_WORDS_H

#include <stdbool.h>
#include <string.h>

/* From the weakest to the strictest. */
typedef enum TlsMode
{
	TLS_DISABLED,
	TLS_PREFERRED,
	TLS_REQUIRED,
	TLS_VERIFY_CA,
	TLS_VERIFY_IDENTITY
} TlsMode;

/* Letter case, hyphens and underscores make no difference, whatever the locale. */
static inline bool
url_is_word(const char *text, size_t length, const char *word)
{
	for (const char *end = text + length; text < end; text++)
	{
		if (*text == '-' || *text == '_')
			continue;
		if (*word == '-')
			word++;
		if ((*text >= 'A' && *text <= 'Z' ? *text - 'A' + 'a' : *text) != *word++)
			return false;
	}
	return *word == '\0';
}

/* Returns false if no mode has this name. */
static inline bool
url_find_tls_mode(const char *name, TlsMode *mode)
{
	/* MySQL's name for each mode, and libpq's. */
	static const char *const names[][2] = {
		[TLS_DISABLED] = {"disabled", "disable"},
		[TLS_PREFERRED] = {"preferred", "prefer"},
		[TLS_REQUIRED] = {"required", "require"},
		[TLS_VERIFY_CA] = {"verify-ca", "verify-ca"},
		[TLS_VERIFY_IDENTITY] = {"verify-identity", "verify-full"}};

	for (int i = TLS_DISABLED; i <= TLS_VERIFY_IDENTITY; i++)
		if (url_is_word(name, strlen(name), names[i][0]) ||
			url_is_word(name, strlen(name), names[i][1]))
		{
			*mode = (TlsMode) i;
			return true;
		}
	return false;
}

#endif
