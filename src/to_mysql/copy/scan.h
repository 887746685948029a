/*
 * scan.h
 *		Reads one chunk of a table, in the copier.
 */
#ifndef CDC_SCAN_H
#define CDC_SCAN_H

#include "lib/stringinfo.h"

#include "to_mysql/copy/chunk.h"

typedef struct ScanReply
{
	Chunk chunk;
	TransactionId *running;
	const char *text;
	StringInfoData tuples;
} ScanReply;

/* Fills in the reply, in the current memory context.  Manages its own transactions. */
extern void scan_chunk(const char *request, ScanReply *reply);

/* After an error: ends the transaction, and makes the reply say what happened. */
extern void scan_abort(void);
extern void scan_fail(ScanReply *reply, int sqlstate, const char *message);

#endif
