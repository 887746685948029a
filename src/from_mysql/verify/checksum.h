/*
 * checksum.h
 *		Compares a table under a snapshot at each end.
 */
#ifndef CDC_FROM_MYSQL_VERIFY_CHECKSUM_H
#define CDC_FROM_MYSQL_VERIFY_CHECKSUM_H

#include "utils/snapshot.h"

#include "engine/verify_result.h"
#include "from_mysql/apply/ops.h"
#include "mysql/connection.h"

typedef struct Pairing
{
	SourceTable table; /* only its definition, target and keys */
	Connection *connection; /* in its snapshot */
	Snapshot snapshot;
	OpCursor changed; /* rows whose keys the two snapshots need not agree on */
} Pairing;

/* Leaves locks and settings to the caller's subtransaction.  NULL if MySQL's DDL interfered. */
extern VerifyResult *checksum_table(Pairing *pairing);

#endif
