/*
 * stream.h
 *		One stream's row in the catalog: finding it, locking it and marking it as changed.
 */
#ifndef CDC_STREAM_H
#define CDC_STREAM_H

#include "fmgr.h"

#include "engine/direction.h"

typedef struct Stream
{
	char *name;
	char *slot_name;
	char *direction_name;
	const Direction *direction; /* only stream_lock_any leaves it NULL, if no library has it */
	int64 revision;
	bool is_draft;
	bool is_cut_over;
	bool is_running; /* as the user wants it */
	bool is_anothers; /* it is in standby, or would be if it were started */
	bool awaits_upgrade; /* between prepare_upgrade and finish_upgrade */
	char *state; /* as stream_status shows it */
	char *options; /* JSON */
} Stream;

/* Throws unless a stream may have this name. */
extern void stream_check_name(const char *name);

/* The stream that the function's first argument names.  Throws unless it exists and has not been
 * cut over. */
extern Stream *stream_find(FunctionCallInfo fcinfo);

/* Its name, leaving no lock on the catalog: for a function that will wait. */
extern char *stream_peek_name(FunctionCallInfo fcinfo);

/* As stream_find, after guard_writable, and locked to the end of the transaction.  Assigns no XID.
 */
extern Stream *stream_lock(FunctionCallInfo fcinfo);

/* The same, but also takes one that has been cut over or has lost its library. */
extern Stream *stream_lock_any(FunctionCallInfo fcinfo);

/* Raises the revision, which restarts the worker at commit and retries a failed stream. */
extern void stream_changed(const Stream *stream);
extern void stream_set_running(const Stream *stream, bool running);

/* As SlotMethods.ensure; true for a direction that has no slot. */
extern bool stream_ensure_slot(const Direction *direction, const char *slot_name);

/* Makes the slot that a first start needs, or leaves that to the worker where it safely can. */
extern void stream_make_slot(const StreamConfig *config);

/* Checks a draft, and makes what its first start needs. */
extern void stream_prepare_draft(const Stream *stream, const StreamConfig *config);

/* Throws if the direction lacks the methods that the feature needs. */
extern void stream_require_methods(const Direction *direction, const void *methods,
								   const char *feature);

/* For an ereport, in place of errhint. */
extern int stream_hint_start(const Stream *stream);

extern void stream_refuse_draft(const Stream *stream);

/* Throws between prepare_upgrade and finish_upgrade. */
extern void stream_refuse_during_upgrade(const Stream *stream);

/* Tells the caller that what was asked for waits for start_stream, if it does. */
extern void stream_notice_if_stopped(const Stream *stream, const char *what_happens);

/* Does for a draft what the supervisor and the worker do for a stream: keeps its rules current. */
extern void stream_tidy_draft(const char *name);

#endif
