/*
 * observer.c
 *		Answers the requests of a process that verifies.
 *
 * A request that cannot be answered yet is left alone, and is served again in the next round.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "engine/direction.h"
#include "engine/observer.h"
#include "engine/pipeline.h"
#include "engine/stream.h"

static void
reply(Callee *callee, bool is_done, const StringInfoData *data)
{
	call_reply(callee, is_done ? CALL_DONE : CALL_AGAIN, data->data, data->len);
}

static StreamTable *
find_streamed(Oid id)
{
	StreamTable *table = tables_find(id);

	return table != NULL && table->stage != TABLE_OUTSIDE ? table : NULL;
}

static void
begin_observer(Callee *callee, const ObserverMethods *methods, StringInfo description)
{
	const ObserveRequest *request = callee->request.data;
	MemoryContext previous = MemoryContextSwitchTo(
		AllocSetContextCreate(callee->context, "cdc_bridge observer", ALLOCSET_SMALL_SIZES));
	Observer *observer = palloc0(methods->size);

	*observer = (Observer){request->table, request->will_repair, request->session,
						   .on_end = {.func = methods->end, .arg = observer}};
	methods->begin(observer, description);
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &observer->on_end);
	MemoryContextSwitchTo(previous);
	callee->observer = observer;
}

static void
serve_observe(Callee *callee, const ObserverMethods *methods, StringInfo description)
{
	const ObserveRequest *request = callee->request.data;
	StreamTable *table = find_streamed(request->table);

	if (table == NULL)
		call_reply(callee, CALL_NO_TABLE, NULL, 0);
	else if (!methods->is_ready(table))
		return;
	else if (strcmp(request->server, methods->server()) != 0)
		call_reply(callee, CALL_ELSEWHERE, NULL, 0);
	else
	{
		begin_observer(callee, methods, description);
		call_reply(callee, CALL_DONE, description->data, description->len + 1);
	}
}

/* Serves the requests that go on with an observer.  A worker that has just started has none. */
static void
serve_observed(Callee *callee, const ObserverMethods *methods, StringInfo data)
{
	if (callee->observer == NULL)
		reply(callee, false, data);
	else if (callee->kind == CALL_COLLECT)
		reply(callee, methods->collect(callee->observer, data), data);
	else if (callee->kind == CALL_REPAIR)
	{
		bool is_complete = methods->repair(callee->observer, &callee->request);

		Assert(callee->observer->will_repair);
		batcher_drain();
		reply(callee, is_complete, data);
	}
	else if (methods->reach(callee->observer, callee->request.data))
		reply(callee, true, data);
}

/* Serves the requests that need no observer.  Returns whether the request is done. */
static bool
serve_unobserved(Callee *callee, const Direction *direction, StringInfo data)
{
	StreamTable *table;
	ListCell *cell;

	switch (callee->kind)
	{
		case CALL_LIST_TABLES:
			foreach(cell, tables_all())
				appendBinaryStringInfo(data, (const char *) &((StreamTable *) lfirst(cell))->id,
									   sizeof(Oid));
			return true;
		case CALL_RECOPY:
			if ((table = find_streamed(*(const Oid *) callee->request.data)) != NULL)
				direction->observer->recopy(table, "verify found differences");
			batcher_drain();
			return true;
		case CALL_CATCH_UP:
			pipeline_store_past(call_goal(callee, direction->source));
			return stream_status.applied_lsn >= call_goal(callee, direction->source);
		default:
			Assert(callee->kind == CALL_AWAIT_COPIES);
			return tables_are_committed();
	}
}

void
observer_serve(Callee *callee)
{
	const Direction *direction = stream_config->direction;
	StringInfo data = makeStringInfo();

	if (callee->kind == CALL_REACH || callee->kind == CALL_COLLECT || callee->kind == CALL_REPAIR)
	{
		serve_observed(callee, direction->observer, data);
		return;
	}
	if (callee->observer != NULL)
		MemoryContextDelete(GetMemoryChunkContext(callee->observer));
	callee->observer = NULL;
	if (callee->kind == CALL_OBSERVE)
		serve_observe(callee, direction->observer, data);
	else if (serve_unobserved(callee, direction, data))
		reply(callee, true, data);
}
