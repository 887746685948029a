/*
 * witness.c
 *		Notices a change of a target table in the very second of its creation time.
 *
 * Creation times are whole seconds, and most records are written just after our own DDL.  For the
 * rest of that second, the control session holds a prepared statement like those of guard.c.
 */
#include "postgres.h"

#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "mysql/quote.h"
#include "to_mysql/apply/guard.h"
#include "to_mysql/tables/witness.h"
#include "to_mysql/target/sessions.h"

#define STATEMENT_NAME "cdc_bridge_witness_%u"
#define NEEDED_MS 1100 /* a file's time may lag the clock a little */

struct Witness
{
	Oid relid;
	TimestampTz called_at;
};

Witness *
witness_call(Oid relid, const TargetTable *table)
{
	const char *name = psprintf(STATEMENT_NAME, relid);
	Witness *witness;

	if (!table->is_new || target_run_briefly(guard_preparation(name, quoted_name(table->name)),
											 "binary") != FAILURE_NONE)
		return NULL;
	witness = MemoryContextAlloc(TopMemoryContext, sizeof(Witness));
	*witness = (Witness){relid, GetCurrentTimestamp()};
	return witness;
}

bool
witness_has_seen_change(const Witness *witness)
{
	return target_run_briefly(psprintf("EXECUTE " STATEMENT_NAME, witness->relid),
							  target_server()->collation) != FAILURE_NONE;
}

bool
witness_is_needless(const Witness *witness)
{
	return TimestampDifferenceExceeds(witness->called_at, GetCurrentTimestamp(), NEEDED_MS);
}

void
witness_dismiss(Witness *witness)
{
	target_query(psprintf("DEALLOCATE PREPARE " STATEMENT_NAME, witness->relid));
	pfree(witness);
}
