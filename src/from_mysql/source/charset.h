/*
 * charset.h
 *		Converts text in any of MySQL's character sets to the database's encoding.
 */
#ifndef CDC_FROM_MYSQL_CHARSET_H
#define CDC_FROM_MYSQL_CHARSET_H

#include "lib/stringinfo.h"

typedef struct Charset Charset;

/* By a collation's name or number.  Without a name it is UTF-8.  May ask the source. */
extern Charset *charset_named(const char *collation);
extern Charset *charset_numbered(uint32 collation);

/*
 * Appends the text.  Returns false if that took a '?' for a zero, for bytes that are no character,
 * or for a character that Unicode or the database lacks.  May ask the source.
 */
extern bool charset_append(Charset *charset, StringInfo out, const char *text, size_t length);

#endif
