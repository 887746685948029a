/*
 * source.h
 *		What the worker's loop asks of the server whose changes it reads.
 *
 * A source hands its changes to pipeline.h.  The engine knows a position only as a number that the
 * source gives, which is above 0 and rises along the log.  It is an XLogRecPtr in type alone, and
 * need not say where the log is to be read: the source's resume point does that, and may have any
 * form and length.
 *
 * The methods that say so may be NULL.
 */
#ifndef CDC_ENGINE_SOURCE_H
#define CDC_ENGINE_SOURCE_H

#include "access/xlogdefs.h"
#include "datatype/timestamp.h"

#include "core/json.h"

typedef struct Source
{
	const char *log_name; /* what users call its log */

	/*
	 * A position as the stream's errors spell it, for skip_transaction; InvalidXLogRecPtr for other
	 * text.  May set *text to that spelling.  Called outside the worker.
	 */
	XLogRecPtr (*parse_position)(const char **text);
	const char *example_position;

	/*
	 * The resume point: all that the source needs to go on from where it has read to, which is the
	 * position lsn.  save_position adds it to an open JSON object, under "position" as users see it
	 * and under any keys that checkpoint.c does not use.  load_position gets that object back, or
	 * NULL before the first commit.  Both may be NULL if the sink stores no more than the number.
	 */
	void (*save_position)(StringInfo state, XLogRecPtr lsn);
	void (*load_position)(JsonbContainer *state);

	/* Reads a bounded amount of the log.  Returns whether there may be more to read at once. */
	bool (*read)(void);

	/* Whether reading stands between transactions, with the tables known as of that position. */
	bool (*is_settled)(void);

	/* Called while the source is settled: gets on with the copy, and with any upkeep of its own. */
	void (*step)(void);

	/* The time up to which all of the source's commits have been read; 0 if there is more to read.
	 */
	TimestampTz (*caught_up_at)(void);

	/*
	 * A position after all that was committed before a SQL function was called, which saw this
	 * server's WAL end at wal_end.  sync_goal is asked again in each round, with is_new the first
	 * time, and returns PG_UINT64_MAX while it cannot tell.
	 */
	XLogRecPtr (*find_end)(XLogRecPtr wal_end);
	XLogRecPtr (*sync_goal)(XLogRecPtr wal_end, bool is_new);

	/* Adds to stream_status what only the source knows, before it is published.  May be NULL. */
	void (*update_status)(void);

	/*
	 * Ends a round of the loop: confirms the applied position or sends a heartbeat and, unless read
	 * can go on, waits with pipeline_sleep for at most timeout_ms.  more is what read returned.
	 */
	void (*end_round)(bool more, long timeout_ms);
} Source;

#endif
