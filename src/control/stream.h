/*
 * stream.h
 *		One stream's row in the catalog: finding it, locking it and marking it as changed.
 */
#ifndef CDC_STREAM_H
#define CDC_STREAM_H

#include "fmgr.h"

#include "core/direction.h"

typedef struct Stream
{
	char *name;
	char *slot_name;
	const Direction *direction;
	bool is_draft;
	bool is_running; /* as the user wants it */
	char *state; /* as stream_status shows it */
	char *options; /* JSON */
} Stream;

/* Throws unless a stream may have this name. */
extern void stream_check_name(const char *name);

/* The stream that the function's first argument names.  Throws if there is none. */
extern Stream *stream_find(FunctionCallInfo fcinfo);

/* Its name, leaving no lock on the catalog: for a function that will wait. */
extern char *stream_peek_name(FunctionCallInfo fcinfo);

/* As stream_find, after guard_writable, and locked to the end of the transaction.  Assigns no XID.
 */
extern Stream *stream_lock(FunctionCallInfo fcinfo);

/* Raises the revision, which restarts the worker at commit and retries a failed stream. */
extern void stream_changed(const Stream *stream);
extern void stream_set_running(const Stream *stream, bool running);

/* Makes the slot that a first start needs, or leaves that to the worker where it safely can. */
extern void stream_make_slot(const StreamConfig *config);

#endif
