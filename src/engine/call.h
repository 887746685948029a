/*
 * call.h
 *		Another process's conversation with a stream's worker.  Each request gets one reply.
 */
#ifndef CDC_ENGINE_CALL_H
#define CDC_ENGINE_CALL_H

#include "core/queue_pair.h"
#include "engine/source.h"
#include "model/config.h"

/* Each with its request's data, and after the arrow its reply's. */
typedef enum CallKind
{
	CALL_SYNCPOINT, /* the end of this server's WAL -> the "syncpoints" report */

	/* observer.h describes these. */
	CALL_LIST_TABLES, /* -> an array of table ids */
	CALL_OBSERVE, /* ObserveRequest -> the table's description */
	CALL_REACH, /* the place of the source's snapshot */
	CALL_COLLECT, /* -> the changes since CALL_OBSERVE */
	CALL_REPAIR, /* rows to write or remove */
	CALL_RECOPY, /* a table id */
	CALL_CATCH_UP, /* the end of this server's WAL */
	CALL_AWAIT_COPIES
} CallKind;

typedef enum CallOutcome
{
	CALL_DONE,
	CALL_AGAIN, /* the worker has ended, or what the conversation was about has changed */
	CALL_NO_TABLE, /* the table is not in the stream */
	CALL_ELSEWHERE /* the caller is connected to another server than the worker is */
} CallOutcome;

/* The data is MAXALIGNed, and valid until the next message on its line. */
typedef struct CallData
{
	const void *data;
	Size size;
} CallData;

/*
 * Throws if the stream will not have a worker without the user's doing.  Else leaves the line's
 * handle for the worker, unless that is DSM_HANDLE_INVALID; returns false if it cannot just now.
 */
typedef bool (*CallPoster)(const char *stream_name, dsm_handle handle);

typedef struct Caller
{
	const char *stream_name;
	CallPoster post;

	/* The stream's definition as it is by now; throws if the stream is gone. */
	StreamConfig *(*load_config)(const char *stream_name);

	QueuePair *line; /* NULL to begin with; lasts no longer than the transaction */
	CallData reply;
} Caller;

/*
 * Waits for the reply.  If the worker ends, so does all that it knew of the conversation, and the
 * next request goes to its successor.
 */
extern CallOutcome call_ask(Caller *caller, CallKind kind, const void *data, Size size);
extern void call_hang_up(Caller *caller);

/* The worker's end. */
typedef struct Callee
{
	MemoryContext context; /* is deleted when the caller hangs up */
	CallKind kind;
	CallData request; /* its data is NULL once it is answered */
	struct Observer *observer; /* or NULL */

	/* Kept by call.c. */
	QueuePair *line;
	XLogRecPtr goal;
	StringInfoData reply; /* has data while it is being sent */
} Callee;

/*
 * Adds new callers to the list, which is in TopMemoryContext.  Calls serve for each request that
 * has no reply yet, again at every call until it has.  Returns whether any caller is waiting.
 */
extern bool calls_serve(List **callees, void (*serve)(Callee *callee));
extern void call_reply(Callee *callee, CallOutcome outcome, const void *data, Size size);

/* For a request that names the WAL's end: a position after all that was committed by then. */
extern XLogRecPtr call_goal(Callee *callee, const Source *source);

#endif
