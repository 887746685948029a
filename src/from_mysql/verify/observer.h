/*
 * observer.h
 *		The worker's part in verify: it stands still at a snapshot's place in the binlog.
 */
#ifndef CDC_FROM_MYSQL_OBSERVER_H
#define CDC_FROM_MYSQL_OBSERVER_H

#include "engine/observer.h"

typedef struct BinlogDescription
{
	XLogRecPtr lsn; /* where the stream is held */
	Oid target;
	char definition_json[FLEXIBLE_ARRAY_MEMBER];
} BinlogDescription;

extern const ObserverMethods binlog_observer;

/* The position that reading must not pass, and the copy must wait; invalid if there is none. */
extern XLogRecPtr binlog_observer_limit(void);

#endif
