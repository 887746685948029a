/*
 * rejected.h
 *		Carries the record of skipped and changed rows to cdc_bridge.rejected_rows, exactly once.
 */
#ifndef CDC_REJECTED_H
#define CDC_REJECTED_H

#include "access/xlogdefs.h"
#include "nodes/pg_list.h"

#include "engine/report.h"
#include "to_mysql/target/writer.h"

/* The statements that store records at the target, to commit with the batch they are about. */
extern void rejected_write(Writer *writer, List *records);

/* Says that such statements have committed. */
extern void rejected_note_commit(void);

/* Passes stored records on to the supervisor, a page at a time.  Returns true once none is left. */
extern bool rejected_forward(void);

#endif
