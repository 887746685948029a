/*
 * observer.h
 *		The worker's part in verify.  verify.c has the order of the requests.
 *
 * A table's description, a snapshot's place, the changes and the repairs mean nothing to the
 * engine.  They pass between a direction's ObserverMethods and its VerifyMethods.
 */
#ifndef CDC_ENGINE_OBSERVER_H
#define CDC_ENGINE_OBSERVER_H

#include "engine/call.h"
#include "engine/tables.h"

typedef struct ObserveRequest
{
	Oid table;
	bool will_repair;
	uint64 session; /* this and the next as in VerifySession */
	char server[FLEXIBLE_ARRAY_MEMBER];
} ObserveRequest;

/* One caller's watch on one table.  A direction's own record begins with this. */
typedef struct Observer
{
	Oid table;
	bool will_repair;
	uint64 session;
	MemoryContextCallback on_end;
} Observer;

/* All are called between source transactions. */
typedef struct ObserverMethods
{
	Size size; /* of the direction's record, which is zeroed */

	/* The identity of the other server that the worker is connected to. */
	const char *(*server)(void);

	/* Whether the table can be observed now.  If not, this is asked again in the next round. */
	bool (*is_ready)(StreamTable *table);

	/* Starts to watch the table, in the observer's memory context, and describes it. */
	void (*begin)(Observer *observer, StringInfo description);

	/* Returns whether the sink has committed all that the source's snapshot sees, or never will. */
	bool (*reach)(Observer *observer, const void *place);

	/* Gives the changes that the snapshots may differ by.  Returns false if that is not known. */
	bool (*collect)(Observer *observer, StringInfo changes);

	/* Adds repairs to the pipeline.  Returns false if it left any out.  NULL with add_repair. */
	bool (*repair)(Observer *observer, const CallData *repairs);

	MemoryContextCallbackFunction end; /* gets the observer */
	void (*recopy)(StreamTable *table, const char *reason);
} ObserverMethods;

extern void observer_serve(Callee *callee);

#endif
