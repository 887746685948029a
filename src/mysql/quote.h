/*
 * quote.h
 *		Names and values as MySQL reads them in our pinned session.
 *
 * Statements are UTF-8, so what utf8.h says of utf8_prepare holds here too.
 */
#ifndef CDC_MYSQL_QUOTE_H
#define CDC_MYSQL_QUOTE_H

#include "lib/stringinfo.h"

#include "core/utf8.h"

/* From the database's encoding.  They throw on text that has no UTF-8 form. */
extern void append_name(StringInfo sql, const char *name);
extern void append_string(StringInfo sql, const char *text);
extern char *quoted_name(const char *name);
extern char *quoted_string(const char *text);

/* Literals from valid UTF-8, and from any bytes. */
extern void append_utf8_literal(StringInfo sql, const char *utf8, int length);
extern void append_binary_literal(StringInfo sql, const char *bytes, int length);

#endif
