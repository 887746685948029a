/*
 * call.c
 *		A SQL function's conversation with a stream's worker.
 *
 * The worker never waits for a caller, who may be slow, cancelled or frozen at any point.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/latch.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "engine/call.h"
#include "engine/status.h"

#define REPLY_BYTES ((Size) 256 * 1024)
#define POST_RETRY_MS 20
#define CHECK_MS 1000

static List *callees; /* in TopMemoryContext */

static void
compose(StringInfo message, const char *json, const StringInfoData *bytes)
{
	initStringInfo(message);
	appendStringInfoString(message, json);
	do
		appendStringInfoChar(message, '\0');
	while (message->len % MAXIMUM_ALIGNOF != 0);
	if (bytes != NULL)
		appendBinaryStringInfo(message, bytes->data, bytes->len);
}

static shm_mq_result
receive(QueuePair *line, Message *message)
{
	Size size;
	void *data;
	shm_mq_result result = shm_mq_receive(line->in, &size, &data, true);

	if (result == SHM_MQ_SUCCESS)
	{
		Size offset = MAXALIGN(strlen(data) + 1);

		*message = (Message){
			.json = json_parse(data), .bytes = (const char *) data + offset, .size = size - offset};
	}
	return result;
}

static bool
doze(long milliseconds)
{
	int events = WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, milliseconds,
						   PG_WAIT_EXTENSION);

	ResetLatch(MyLatch);
	CHECK_FOR_INTERRUPTS();
	return (events & WL_TIMEOUT) != 0;
}

/* Returns false if no worker has taken the line, perhaps because its handle was lost. */
static bool
await_worker(const Caller *caller)
{
	if (!doze(CHECK_MS))
		return true;
	caller->post(caller->stream_name, DSM_HANDLE_INVALID);
	return shm_mq_get_sender(shm_mq_get_queue(caller->line->in)) != NULL;
}

bool
call_ask(Caller *caller, const char *json, const StringInfoData *bytes, Message *reply)
{
	shm_mq_result result;
	StringInfoData request;

	if (caller->line == NULL)
	{
		MemoryContext previous = MemoryContextSwitchTo(CurTransactionContext);

		caller->line = queue_pair_create(REPLY_BYTES);
		MemoryContextSwitchTo(previous);
		while (!caller->post(caller->stream_name, dsm_segment_handle(caller->line->segment)))
			doze(POST_RETRY_MS);
	}
	compose(&request, json, bytes);
	do
		result = shm_mq_send(caller->line->out, request.len, request.data, true, true);
	while (result == SHM_MQ_WOULD_BLOCK && await_worker(caller));
	pfree(request.data);
	if (result == SHM_MQ_SUCCESS)
		do
			result = receive(caller->line, reply);
		while (result == SHM_MQ_WOULD_BLOCK && await_worker(caller));
	if (result != SHM_MQ_SUCCESS)
		call_hang_up(caller);
	return result == SHM_MQ_SUCCESS;
}

void
call_hang_up(Caller *caller)
{
	if (caller->line != NULL)
		queue_pair_close(caller->line);
	caller->line = NULL;
}

static void
accept_caller(dsm_handle handle)
{
	MemoryContext context =
		AllocSetContextCreate(TopMemoryContext, "cdc_bridge caller", ALLOCSET_SMALL_SIZES);
	MemoryContext previous = MemoryContextSwitchTo(context);
	Callee *callee = palloc0(sizeof(Callee));

	callee->context = context;
	callee->request_context =
		AllocSetContextCreate(context, "cdc_bridge request", ALLOCSET_SMALL_SIZES);
	callee->line = queue_pair_attach(handle);
	MemoryContextSwitchTo(TopMemoryContext);
	if (callee->line != NULL)
	{
		dsm_pin_mapping(callee->line->segment);
		callees = lappend(callees, callee);
	}
	else
		MemoryContextDelete(context);
	MemoryContextSwitchTo(previous);
}

void
call_reply(Callee *callee, const char *json, const StringInfoData *bytes)
{
	MemoryContext previous = MemoryContextSwitchTo(callee->request_context);

	compose(&callee->reply, json, bytes);
	callee->request.json = NULL;
	MemoryContextSwitchTo(previous);
}

static shm_mq_result
attend(Callee *callee, void (*serve)(Callee *callee))
{
	shm_mq_result result = SHM_MQ_SUCCESS;

	if (callee->request.json == NULL && callee->reply.data == NULL)
	{
		MemoryContext previous = MemoryContextSwitchTo(callee->request_context);

		result = receive(callee->line, &callee->request);
		MemoryContextSwitchTo(previous);
	}
	if (callee->request.json != NULL)
		serve(callee);
	if (callee->reply.data != NULL)
		result = shm_mq_send(callee->line->out, callee->reply.len, callee->reply.data, true, true);
	if (callee->reply.data != NULL && result == SHM_MQ_SUCCESS)
	{
		callee->reply.data = NULL;
		MemoryContextReset(callee->request_context);
	}
	return result;
}

bool
calls_serve(void (*serve)(Callee *callee))
{
	dsm_handle handle = status_take_caller();
	bool waiting = false;
	ListCell *cell;

	if (handle != DSM_HANDLE_INVALID)
		accept_caller(handle);
	foreach(cell, callees)
	{
		Callee *callee = lfirst(cell);

		if (attend(callee, serve) != SHM_MQ_DETACHED)
		{
			waiting |= callee->request.json != NULL || callee->reply.data != NULL;
			continue;
		}
		callees = foreach_delete_current(callees, cell);
		queue_pair_close(callee->line);
		MemoryContextDelete(callee->context);
	}
	return waiting;
}
