/*
 * comparer_process.c
 *		The process that verifies one table for a stream worker.  engine/comparer.c starts it.
 */
#include "postgres.h"

#include "access/xact.h"
#include "mb/pg_wchar.h"
#include "storage/dsm.h"
#include "storage/ipc.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "core/background.h"
#include "engine/comparer.h"
#include "runtime/runtime.h"

extern PGDLLEXPORT void cdc_bridge_comparer_main(Datum argument);

static void
compare(ComparerJob *job)
{
	Caller caller = runtime_caller(job->stream_name);
	List *results;

	StartTransactionCommand();
	PushActiveSnapshot(GetTransactionSnapshot());
	results = verify_stream(&caller, job->table, false);
	call_hang_up(&caller);
	if (results != NIL)
		memcpy(job->counts, ((VerifyResult *) linitial(results))->counts, sizeof(job->counts));
	job->has_succeeded = true;
	PopActiveSnapshot();
	CommitTransactionCommand();
}

void
cdc_bridge_comparer_main(Datum argument)
{
	dsm_segment *segment;
	ComparerJob *job;

	background_handle_signals();
	if ((segment = dsm_attach(DatumGetUInt32(argument))) == NULL)
		return;
	job = dsm_segment_address(segment);
	background_connect(job->database);
	PG_TRY();
	{
		compare(job);
	}
	PG_CATCH();
	{
		const char *message;

		MemoryContextSwitchTo(TopMemoryContext);
		message = CopyErrorData()->message;
		strlcpy(job->error, message,
				pg_mbcliplen(message, (int) strlen(message), sizeof(job->error) - 1) + 1);
		FlushErrorState();
		AbortCurrentTransaction();
	}
	PG_END_TRY();
	proc_exit(0);
}
