/*
 * wal.h
 *		A point in the WAL that every visible commit lies before.
 */
#ifndef CDC_WAL_H
#define CDC_WAL_H

#include "access/xlogdefs.h"

/* Flushes all WAL that has been inserted, and returns where its last record ends. */
extern XLogRecPtr wal_flush_inserted(void);

/* Where the WAL ended that the server started from.  Call before its next checkpoint. */
extern XLogRecPtr wal_end_at_start(void);

#endif
