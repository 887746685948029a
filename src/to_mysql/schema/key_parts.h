/*
 * key_parts.h
 *		Shares the bytes of an InnoDB key among its parts.
 */
#ifndef CDC_KEY_PARTS_H
#define CDC_KEY_PARTS_H

#define MAX_KEY_PARTS 16
#define MAX_KEY_BYTES 3072

typedef struct KeyPart
{
	int bytes; /* that it would like */
	bool can_shrink;
} KeyPart;

/*
 * Cuts the longest of the parts that can shrink to one length, a multiple of four bytes, so that
 * all fit.  Returns false if they cannot.
 */
extern bool key_parts_fit(KeyPart *parts, int count);

#endif
