/*
 * call.c
 *		Another process's conversation with a stream's worker.
 *
 * The worker never waits for a caller, who may be slow, cancelled or frozen at any point.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/latch.h"
#include "utils/memutils.h"
#include "utils/wait_event.h"

#include "engine/call.h"
#include "engine/status.h"

#define REPLY_BYTES ((Size) 256 * 1024)
#define POST_RETRY_MS 20
#define CHECK_MS 1000

/* A message begins with its CallKind or CallOutcome, in a word that keeps the data aligned. */
typedef int64 CallCode;

static shm_mq_result
receive(QueuePair *line, CallCode *code, CallData *rest)
{
	Size size;
	void *data;
	shm_mq_result result = shm_mq_receive(line->in, &size, &data, true);

	if (result == SHM_MQ_SUCCESS)
	{
		Assert(size >= sizeof(CallCode));
		*code = *(const CallCode *) data;
		*rest = (CallData){(const CallCode *) data + 1, size - sizeof(CallCode)};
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

CallOutcome
call_ask(Caller *caller, CallKind kind, const void *data, Size size)
{
	CallCode code = kind;
	shm_mq_iovec parts[] = {{(const char *) &code, sizeof(code)}, {data, size}};
	shm_mq_result result;

	if (caller->line == NULL)
	{
		MemoryContext previous = MemoryContextSwitchTo(CurTransactionContext);

		caller->line = queue_pair_create(REPLY_BYTES);
		MemoryContextSwitchTo(previous);
		while (!caller->post(caller->stream_name, dsm_segment_handle(caller->line->segment)))
			doze(POST_RETRY_MS);
	}
	do
		result = shm_mq_sendv(caller->line->out, parts, size > 0 ? 2 : 1, true, true);
	while (result == SHM_MQ_WOULD_BLOCK && await_worker(caller));
	if (result == SHM_MQ_SUCCESS)
		do
			result = receive(caller->line, &code, &caller->reply);
		while (result == SHM_MQ_WOULD_BLOCK && await_worker(caller));
	if (result == SHM_MQ_SUCCESS)
		return (CallOutcome) code;
	call_hang_up(caller);
	return CALL_AGAIN;
}

void
call_hang_up(Caller *caller)
{
	if (caller->line != NULL)
		queue_pair_close(caller->line);
	caller->line = NULL;
}

static void
accept_caller(List **callees, dsm_handle handle)
{
	MemoryContext context =
		AllocSetContextCreate(TopMemoryContext, "cdc_bridge caller", ALLOCSET_SMALL_SIZES);
	MemoryContext previous = MemoryContextSwitchTo(context);
	Callee *callee = palloc0(sizeof(Callee));

	callee->context = context;
	callee->line = queue_pair_attach(handle);
	MemoryContextSwitchTo(TopMemoryContext);
	if (callee->line != NULL)
	{
		dsm_pin_mapping(callee->line->segment);
		*callees = lappend(*callees, callee);
	}
	else
		MemoryContextDelete(context);
	MemoryContextSwitchTo(previous);
}

void
call_reply(Callee *callee, CallOutcome outcome, const void *data, Size size)
{
	MemoryContext previous = MemoryContextSwitchTo(callee->context);
	CallCode code = outcome;

	Assert(callee->request.data != NULL && callee->reply.data == NULL);
	initStringInfo(&callee->reply);
	appendBinaryStringInfo(&callee->reply, (const char *) &code, sizeof(code));
	if (size > 0)
		appendBinaryStringInfo(&callee->reply, data, (int) size);
	callee->request.data = NULL;
	callee->goal = InvalidXLogRecPtr;
	MemoryContextSwitchTo(previous);
}

XLogRecPtr
call_goal(Callee *callee, const Source *source)
{
	Assert(callee->request.size == sizeof(XLogRecPtr));
	if (callee->goal == InvalidXLogRecPtr)
		callee->goal = source->find_end(*(const XLogRecPtr *) callee->request.data);
	return callee->goal;
}

static shm_mq_result
attend(Callee *callee, void (*serve)(Callee *callee))
{
	shm_mq_result result = SHM_MQ_SUCCESS;
	CallCode code = callee->kind;

	if (callee->request.data == NULL && callee->reply.data == NULL)
		result = receive(callee->line, &code, &callee->request);
	callee->kind = (CallKind) code;
	if (callee->request.data != NULL)
		serve(callee);
	if (callee->reply.data != NULL)
		result = shm_mq_send(callee->line->out, callee->reply.len, callee->reply.data, true, true);
	if (callee->reply.data != NULL && result == SHM_MQ_SUCCESS)
	{
		pfree(callee->reply.data);
		callee->reply.data = NULL;
	}
	return result;
}

bool
calls_serve(List **callees, void (*serve)(Callee *callee))
{
	dsm_handle handle = status_take_caller();
	bool waiting = false;
	ListCell *cell;

	if (handle != DSM_HANDLE_INVALID)
		accept_caller(callees, handle);
	foreach(cell, *callees)
	{
		Callee *callee = lfirst(cell);

		if (attend(callee, serve) != SHM_MQ_DETACHED)
		{
			waiting |= callee->request.data != NULL || callee->reply.data != NULL;
			continue;
		}
		*callees = foreach_delete_current(*callees, cell);
		queue_pair_close(callee->line);
		MemoryContextDelete(callee->context);
	}
	return waiting;
}
