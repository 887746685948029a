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
	Connection *control = session_get(SESSION_CONTROL);
	Witness *witness;
	bool is_prepared;

	if (!table->is_new)
		return NULL;
	target_query("SET collation_connection = binary");
	is_prepared =
		connection_try_query(control, guard_preparation(psprintf(STATEMENT_NAME, relid),
														quoted_name(table->name))) != NULL;
	target_query(psprintf("SET collation_connection = %s", target_server()->collation));
	if (!is_prepared)
		return NULL;
	witness = MemoryContextAlloc(TopMemoryContext, sizeof(Witness));
	*witness = (Witness){relid, GetCurrentTimestamp()};
	return witness;
}

bool
witness_has_seen_change(const Witness *witness)
{
	return connection_try_query(session_get(SESSION_CONTROL),
								psprintf("EXECUTE " STATEMENT_NAME, witness->relid)) == NULL;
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
