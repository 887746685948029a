/*
 * lanes.h
 *		Runs sealed batches on the apply connections, as commit_order says.
 */
#ifndef CDC_LANES_H
#define CDC_LANES_H

#include "core/intake.h"
#include "to_mysql/apply/guard.h"
#include "to_mysql/target/watermark.h"

/* A batch's cargo: what it takes to apply it. */
typedef struct Delivery
{
	Watermark watermark;
	Writer early;
	Writer late;
	Writer ending; /* bookkeeping and COMMIT */

	/* Kept by lanes.c. */
	List *sifted_records;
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
