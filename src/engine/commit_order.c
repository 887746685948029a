/*
 * commit_order.c
 *		The rules by which batches share the connections and commit in order.
 *
 * Each batch has an early part, which shares no row with the unfinished batches before it, and a
 * late part.  The oldest unfinished batch is the head.  A batch is in one of these states:
 *
 *   waiting    It holds no connection.  It may start its early part once, or run whole as the head.
 *   running    A step of it is under way on its connection.
 *   open       Its early part is done, and its transaction waits for the batch to become the head.
 *   doomed     Its work must be rolled back as soon as no step runs.  It then waits again.
 *   finished   It has run its late part as the head and has committed, so it leaves the ring.
 *
 * For example, take two connections.  Batch 1 updates rows a and b, and batch 2 updates b and c.
 * Batch 1 is the head and runs whole on connection 0.  Meanwhile batch 2 updates c on connection 1,
 * and stays open.  When batch 1 has committed, batch 2 is the head: it updates b, and commits.
 *
 * Now suppose that the update of c has locked a gap which batch 1 needs.  Batch 1 waits for that
 * lock, and batch 2 waits for its turn.  The target sees only one of these waits, so it finds no
 * deadlock.  When the head has been silent for too long, batch 2 is doomed and rolled back.
 * Batch 1 then commits, and batch 2 runs whole.
 *
 * The order is safe because only the head commits.  An early part is safe whatever becomes of the
 * batches before it, because it shares no row with them.  It may still share a lock with them, or
 * be refused because their changes are missing.  So the failure of an early part proves nothing,
 * and only the head's failures count.  A head that fails gets the target to itself: every later
 * batch is rolled back, and none starts before the head has finished.
 *
 * The head always finds a connection, since it is served first and the head before it left one.
 */
#include <assert.h>
#include <string.h>

#include "core/backoff.h"
#include "engine/commit_order.h"

#define MILLISECOND INT64_C(1000)
#define SECOND (1000 * MILLISECOND)

#define FIRST_BACKOFF (10 * MILLISECOND)
#define MAX_BACKOFF (2 * SECOND)

/* How long the head may be silent.  The cap is well below the session's lock wait timeout. */
#define MIN_PATIENCE SECOND
#define MAX_PATIENCE (10 * SECOND)

/* How long batches run one at a time after that.  It doubles while the trouble keeps returning. */
#define FIRST_SERIAL_SPELL (4 * SECOND)
#define MAX_SERIAL_SPELL (256 * SECOND)

#define RING_SIZE (ORDER_MAX_CONNECTIONS + 1)
#define NO_CONNECTION (-1)

typedef struct QueuedBatch
{
	bool may_start_early;
	bool continues;
	bool is_piece;
	int connection; /* that holds its work, or NO_CONNECTION */
	bool running;
	StepKind step; /* the last one started */
	bool must_roll_back; /* as soon as it is not running */
} QueuedBatch;

/* What is known about the head; it starts afresh with each. */
typedef struct Head
{
	bool alone; /* no later batch may hold a connection */
	bool rejected;
	bool hopeless;
	int conflicts;
	int64_t retry_at;
	int64_t heard_at;
} Head;

struct CommitOrder
{
	int connections;
	int max_retries;
	uint64_t random;

	int64_t first; /* the head's number */
	int count;
	int first_slot;
	QueuedBatch ring[RING_SIZE];
	Head head;
	bool last_continues; /* the batch added last */
	int continued_on; /* the connection that holds a large transaction's earlier pieces */
	bool gave_up;

	int64_t slow_statement; /* a decaying maximum of the time that the head's statements take */
	int64_t serial_until;
	int serial_spells; /* in close succession */
};

unsigned long
commit_order_size(void)
{
	return sizeof(CommitOrder);
}

void
commit_order_init(CommitOrder *order, int connections, int max_retries, int64_t first_batch,
				  uint64_t seed)
{
	assert(connections > 0);
	memset(order, 0, sizeof(CommitOrder));
	order->connections = connections < ORDER_MAX_CONNECTIONS ? connections : ORDER_MAX_CONNECTIONS;
	order->max_retries = max_retries;
	order->random = seed;
	order->first = first_batch;
	order->continued_on = NO_CONNECTION;
}

