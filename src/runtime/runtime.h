/*
 * runtime.h
 *		What the SQL functions ask of the background processes.
 */
#ifndef CDC_RUNTIME_H
#define CDC_RUNTIME_H

#include "datatype/timestamp.h"

#include "engine/call.h"
#include "engine/direction.h"

/* Whether the library was preloaded.  All else here but runtime_check throws if it was not. */
extern bool runtime_is_loaded(void);

/* Appends a Problem for each server setting or free resource that one more stream would lack. */
extern void runtime_check(List **problems, const Direction *direction);

/* A new stream's slot name, and half the free space of the WAL's disk. */
extern char *runtime_slot_name(const char *stream_name, const char *stream_id);
extern int64 runtime_default_wal_limit(void);

/* Whether runtime_slot_name could have made it. */
extern bool runtime_is_slot_name(const char *name);

/*
 * Call before changing a stream's definition or creating its slot; it assigns no XID.  Holds the
 * stream's lock to the end of the transaction, which keeps the supervisor from starting its worker
 * or taking its slot for an orphan, and wakes the supervisor when the transaction ends.
 */
extern void runtime_lock_stream(const char *slot_name);

/* Ends any pause after a crash that holds up the stream.  Returns whether there was one. */
extern bool runtime_end_crash_pauses(const char *slot_name);

/* Ends the stream's worker and waits, a few seconds at most.  Needs the stream's lock. */
extern void runtime_stop_worker(const char *slot_name);

/*
 * Just before this transaction commits, if the stream is gone, cut over or awaits an upgrade by
 * then: stops its worker, drops its slot and, unless config is NULL, has the target forget it.
 * direction is NULL if its library is not loaded.
 */
extern void runtime_drop_at_commit(const char *slot_name, const Direction *direction,
								   const StreamConfig *config);

extern void runtime_refuse_cut_over(const char *stream_name) __attribute__((noreturn));

/* wait_for_sync, for a stream that exists.  timeout is in microseconds, PG_INT64_MAX for none. */
extern void runtime_wait_for_sync(const char *stream_name, int64 timeout);

/* For a conversation with the stream's worker. */
extern Caller runtime_caller(const char *stream_name);

#endif
