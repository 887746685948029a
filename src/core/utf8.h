/*
 * utf8.h
 *		Text between the database's encoding and UTF-8.
 *
 * A process that uses these outside a transaction, or under a historic snapshot, calls utf8_prepare
 * once beforehand, inside an ordinary transaction.
 */
#ifndef CDC_UTF8_H
#define CDC_UTF8_H

extern void utf8_prepare(void);

/* Returns text itself where nothing needs converting, and NULL if it has no UTF-8 form. */
extern const char *text_to_utf8(const char *text, int length, int *utf8_length);
extern const char *string_to_utf8(const char *text);

/* To the database's encoding, with '?' for what it lacks and for invalid bytes.  Never throws. */
extern char *text_from_utf8(const char *utf8, int length);
extern char *string_from_utf8(const char *utf8);

#endif
