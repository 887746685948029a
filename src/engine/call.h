/*
 * call.h
 *		A SQL function's conversation with a stream's worker.
 *
 * A message is a JSON object, its terminator and, at the next MAXALIGN, any bytes.  Each request
 * gets one reply.
 */
#ifndef CDC_ENGINE_CALL_H
#define CDC_ENGINE_CALL_H

#include "core/json.h"
#include "core/queue_pair.h"
#include "model/config.h"

typedef struct Message
{
	JsonbContainer *json;
	const char *bytes; /* valid until the next message on its line */
	Size size;
} Message;

/*
 * Throws if the stream will not have a worker without the user's doing.  Else leaves the line's
 * handle for the worker, unless that is DSM_HANDLE_INVALID; returns false if it cannot just now.
 */
typedef bool (*CallPoster)(const char *stream_name, dsm_handle handle);

typedef struct Caller
{
	const char *stream_name;
	CallPoster post;
	StreamConfig *(*load_config)(
		const char *stream_name); /* as it is by now; throws if it is gone */
	QueuePair *line; /* NULL to begin with */
} Caller;

/*
 * Waits for the reply.  Returns false if the worker has ended, and with it all that it knew of the
 * conversation; the next request goes to its successor.  bytes may be NULL.
 */
extern bool call_ask(Caller *caller, const char *json, const StringInfoData *bytes, Message *reply);
extern void call_hang_up(Caller *caller);

/* The worker's end. */
typedef struct Callee
{
	MemoryContext context; /* goes when the caller does, and may take reset callbacks */
	Message request;
	void *state; /* the server's */

	QueuePair *line;
	MemoryContext request_context;
	StringInfoData reply; /* has data while it is being sent */
} Callee;

/*
 * Never waits.  Calls serve for each request that has no reply yet, again at every call until it
 * has.  Returns whether any caller is waiting.
 */
extern bool calls_serve(void (*serve)(Callee *callee));
extern void call_reply(Callee *callee, const char *json, const StringInfoData *bytes);

#endif
