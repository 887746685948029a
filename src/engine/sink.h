/*
 * sink.h
 *		What the engine asks of the server that takes the changes.
 *
 * A sink has some connections, numbered from 0, each of which runs one step of one batch at a time.
 * commit_order.h describes the steps.  The methods that say so may be NULL.
 */
#ifndef CDC_ENGINE_SINK_H
#define CDC_ENGINE_SINK_H

#include "engine/batch.h"
#include "engine/commit_order.h"

typedef struct StepStatus
{
	bool has_moved; /* a statement has ended since the last call */
	bool has_ended;
	StepOutcome outcome; /* once it has ended */
} StepStatus;

typedef struct Sink
{
	/* How long a batch waits for more while the target is idle and there is more to read. */
	int linger_ms;

	/* How often the checkpoint is stored while it moves over log that holds nothing to apply. */
	int checkpoint_ms;

	/*
	 * Sets the payload of a sealed and merged batch, in a memory context of the batch's.  Returns
	 * whether the batch has an early part.
	 */
	bool (*prepare)(Batch *batch);

	/*
	 * Called while no batch is in flight: the number of connections for this batch and those that
	 * follow it, or 0 for as many as before.
	 */
	int (*choose_connections)(const Batch *batch);

	/* Starts a step.  It may also run it to its end.  Throws for STEP_GIVE_UP. */
	void (*submit)(const Step *step, const Batch *batch);

	/* Never waits.  Throws the errors that another attempt at the step would not mend. */
	StepStatus (*poll)(int connection);

	/* Whether poll would find that the step has ended; cheap enough to ask every few changes. */
	bool (*has_ended)(int connection);

	/* Finds out what the oldest batch, which began at since, is waiting for. */
	void (*watch)(int connection, TimestampTz since);

	/* The batch is applied, and committed unless it continues.  It is about to be freed. */
	void (*finished)(const Batch *batch);

	/* Waits until a connection or the process's latch has news. */
	void (*sleep)(long timeout_ms);

	/*
	 * Commits all that was added, these syncpoints, and the schedule that says they are written.
	 * Returns the "syncpoints" report.
	 */
	char *(*write_syncpoints)(DueSyncpoints due, const Schedule *schedule);

	/* Called while the source is settled, for work besides batches, such as building indexes. */
	void (*step)(void);

	/*
	 * Reports what was committed at the target for the user to read here, such as rejected rows.
	 * Returns false while wait_for_sync must wait: for that, or for a check of the sink's own.
	 * May be NULL.
	 */
	bool (*settle)(void);
} Sink;

#endif
