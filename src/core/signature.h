/*
 * signature.h
 *		HMAC-SHA256.
 */
#ifndef CDC_SIGNATURE_H
#define CDC_SIGNATURE_H

/* In hex.  Needs no transaction. */
extern char *signature_of(const char *key, const char *text);

#endif
