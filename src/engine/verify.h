/*
 * verify.h
 *		Compares a stream's source with its target while both are written.
 */
#ifndef CDC_ENGINE_VERIFY_H
#define CDC_ENGINE_VERIFY_H

#include "engine/call.h"
#include "engine/comparison.h"

#define MAX_SAMPLE_KEYS 10

typedef struct VerifyResult
{
	char *table_name;
	int64 rows_compared; /* the source's */
	int64 counts[DIFFERENCE_CHANGED + 1];
	char *sample_keys[MAX_SAMPLE_KEYS];
	int nsample_keys;
} VerifyResult;

/*
 * A VerifyResult for each of the stream's tables, or for the one given if it is among them.  Any
 * process but the stream's worker may call this, in a transaction that has not written.
 */
extern List *verify_stream(Caller *caller, Oid only, bool repair);

/* A connection to the other server. */
typedef struct VerifySession
{
	void *connection;
	const char *server; /* its identity */
	uint64 id; /* by which the worker can end the session when it is in the way of DDL; or 0 */
} VerifySession;

/* One attempt at one table.  A direction's own record begins with this. */
typedef struct Verification
{
	struct VerifyRun *run;
	const StreamConfig *config;
	void *connection; /* the session's */
	Oid table;
	int failures; /* earlier attempts at the table */
	Comparison *comparison;
	int64 rows_read; /* on both sides, in all readings */

	/* Set by snapshot_source, even if that fails, and by read_source. */
	const char *table_name;
	int64 source_rows;
} Verification;

/* Those that return false call for another attempt.  observer.h has the worker's methods. */
typedef struct VerifyMethods
{
	Size size; /* of the direction's record, which is zeroed */

	/* The session must end with the memory context.  Settings last until verify_stream ends. */
	VerifySession (*open_session)(const StreamConfig *config);

	/* Once snapshot_source is called, so is end_snapshots.  That fails if the session is lost. */
	bool (*snapshot_source)(Verification *verification, const void *description, CallData *place);
	bool (*snapshot_target)(Verification *verification);
	bool (*end_snapshots)(Verification *verification);

	/* Takes the changes that the snapshots may differ by, and calls verify_compare. */
	bool (*compare)(Verification *verification, const CallData *changes);

	/* Each adds all rows of its side to the comparison, and counts them. */
	bool (*read_source)(Verification *verification);
	bool (*read_target)(Verification *verification);
	char *(*describe_key)(const Verification *verification, const Row *row);

	/*
	 * Appends what mends one copy of the row, and returns whether that is sure to be enough.  If
	 * this is NULL, a table is repaired by a fresh copy.
	 */
	bool (*add_repair)(const Verification *verification, const Difference *difference,
					   StringInfo repairs);
} VerifyMethods;

extern bool verify_compare(Verification *verification, bool keyed, double expected_rows);

/* Tells the user, if that is due. */
extern void verify_show_progress(const Verification *verification);

static inline void
verify_count_row(Verification *verification)
{
	if (++verification->rows_read % 64 == 0)
		verify_show_progress(verification);
}

#endif