/* Positions count from the head, which is 0. */
static int
slot_of(const CommitOrder *order, int position)
{
	return (order->first_slot + position) % RING_SIZE;
}

static QueuedBatch *
entry_at(CommitOrder *order, int position)
{
	return &order->ring[slot_of(order, position)];
}

/* The position of the batch that holds the connection, or -1. */
static int
holder_of(const CommitOrder *order, int connection)
{
	for (int position = 0; position < order->count; position++)
		if (order->ring[slot_of(order, position)].connection == connection)
			return position;
	return -1;
}

static int
free_connection(const CommitOrder *order)
{
	if (order->continued_on != NO_CONNECTION)
		return order->continued_on;
	for (int connection = 0; connection < order->connections; connection++)
		if (holder_of(order, connection) < 0)
			return connection;
	return NO_CONNECTION;
}

static bool
later_batch_is_open(const CommitOrder *order)
{
	for (int position = 1; position < order->count; position++)
		if (order->ring[slot_of(order, position)].connection != NO_CONNECTION)
			return true;
	return false;
}

bool
commit_order_has_room(const CommitOrder *order)
{
	return order->count <= order->connections;
}

void
commit_order_add(CommitOrder *order, bool has_early_part, bool continues)
{
	assert(commit_order_has_room(order));
	*entry_at(order, order->count++) = (QueuedBatch){.may_start_early = has_early_part,
													 .continues = continues,
													 .is_piece = continues || order->last_continues,
													 .connection = NO_CONNECTION};
	order->last_continues = continues;
}

static void
leave_head_alone(CommitOrder *order)
{
	order->head.alone = true;
	for (int position = 1; position < order->count; position++)
	{
		QueuedBatch *entry = entry_at(order, position);

		if (entry->connection != NO_CONNECTION)
			entry->must_roll_back = true;
	}
}

/* When the head's silence will look like a wait for a later batch. */
static int64_t
suspicion_time(const CommitOrder *order)
{
	int64_t patience = MIN_PATIENCE + 3 * order->slow_statement;

	if (!order->ring[order->first_slot].running || order->head.alone || !later_batch_is_open(order))
		return INT64_MAX;
	return order->head.heard_at + (patience < MAX_PATIENCE ? patience : MAX_PATIENCE);
}

static void
break_cycle(CommitOrder *order, int64_t now)
{
	if (now - order->serial_until > MAX_SERIAL_SPELL)
		order->serial_spells = 0;
	order->serial_until =
		now + backoff_delay(++order->serial_spells, FIRST_SERIAL_SPELL, MAX_SERIAL_SPELL, 1);
	leave_head_alone(order);
}

static bool
start(CommitOrder *order, int position, StepKind kind, Step *step)
{
	QueuedBatch *entry = entry_at(order, position);

	assert(!entry->running && (position == 0 || kind == STEP_EARLY || kind == STEP_ROLLBACK));
	if (entry->connection == NO_CONNECTION)
		entry->connection = free_connection(order);
	assert(entry->connection == NO_CONNECTION ? position > 0
											  : holder_of(order, entry->connection) == position);
	if (entry->connection == NO_CONNECTION)
		return false;
	entry->running = true;
	entry->step = kind;
	entry->may_start_early = false;
	*step = (Step){kind, order->first + position, entry->connection};
	return true;
}

static bool
next_rollback(CommitOrder *order, Step *step)
{
	for (int position = 0; position < order->count; position++)
	{
		const QueuedBatch *entry = entry_at(order, position);

		if (entry->must_roll_back && !entry->running)
			return start(order, position, STEP_ROLLBACK, step);
	}
	return false;
}

/* Only after a failure does the head wait for the others: it then holds no lock that they need. */
static bool
head_may_start(const CommitOrder *order)
{
	bool has_failed = order->head.rejected || order->head.conflicts > 0;

	return !order->ring[order->first_slot].running && !(has_failed && later_batch_is_open(order));
}

static bool
next_for_head(CommitOrder *order, int64_t now, Step *step)
{
	if (!head_may_start(order) || now < order->head.retry_at)
		return false;
	order->head.heard_at = now;
	if (order->head.rejected)
		return start(order, 0, STEP_ISOLATE, step);
	return start(order, 0, entry_at(order, 0)->connection == NO_CONNECTION ? STEP_WHOLE : STEP_LATE,
				 step);
}

