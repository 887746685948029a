/*
 * comparer.c
 *		Starts a process that verifies a table for the stream worker.
 *
 * verify asks the worker for its part and waits for the answers, so the worker cannot run it.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/dsm.h"
#include "utils/memutils.h"

#include "core/background.h"
#include "engine/comparer.h"
#include "engine/stream.h"

struct Comparer
{
	dsm_segment *segment;
	BackgroundWorkerHandle *process; /* NULL if none was free */
};

static void
end_process(dsm_segment *segment, Datum argument)
{
	Comparer *comparer = (Comparer *) DatumGetPointer(argument);

	if (comparer->process != NULL)
	{
		background_terminate(comparer->process);
		pfree(comparer->process);
	}
	pfree(comparer);
}

Comparer *
comparer_start(Oid table)
{
	MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);
	Comparer *comparer = palloc0(sizeof(Comparer));
	Size name_size = strlen(stream_config->name) + 1;
	BackgroundWorker worker;
	ComparerJob *job;

	comparer->segment = dsm_create(sizeof(ComparerJob) + name_size, 0);
	dsm_pin_mapping(comparer->segment);
	on_dsm_detach(comparer->segment, end_process, PointerGetDatum(comparer));
	job = dsm_segment_address(comparer->segment);
	*job = (ComparerJob){.database = MyDatabaseId, .table = table, .error = "its process ended"};
	memcpy(job->stream_name, stream_config->name, name_size);

	background_describe(&worker, "comparer", "cdc_bridge_comparer_main");
	worker.bgw_main_arg = UInt32GetDatum(dsm_segment_handle(comparer->segment));
	snprintf(worker.bgw_name, BGW_MAXLEN, "cdc_bridge comparer for %s", stream_config->slot_name);
	if (!RegisterDynamicBackgroundWorker(&worker, &comparer->process))
	{
		comparer_close(comparer);
		comparer = NULL;
	}
	MemoryContextSwitchTo(caller);
	return comparer;
}

const ComparerJob *
comparer_poll(const Comparer *comparer)
{
	pid_t pid;

	if (GetBackgroundWorkerPid(comparer->process, &pid) != BGWH_STOPPED)
		return NULL;
	return dsm_segment_address(comparer->segment);
}

void
comparer_close(Comparer *comparer)
{
	dsm_detach(comparer->segment);
}
