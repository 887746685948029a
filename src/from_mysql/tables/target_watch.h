/*
 * target_watch.h
 *		Acts on what target_log.c has recorded.
 */
#ifndef CDC_FROM_MYSQL_TARGET_WATCH_H
#define CDC_FROM_MYSQL_TARGET_WATCH_H

/* Between groups.  Looks once a second, or at once.  Throws for a column that is still narrow. */
extern void target_watch_step(bool at_once);

#endif
