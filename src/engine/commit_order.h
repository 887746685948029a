/*
 * commit_order.h
 *		Decides which batch runs on which connection, and when.  No I/O, no PostgreSQL header.
 *
 * Batches are numbered consecutively.  Each has an early part, which touches no row of any earlier
 * uncommitted batch, and a late part.  Early parts run at once, each on its own connection.  Only
 * the head, the oldest unfinished batch, runs its late part and commits.
 */
#ifndef CDC_ENGINE_COMMIT_ORDER_H
#define CDC_ENGINE_COMMIT_ORDER_H

#include <stdbool.h>
#include <stdint.h>

#define ORDER_MAX_CONNECTIONS 32

typedef enum StepKind
{
	STEP_EARLY, /* run the early part, and leave the transaction open */
	STEP_LATE, /* run the late part, then commit unless the batch continues */
	STEP_WHOLE, /* both of these */
	STEP_ROLLBACK, /* roll the connection's transaction back */
	STEP_ISOLATE, /* undo this batch's work, apply it change by change, and end as STEP_LATE does */
	STEP_GIVE_UP /* the head met a conflict that cannot be retried here; no step follows */
} StepKind;

typedef struct Step
{
	StepKind kind;
	int64_t batch;
	int connection;
} Step;

typedef enum StepOutcome
{
	OUTCOME_DONE,
	OUTCOME_CONFLICT, /* a deadlock or a lock wait timeout */
	OUTCOME_REJECTED /* the target refused some row; never the outcome of STEP_ISOLATE */
} StepOutcome;

typedef struct CommitOrder CommitOrder;

/* The caller provides commit_order_size() bytes.  Times are in microseconds. */
extern unsigned long commit_order_size(void);
extern void commit_order_init(CommitOrder *order, int connections, int max_retries,
							  int64_t first_batch, uint64_t seed);

/* There is room for one batch more than there are connections. */
extern bool commit_order_has_room(const CommitOrder *order);

/*
 * Adds the next batch.  One that continues is a piece of a large transaction: it is not committed,
 * and the next batch goes on in its target transaction.  Pieces, the last included, run only as the
 * head, and nothing behind them starts early.
 */
extern void commit_order_add(CommitOrder *order, bool has_early_part, bool continues);

/* Returns a step to start now, if there is one.  Call until it returns false. */
extern bool commit_order_next(CommitOrder *order, int64_t now, Step *step);
extern void commit_order_finish(CommitOrder *order, int connection, StepOutcome outcome,
								int64_t now);

/*
 * Says that a statement has ended on the connection.  A head that ends none for a while may wait
 * for a lock of a later batch, which waits for its turn: a cycle that InnoDB cannot see.  The later
 * batches are then rolled back, and batches run one at a time for a while.
 */
extern void commit_order_note_statement(CommitOrder *order, int connection, int64_t now);

/* The low-water mark: this batch and all before it are finished. */
extern int64_t commit_order_finished(const CommitOrder *order);

/* When commit_order_next may have a step even if nothing finishes; INT64_MAX for never. */
extern int64_t commit_order_deadline(const CommitOrder *order);

#endif
