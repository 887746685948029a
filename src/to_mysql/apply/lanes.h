/*
 * lanes.h
 *		Runs sealed batches on the apply connections, as commit_order says.
 */
#ifndef CDC_LANES_H
#define CDC_LANES_H

#include "datatype/timestamp.h"

#include "core/batch.h"
#include "to_mysql/target/watermark.h"

/* A batch with what it takes to apply it.  It lives in the batch's memory context. */
typedef struct Delivery
{
	Batch *batch;
	TimestampTz oldest_commit; /* of its changes; 0 for none */
	List *records; /* for rejected_rows, known beforehand */
	bool is_first_piece; /* it begins its target transaction */
	bool continues; /* it does not commit */
	Watermark watermark;
	Writer early;
	Writer late;
	Writer ending; /* bookkeeping and COMMIT */

	/* Kept by lanes.c. */
	List *sifted_records;
	Writer record_statements;
} Delivery;

/* finished is called for each batch in order, and takes the batch's memory. */
extern void lanes_start(void (*finished)(Delivery *delivery));

/* The unfinished deliveries, oldest first. */
extern List *lanes_deliveries(void);
extern bool lanes_have_room(void);
extern void lanes_add(Delivery *delivery);

/* Collects finished steps and starts the next.  Throws what cannot be retried here. */
extern void lanes_pump(void);

/* Whether some step has finished; cheap enough to ask every few changes. */
extern bool lanes_need_pump(void);

/* The longest that the worker may sleep before it pumps again. */
extern long lanes_timeout(void);

#endif
