/*
 * background.h
 *		What all of the extension's background processes have in common.
 */
#ifndef CDC_BACKGROUND_H
#define CDC_BACKGROUND_H

#include "postmaster/bgworker.h"

/*
 * Describes a process of backend type "cdc_bridge <kind>", which is not restarted.  The first half
 * of bgw_extra is the caller's.  The process has this one's scope (see crash.h), or the one given.
 */
extern void background_describe(BackgroundWorker *worker, const char *kind, const char *function);
extern void background_set_scope(BackgroundWorker *worker, const char *scope);

/* Tells the process to end, and thaws it if it is frozen.  Does not wait. */
extern void background_terminate(BackgroundWorkerHandle *handle);

/*
 * Call first.  SIGTERM ends the process at its next check for interrupts, SIGHUP sets
 * ConfigReloadPending, and a crash is counted.
 */
extern void background_handle_signals(void);

/* For a main loop: ends the process or reloads the settings, if a signal asked for it. */
extern void background_process_interrupts(void);

/* Connects as the bootstrap superuser, with settings that no database or role can change. */
extern void background_connect(Oid database);

#endif
