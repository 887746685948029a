/*
 * owner.h
 *		The owner's row at the target: who may write, in which epoch, and when it was last heard of.
 */
#ifndef CDC_OWNER_H
#define CDC_OWNER_H

#include "model/config.h"
#include "mysql/connection.h"

typedef enum Turn
{
	TURN_VACANT, /* the target names no owner */
	TURN_OWN, /* the stream is this server's, or the user said take_over */
	TURN_SUCCESSION /* the primary that this server was promoted from has fallen silent */
} Turn;

/*
 * Waits, only reading, until this server may take the stream.  If it never may, has that recorded
 * and ends the worker.
 */
extern Turn owner_await_turn(void);

/*
 * Creates the bookkeeping if need be, raises the epoch and ends all earlier workers' sessions.
 * From then on, stream_publish checks in, and throws if this worker has been replaced.
 * Returns false if the row is no longer as owner_await_turn last saw it.
 */
extern bool owner_take(void);
extern bool owner_has_taken(void);

/* For any process: whether the target names this server.  A failure stays the connection's. */
extern bool owner_is_this_server(Connection *connection, const StreamConfig *config);

/*
 * Removes the stream's bookkeeping from the target, if this server owns it.  Takes a few seconds at
 * most, and only warns if MySQL cannot be reached.
 */
extern void owner_forget(const StreamConfig *config);

#endif
