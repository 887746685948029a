/*
 * apply_connections.h
 *		Runs sealed batches on the apply connections, as commit_order says.
 */
#ifndef CDC_TO_MYSQL_APPLY_APPLY_CONNECTIONS_H
#define CDC_TO_MYSQL_APPLY_APPLY_CONNECTIONS_H

#include "engine/batcher.h"
#include "to_mysql/apply/guard.h"
#include "to_mysql/target/watermark.h"

/* A batch's payload: what it takes to apply it. */
typedef struct Delivery
{
	Watermark watermark;
	Writer early;
	Writer late;
	Writer ending; /* bookkeeping and COMMIT */

	/* Kept by lanes.c. */
	List *isolated_records;
	Writer record_statements;
} Delivery;

extern void lanes_start(GuardTest is_same_table);
extern bool lanes_have_room(void);

/* Takes a batch that is being sealed, in a memory context of the batch's. */
extern void lanes_add(Batch *batch);

/* Collects finished steps and starts the next.  Throws what cannot be retried here. */
extern void lanes_pump(void);

/* Whether some step has finished; cheap enough to ask every few changes. */
extern bool lanes_need_pump(void);

/* The longest that the worker may sleep before it pumps again. */
extern long lanes_timeout(void);

#endif
