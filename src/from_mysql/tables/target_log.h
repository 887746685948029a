/*
 * target_log.h
 *		Records what other sessions do to the target tables, for target_watch.c.
 */
#ifndef CDC_FROM_MYSQL_TARGET_LOG_H
#define CDC_FROM_MYSQL_TARGET_LOG_H

/* Called once, in the postmaster. */
extern void target_log_install(void);

#endif
