/*
 * checksum.h
 *		Reads both sides of a table, each under its snapshot.
 */
#ifndef CDC_FROM_MYSQL_VERIFY_CHECKSUM_H
#define CDC_FROM_MYSQL_VERIFY_CHECKSUM_H

#include "utils/hsearch.h"
#include "utils/snapshot.h"

#include "engine/verify.h"
#include "from_mysql/apply/ops.h"
#include "mysql/connection.h"

typedef struct BinlogVerifier
{
	Verification base;
	SourceTable table; /* only its definition, target and keys */
	Connection *reader; /* in MySQL's snapshot */
	Snapshot snapshot;
	OpCursor changed; /* rows whose keys the two snapshots need not agree on */

	/* Kept by checksum.c. */
	struct Destination *destination;
	FmgrInfo *outputs;
	HTAB *unsettled; /* digests of the changed keys */
	MemoryContext row_context;
	Datum *values; /* of one row, by attribute */
	bool *nulls;
	bool is_compared;
} BinlogVerifier;

/* These are VerifyMethods. */
extern bool checksum_compare(Verification *verification, const CallData *changes);
extern bool checksum_read_source(Verification *verification);
extern bool checksum_read_target(Verification *verification);
extern char *checksum_describe_key(const Verification *verification, const Row *row);

#endif
