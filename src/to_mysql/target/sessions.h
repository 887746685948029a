/*
 * sessions.h
 *		The worker's sessions at the target.
 */
#ifndef CDC_SESSIONS_H
#define CDC_SESSIONS_H

#include "engine/commit_order.h"
#include "engine/stream.h"
#include "mysql/inspect.h"

/* Its row fences the sessions.  bookkeeping.h names the other tables. */
#define OWNER_TABLE "_cdc_bridge_owner"

/* Sessions 0 to ORDER_MAX_CONNECTIONS - 1 apply batches. */
#define SESSION_INDEXES ORDER_MAX_CONNECTIONS
#define SESSION_CONTROL (ORDER_MAX_CONNECTIONS + 1)

/* The first opens the control session; the second creates the database if it is missing. */
extern void sessions_start(void);
extern void sessions_create_database(void);

/* The named lock that a session holds, as a literal. */
extern char *session_lock_name(const char *stream_id, int number);

/* Throws what a worker ends with once another has raised the epoch. */
extern void sessions_refuse_replaced(void) __attribute__((noreturn));

/* Ends a session of the stream's account, if it is still there. */
extern void session_kill(uint64 session_id);

/* Ends every session of this stream's earlier workers, and waits until they are gone. */
extern void sessions_evict_predecessors(void);

/*
 * Takes the next step to open a session, without waiting, so that session_get need not wait either.
 * Only once the predecessors are gone.
 */
extern void session_prepare(int number);

/* The session with that number, which is opened on first use and lasts as long as the process. */
extern Connection *session_get(int number);

/* Starts to open one more, which no later worker ends.  Each of its statements must name the epoch.
 */
extern Connection *session_start_unfenced(void);

/* All through the control session, which commits each statement by itself. */
extern const ServerInfo *target_server(void);
extern const char *target_database(void); /* in UTF-8 */
extern ResultSet *target_query(const char *sql);

/* For a statement that someone's lock must not hold up the stream with.  Returns how it failed. */
extern FailureKind target_run_briefly(const char *statement, const char *collation);

extern List *target_inspect_all(void);
extern TargetTable *target_inspect(const char *name);
extern TargetTable *target_inspect_fully(const char *name);
extern void target_read_attributes(const TargetTable *table);
extern char *target_show_create(const char *name);
extern bool target_has_rows(const char *name);

/*
 * Call repeatedly while a session runs a job that began at since.  Once that has taken a while, it
 * finds out why, for waiting_on, and counts a statement that is getting on as effort.  doing is
 * what to show in that case, or NULL.
 */
extern void session_watch(const Connection *connection, WaitCause cause, TimestampTz since,
						  const char *doing);

/* Called about every 100 ms while the worker waits for the control session. */
extern void (*session_idle_hook)(void);

#endif
