/*
 * quote.h
 *		Names and values as MySQL reads them in our pinned session.
 *
 * Statements are UTF-8.  A process that uses these outside a transaction, or under a historic
 * snapshot, calls quote_prepare once beforehand, inside an ordinary transaction.
 */
#ifndef CDC_MYSQL_QUOTE_H
#define CDC_MYSQL_QUOTE_H

#include "lib/stringinfo.h"

extern void quote_prepare(void);

/* From the database's encoding.  They throw on text that has no UTF-8 form. */
extern void append_name(StringInfo sql, const char *name);
extern void append_string(StringInfo sql, const char *text);
extern char *quoted_name(const char *name);
extern char *quoted_string(const char *text);

/* Returns text itself where nothing needs converting, and NULL if it has no UTF-8 form. */
extern const char *text_to_utf8(const char *text, int length, int *utf8_length);

/* Literals from valid UTF-8, and from any bytes. */
extern void append_utf8_literal(StringInfo sql, const char *utf8, int length);
extern void append_binary_literal(StringInfo sql, const char *bytes, int length);

/* To the database's encoding, with '?' for what it lacks and for invalid bytes.  Never throws. */
extern char *text_from_utf8(const char *utf8, int length);

#endif
