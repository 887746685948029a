/*
 * heartbeat.h
 *		The stream's heartbeat, a row in a table of MySQL's.
 */
#ifndef CDC_FROM_MYSQL_HEARTBEAT_H
#define CDC_FROM_MYSQL_HEARTBEAT_H

#include "from_mysql/tables/scope.h"

/* Starts a beat if one is due, or sees how the last has gone.  Never waits for a beat. */
extern void beat_step(void);

/* When beat_step is due next, in milliseconds from now. */
extern long beat_timeout(void);

/* Deletes the stream's row, if MySQL can be reached within seconds and is no replica. */
extern void beat_forget(const StreamConfig *config);

#endif
