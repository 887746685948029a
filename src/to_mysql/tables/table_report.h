/*
 * table_report.h
 *		Tells the supervisor what table_status and column_map show.
 */
#ifndef CDC_TABLE_REPORT_H
#define CDC_TABLE_REPORT_H

#include "engine/batch.h"

/* Counts a batch that the target has taken. */
extern void table_report_count(const Batch *batch);

/* Reports the tables that changed; unless forced, only a few times a second. */
extern void table_report_send(bool force);

#endif
