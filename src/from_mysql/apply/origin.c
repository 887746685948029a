/*
 * origin.c
 *		Puts the origin on rows, and keeps it off commits and aborts.
 *
 * That is all that decoding needs to tell the rows apart, and it takes no replication state, of
 * which only one process could hold one.  But a commit under an origin, and from PostgreSQL 16 on
 * an abort, would crash the server without that state.  So the origin is off when the process
 * exits, and within the subtransactions of a user's trigger.
 */
#include "postgres.h"

#include "access/xact.h"
#include "storage/ipc.h"

#include "from_mysql/apply/origin.h"

static RepOriginId my_origin;
static SubTransactionId marking = InvalidSubTransactionId;

static void
enter(SubTransactionId current)
{
	replorigin_session_origin = current == marking ? my_origin : InvalidRepOriginId;
}

void
origin_mark_rows(bool on)
{
	marking = on ? GetCurrentSubTransactionId() : InvalidSubTransactionId;
	replorigin_session_origin = on ? my_origin : InvalidRepOriginId;
}

static void
on_subtransaction(SubXactEvent event, SubTransactionId self, SubTransactionId parent, void *arg)
{
	if (event == SUBXACT_EVENT_START_SUB)
		enter(self);
	else if (event == SUBXACT_EVENT_COMMIT_SUB || event == SUBXACT_EVENT_ABORT_SUB)
		enter(parent);
}

static void
before_last_abort(int code, Datum arg)
{
	origin_mark_rows(false);
}

void
origin_prepare(RepOriginId origin)
{
	my_origin = origin;
	RegisterSubXactCallback(on_subtransaction, NULL);
	before_shmem_exit(before_last_abort, 0);
}
