/*
 * window.h
 *		The changes to a leaf since a snapshot of it was asked for.
 */
#ifndef CDC_WINDOW_H
#define CDC_WINDOW_H

#include "model/change.h"
#include "to_mysql/copy/chunk.h"

/* There is one window.  It is kept in a temporary file, so it may be of any size. */
extern void window_clear(void);
extern void window_add(const Change *change, TransactionId xid);
extern bool window_is_empty(void);

/* Calls visit, in order, for each change that the chunk's snapshot does not see.  Its table is
 * unset. */
extern void window_replay(const Chunk *chunk, void (*visit)(Change *change, void *state),
						  void *state);

#endif
