/*
 * syncpoints.h
 *		Syncpoints and the scan cap, by the rules of engine/schedule.h.
 */
#ifndef CDC_FROM_MYSQL_SYNCPOINTS_H
#define CDC_FROM_MYSQL_SYNCPOINTS_H

#include "datatype/timestamp.h"

#include "engine/call.h"

/* All are called between groups. */
extern void binlog_syncpoints_before_transaction(TimestampTz commit_time);
extern void binlog_syncpoints_step(void);
extern void binlog_syncpoints_serve(Callee *callee);

#endif
