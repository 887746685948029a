/*
 * prerequisites.h
 *		The words for what the server lacks, where they are needed outside runtime_check.
 */
#ifndef CDC_PREREQUISITES_H
#define CDC_PREREQUISITES_H

#define NOT_PRELOADED_MESSAGE "cdc_bridge is not loaded through shared_preload_libraries"
#define NO_PROCESS_MESSAGE "max_worker_processes leaves no process free for the stream"
#define PREREQUISITES_SPARE 4 /* what a hint adds to a limit */

extern void prerequisites_require_preloaded(void);
extern char *prerequisites_process_hint(void);
extern char *prerequisites_restart_hint(const char *setting, const char *value);

/* NULL if the list setting names the library.  Else its items and the library, as SQL literals. */
extern char *prerequisites_list_with_library(const char *value);

#endif