static bool
next_early(CommitOrder *order, int64_t now, Step *step)
{
	if (order->head.alone || now < order->serial_until)
		return false;
	for (int position = 0; position < order->count; position++)
	{
		const QueuedBatch *entry = entry_at(order, position);

		if (entry->is_piece)
			break;
		if (position > 0 && entry->may_start_early)
			return start(order, position, STEP_EARLY, step);
	}
	return false;
}

bool
commit_order_next(CommitOrder *order, int64_t now, Step *step)
{
	if (order->count == 0 || order->gave_up)
		return false;
	if (order->head.hopeless)
	{
		order->gave_up = true;
		return start(order, 0, STEP_GIVE_UP, step);
	}
	if (now >= suspicion_time(order))
		break_cycle(order, now);
	return next_rollback(order, step) || next_for_head(order, now, step) ||
		   next_early(order, now, step);
}

static void
retire_head(CommitOrder *order, int64_t now)
{
	const QueuedBatch *entry = entry_at(order, 0);

	order->continued_on = entry->continues ? entry->connection : NO_CONNECTION;
	order->first_slot = slot_of(order, 1);
	order->first++;
	order->count--;
	order->head = (Head){.heard_at = now};
}

/* From 0 to 1, by Knuth's linear congruential generator. */
static double
jitter(CommitOrder *order)
{
	order->random = order->random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
	return (double) (order->random >> 32) / UINT32_MAX;
}

static void
head_met_conflict(CommitOrder *order, int64_t now)
{
	QueuedBatch *entry = entry_at(order, 0);
	Head *head = &order->head;

	/* Rolling a piece back would take the pieces before it along, and those are gone. */
	head->hopeless = entry->is_piece || head->conflicts++ >= order->max_retries;
	head->rejected = false;
	head->retry_at =
		now + backoff_delay(head->conflicts, FIRST_BACKOFF, MAX_BACKOFF, jitter(order));
	entry->must_roll_back = true;
	leave_head_alone(order);
}

static void
head_was_rejected(CommitOrder *order)
{
	order->head.rejected = true;
	leave_head_alone(order);

	/* An early part that is still running may wait for the head's locks, and so never end. */
	for (int position = 1; position < order->count; position++)
		if (entry_at(order, position)->running && entry_at(order, position)->step == STEP_EARLY)
			entry_at(order, 0)->must_roll_back = true;
}

void
commit_order_finish(CommitOrder *order, int connection, StepOutcome outcome, int64_t now)
{
	int position = holder_of(order, connection);

	if (position < 0 || order->gave_up)
		return;

	QueuedBatch *entry = entry_at(order, position);

	assert(entry->running);
	assert(position == 0 || entry->step == STEP_EARLY || entry->step == STEP_ROLLBACK);
	entry->running = false;
	if (entry->step == STEP_ROLLBACK)
	{
		entry->must_roll_back = false;
		entry->connection = NO_CONNECTION;
	}
	else if (entry->step == STEP_EARLY)
		entry->must_roll_back |= outcome != OUTCOME_DONE;
	else if (outcome == OUTCOME_DONE)
		retire_head(order, now);
	else if (outcome == OUTCOME_CONFLICT)
		head_met_conflict(order, now);
	else
		head_was_rejected(order);
}

void
commit_order_note_statement(CommitOrder *order, int connection, int64_t now)
{
	if (holder_of(order, connection) != 0)
		return;

	int64_t taken = now - order->head.heard_at;

	/* A statement that may have waited for a later batch says nothing about the target's pace. */
	order->slow_statement -= order->slow_statement / 16;
	if (!order->head.alone && taken > order->slow_statement)
		order->slow_statement = taken;
	order->head.heard_at = now;
}

int64_t
commit_order_finished(const CommitOrder *order)
{
	return order->first - 1;
}

int64_t
commit_order_deadline(const CommitOrder *order)
{
	if (order->count == 0 || order->gave_up)
		return INT64_MAX;
	if (head_may_start(order))
		return order->head.retry_at;
	return suspicion_time(order);
}
