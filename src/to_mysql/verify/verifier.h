/*
 * verifier.h
 *		One attempt to compare one table, and the reading of its two sides.
 */
#ifndef CDC_TO_MYSQL_VERIFIER_H
#define CDC_TO_MYSQL_VERIFIER_H

#include "utils/snapshot.h"

#include "engine/net_rows.h"
#include "engine/verify.h"
#include "to_mysql/verify/digest.h"

typedef struct WalVerifier
{
	Verification base;
	const char *shape_json;
	const Shape *shape;
	Digester *digester;
	Snapshot snapshot;
	XLogRecPtr source_lsn; /* all that the snapshot sees has committed before this */
	XLogRecPtr target_lsn; /* the watermark in the target's snapshot */

	/* What the target has had that the source's snapshot does not see. */
	BatchTable batching;
	NetRows *superseded; /* by key in the snapshot; row is set if it only lacks large values */
	List *added; /* of Row */
	List *removed; /* of Row; only without a key */
} WalVerifier;

/* Whether the table is still as its shape says. */
extern bool source_is_unchanged(const WalVerifier *verifier);

/* Takes the worker's notes of transactions that commit before target_lsn. */
extern void source_catch_up(WalVerifier *verifier, const CallData *notes);

/* Each adds its side to the comparison.  They return false if DDL got in the way. */
extern bool source_read(Verification *verification);
extern bool target_read(Verification *verification);

/* Adds rows of the source, asking MySQL how it spells their documents.  Returns as above. */
extern bool target_add_as_spelled(WalVerifier *verifier, List *rows, int weight);

#endif
