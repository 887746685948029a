/*
 * dispatcher.h
 *		Runs sealed batches on the sink's connections, as commit_order.h says.
 */
#ifndef CDC_ENGINE_DISPATCHER_H
#define CDC_ENGINE_DISPATCHER_H

#include "engine/sink.h"

typedef struct Dispatcher Dispatcher;

/* In the current memory context, which must last as long as the process. */
extern Dispatcher *dispatcher_create(const Sink *sink);

extern bool dispatcher_has_room(const Dispatcher *dispatcher);

/* Takes a batch that is being sealed. */
extern void dispatcher_add(Dispatcher *dispatcher, Batch *batch);

/* Collects the steps that have ended, and starts the next.  Throws what cannot be retried here. */
extern void dispatcher_pump(Dispatcher *dispatcher);

/* Whether some step has ended; cheap enough to ask every few changes. */
extern bool dispatcher_needs_pump(const Dispatcher *dispatcher);

/* The longest that the worker may sleep before it pumps again, in milliseconds. */
extern long dispatcher_timeout(const Dispatcher *dispatcher);

#endif
