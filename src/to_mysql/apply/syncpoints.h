/*
 * syncpoints.h
 *		Writes syncpoints at the target.
 */
#ifndef CDC_SYNCPOINTS_H
#define CDC_SYNCPOINTS_H

#include "engine/schedule.h"
#include "to_mysql/target/writer.h"

/* Before the first commit: reports those that the last worker may not have. */
extern void target_syncpoints_start(void);

/* The Sink's method. */
extern char *target_syncpoints_write(DueSyncpoints syncpoints, const Schedule *schedule);

/* Adds those that are due to the batch that is being sealed. */
extern void target_syncpoints_add(Writer *ending);

#endif
