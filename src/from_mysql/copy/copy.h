/*
 * copy.h
 *		Copies the tables that need it, in turns with the stream.
 */
#ifndef CDC_FROM_MYSQL_COPY_H
#define CDC_FROM_MYSQL_COPY_H

#include "access/xlogdefs.h"

/* Between groups.  Does what is due, and returns the position that reading must not pass. */
extern XLogRecPtr binlog_copy_step(void);

/* Whether all tables are copied, and it has no snapshot open. */
extern bool binlog_copy_is_idle(void);

#endif
