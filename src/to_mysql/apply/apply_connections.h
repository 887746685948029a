/*
 * apply_connections.h
 *		Runs the steps of batches on the sessions at MySQL.
 */
#ifndef CDC_TO_MYSQL_APPLY_APPLY_CONNECTIONS_H
#define CDC_TO_MYSQL_APPLY_APPLY_CONNECTIONS_H

#include "engine/batcher.h"
#include "engine/sink.h"
#include "to_mysql/apply/guard.h"
#include "to_mysql/target/writer.h"

/* A batch's payload: what it takes to apply it. */
typedef struct Delivery
{
	Writer early;
	Writer late;
	Writer ending; /* bookkeeping and COMMIT */

	/* Kept by apply_connections.c. */
	List *isolated_records;
	Writer record_statements;
} Delivery;

extern void apply_connections_start(const GuardHooks *hooks);

/* Methods of the Sink. */
extern int apply_connections_choose(const Batch *batch);
extern void apply_connections_submit(const Step *step, const Batch *batch);
extern StepStatus apply_connections_poll(int number);
extern bool apply_connections_have_ended(int number);
extern void apply_connections_watch(int number, TimestampTz since);

#endif
