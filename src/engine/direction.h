/*
 * direction.h
 *		What the runtime and the SQL functions ask of a stream's direction.
 */
#ifndef CDC_ENGINE_DIRECTION_H
#define CDC_ENGINE_DIRECTION_H

#include "engine/sink.h"
#include "engine/source.h"
#include "model/config.h"

typedef struct Direction
{
	const char *name;

	/*
	 * The source is this server: the stream has a slot, its positions are in the WAL, and the
	 * supervisor writes its heartbeats.
	 */
	bool reads_wal;

	/* Every Problem on either server; changes nothing.  Not reaching MySQL is one more Problem. */
	List *(*check)(const StreamConfig *config);

	/* A TableReport for each table that the stream would take now. */
	List *(*plan)(const StreamConfig *config);

	/* In the transaction that first starts the stream, once its definition is saved; or NULL. */
	void (*begin)(const StreamConfig *config);

	/*
	 * In the worker of a server that is to replace the owner, before its slot is looked at: returns
	 * when it may.  NULL where this server is the target, and so needs nobody's leave.
	 */
	void (*await_turn)(const StreamConfig *config);

	/* What the worker's loop runs between. */
	const Source *source;
	const Sink *sink;

	/*
	 * Claims the sink, starts the tables and the pipeline from what that has stored, and has the
	 * source read from there.  Called outside a transaction, with no statement or lock timeout.
	 */
	void (*start)(void);

	/*
	 * Removes the stream's bookkeeping, as the transaction that dropped it commits.  Takes a few
	 * seconds at most, and only warns if MySQL cannot be reached.
	 */
	void (*forget)(const StreamConfig *config);

	const struct CutoverMethods *cutover; /* see cutover.h */
	const struct VerifyMethods *verify; /* see verify.h */
	const struct ObserverMethods *observer; /* see observer.h */
} Direction;

#endif
