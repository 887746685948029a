/*
 * commit_order_model.c
 *		Drives commit_order through seeded interleavings, against a model of InnoDB.
 *
 * Each statement takes a lock and keeps it to the end of its transaction.  Some locks are rows,
 * which decide what is early and what is late; the others are gaps, which nobody foresees.  The
 * model finds deadlocks among running statements, as InnoDB does, but has no lock wait timeout: a
 * cycle that commit_order does not break fails the test.
 *
 * usage: commit_order_model FIRST_SEED LAST_SEED
 */
#include <inttypes.h>
#include <string.h>

#include "engine/commit_order.h"

#include "check.h"

#define BATCHES 60
#define FIRST_BATCH 1000
#define ROWS 24
#define LOCKS (ROWS + 4)
#define MAX_STATEMENTS 5
#define NOBODY (-1)
#define NEVER INT64_MAX

typedef struct Batch
{
	int locks[MAX_STATEMENTS]; /* those of the early part come first */
	int count;
	int early_count;
	bool continues;
	bool is_piece;
	bool has_bad_row; /* only error isolation gets it through */
	int conflicts; /* as the head */
	int applied; /* statements in an open or committed transaction */
	int connection; /* whose open transaction holds them */
	bool committed;
} Batch;

typedef struct Applier
{
	bool running;
	Step step;
	int64_t due; /* when the current statement ends, unless it waits */
	int waits_for; /* a lock */
} Applier;

static struct
{
	CommitOrder *order;
	uint64_t random;
	int connections;
	int max_retries;
	int gap_percent;
	int failure_percent;

	int64_t now;
	int64_t next_arrival;
	Batch batches[BATCHES];
	int added;
	int finished;
	Applier appliers[ORDER_MAX_CONNECTIONS];
	int lock_owner[LOCKS];
	bool gave_up;
} model;

static long steps_seen[STEP_GIVE_UP + 1];
static long deadlocks;
static long cycles_broken;

static int
random_below(int limit)
{
	model.random ^= model.random << 13;
	model.random ^= model.random >> 7;
	model.random ^= model.random << 17;
	return (int) (model.random % (uint64_t) limit);
}

static bool
chance(int percent)
{
	return random_below(100) < percent;
}

static bool
takes_lock(const Batch *batch, int lock)
{
	for (int i = 0; i < batch->count; i++)
		if (batch->locks[i] == lock)
			return true;
	return false;
}

static bool
earlier_batch_touches(int index, int lock)
{
	for (int i = 0; lock < ROWS && i < index; i++)
		if (!model.batches[i].committed && takes_lock(&model.batches[i], lock))
			return true;
	return false;
}

static void
add_batch(void)
{
	int index = model.added++;
	Batch *batch = &model.batches[index];

	for (int n = 1 + random_below(MAX_STATEMENTS); n > 0; n--)
	{
		int lock =
			chance(model.gap_percent) ? ROWS + random_below(LOCKS - ROWS) : random_below(ROWS);

		batch->locks[batch->count++] = lock;
		if (earlier_batch_touches(index, lock))
			continue;
		batch->locks[batch->count - 1] = batch->locks[batch->early_count];
		batch->locks[batch->early_count++] = lock;
	}
	batch->is_piece = index > 0 && model.batches[index - 1].continues;
	batch->continues = index < BATCHES - 1 && chance(batch->is_piece ? 50 : 2);
	batch->is_piece |= batch->continues;
	batch->has_bad_row = chance(model.failure_percent);
	batch->connection = NOBODY;
	commit_order_add(model.order, batch->early_count > 0, batch->continues);
	model.next_arrival = model.now + (chance(80) ? 0 : random_below(200000));
}

static void
schedule_statement(Applier *applier)
{
	applier->waits_for = NOBODY;
	applier->due = model.now + 1 + random_below(random_below(500) == 0 ? 3000000 : 20000);
}

static void
end_transaction(int connection, bool commit)
{
	for (int i = 0; i < model.added; i++)
	{
		Batch *batch = &model.batches[i];

		if (batch->connection != connection)
			continue;
		batch->connection = NOBODY;
		batch->committed = commit;
		if (commit)
			CHECK(batch->applied == batch->count && (i == 0 || batch[-1].committed));
		else
		{
			/* A finished piece cannot be run again. */
			CHECK(i >= model.finished);
			batch->applied = 0;
		}
	}
	for (int lock = 0; lock < LOCKS; lock++)
		if (model.lock_owner[lock] == connection)
			model.lock_owner[lock] = NOBODY;
	for (int i = 0; i < model.connections; i++)
		if (model.appliers[i].running && model.appliers[i].waits_for != NOBODY &&
			model.lock_owner[model.appliers[i].waits_for] == NOBODY)
			schedule_statement(&model.appliers[i]);
}

static void
check_connection(const Step *step, int index)
{
	const Batch *batch = &model.batches[index];

	CHECK(step->connection >= 0 && step->connection < model.connections);
	CHECK(!model.appliers[step->connection].running);
	CHECK(batch->connection == NOBODY || batch->connection == step->connection);
	if (index > 0 && batch[-1].continues)
		CHECK(batch[-1].connection == step->connection);
	else
		for (int i = 0; i < model.added; i++)
			CHECK(i == index || model.batches[i].connection != step->connection);
}

static void
check_step(const Step *step, int index)
{
	const Batch *batch = &model.batches[index];
	bool alone = step->kind == STEP_ISOLATE || (step->kind == STEP_WHOLE && batch->conflicts > 0);

	CHECK(index >= model.finished && index < model.added);
	check_connection(step, index);
	if (step->kind == STEP_EARLY)
		for (int i = model.finished; i <= index; i++)
			CHECK(index > model.finished && !model.batches[i].is_piece);
	else if (step->kind != STEP_ROLLBACK)
		CHECK(index == model.finished);
	if (step->kind == STEP_EARLY || step->kind == STEP_WHOLE)
		CHECK(batch->applied == 0 && batch->connection == NOBODY);
	if (step->kind == STEP_LATE)
		CHECK(batch->applied == batch->early_count);
	CHECK((step->kind == STEP_GIVE_UP) ==
		  (batch->conflicts > (batch->is_piece ? 0 : model.max_retries)));
	for (int i = index + 1; alone && i < model.added; i++)
		CHECK(model.batches[i].connection == NOBODY);
}

static void
start_step(const Step *step)
{
	int index = (int) (step->batch - FIRST_BATCH);
	Batch *batch = &model.batches[index];
	Applier *applier = &model.appliers[step->connection];

	check_step(step, index);
	steps_seen[step->kind]++;
	model.gave_up = step->kind == STEP_GIVE_UP;
	if (step->kind == STEP_ISOLATE && !batch->is_piece)
		end_transaction(step->connection, false);
	if (step->kind == STEP_ISOLATE)
		batch->applied = 0;
	batch->connection = step->connection;
	applier->running = true;
	applier->step = *step;
	schedule_statement(applier);
}

static void
end_step(Applier *applier, Batch *batch, StepOutcome outcome)
{
	bool as_head = applier->step.kind != STEP_EARLY && applier->step.kind != STEP_ROLLBACK;

	applier->running = false;
	if (as_head && outcome == OUTCOME_CONFLICT)
		batch->conflicts++;
	if (as_head && outcome == OUTCOME_DONE)
	{
		if (!batch->continues)
			end_transaction(applier->step.connection, true);
		model.finished++;
	}
	commit_order_finish(model.order, applier->step.connection, outcome, model.now);
}

static bool
would_deadlock(int connection, int lock)
{
	int owner = model.lock_owner[lock];

	while (owner != connection && model.appliers[owner].running &&
		   model.appliers[owner].waits_for != NOBODY)
		owner = model.lock_owner[model.appliers[owner].waits_for];
	return owner == connection;
}

/* A row is written only once every earlier batch that writes it has done so for good. */
static void
apply_statement(Applier *applier, Batch *batch, int lock)
{
	for (const Batch *earlier = model.batches; lock < ROWS && earlier < batch; earlier++)
		if (takes_lock(earlier, lock))
			CHECK(earlier->committed || earlier->connection == applier->step.connection);
	model.lock_owner[lock] = applier->step.connection;
	batch->applied++;
	commit_order_note_statement(model.order, applier->step.connection, model.now);
	schedule_statement(applier);
}

static void
run_statement(Applier *applier, Batch *batch)
{
	int lock = batch->locks[batch->applied];
	int owner = model.lock_owner[lock];
	bool is_isolating = applier->step.kind == STEP_ISOLATE;

	if (owner != NOBODY && owner != applier->step.connection)
	{
		if (!would_deadlock(applier->step.connection, lock))
		{
			applier->waits_for = lock;
			return;
		}
		deadlocks++;
		end_step(applier, batch, OUTCOME_CONFLICT);
	}
	else if (chance(model.failure_percent) && (!batch->is_piece || chance(10)))
		end_step(applier, batch, OUTCOME_CONFLICT);
	else if ((!is_isolating && batch->has_bad_row && batch->applied == batch->count - 1) ||
			 (applier->step.kind == STEP_EARLY && chance(model.failure_percent)))
		end_step(applier, batch, OUTCOME_REJECTED);
	else
		apply_statement(applier, batch, lock);
}

static void
advance_lane(Applier *applier)
{
	Batch *batch = &model.batches[applier->step.batch - FIRST_BATCH];
	int last = applier->step.kind == STEP_EARLY ? batch->early_count : batch->count;

	if (applier->step.kind == STEP_ROLLBACK)
		end_transaction(applier->step.connection, false);
	if (applier->step.kind == STEP_ROLLBACK || batch->applied == last)
		end_step(applier, batch, OUTCOME_DONE);
	else
		run_statement(applier, batch);
}

static void
run_next_event(void)
{
	bool can_add = model.added < BATCHES && commit_order_has_room(model.order);
	int64_t deadline = commit_order_deadline(model.order);
	int64_t when = can_add ? model.next_arrival : NEVER;
	Applier *first = NULL;
	bool some_wait = false;

	for (Applier *applier = model.appliers; applier < model.appliers + model.connections; applier++)
		if (applier->running && applier->waits_for != NOBODY)
			some_wait = true;
		else if (applier->running && applier->due < when)
		{
			when = applier->due;
			first = applier;
		}
	CHECK(can_add == (model.added < BATCHES && model.added - model.finished <= model.connections));
	CHECK(deadline > model.now);
	CHECK(when != NEVER || deadline != NEVER);
	if (deadline < when)
	{
		cycles_broken += when == NEVER && some_wait;
		model.now = deadline;
		return;
	}
	if (when > model.now)
		model.now = when;
	if (first != NULL)
		advance_lane(first);
	else
		add_batch();
}

static void
run_seed(CommitOrder *order, long seed)
{
	static const int connections[] = {1, 2, 3, 4, 4, 8, ORDER_MAX_CONNECTIONS};

	(void) snprintf(check_context, sizeof(check_context), "seed %ld", seed);
	memset(&model, 0, sizeof(model));
	memset(model.lock_owner, NOBODY, sizeof(model.lock_owner));
	model.order = order;
	model.random = (uint64_t) seed * UINT64_C(0x9E3779B97F4A7C15) | 1;
	model.connections = connections[random_below(7)];
	model.max_retries = chance(80) ? 100 : random_below(3);
	model.gap_percent = 10 * random_below(4);
	model.failure_percent = 3 * random_below(4);
	commit_order_init(order, model.connections, model.max_retries, FIRST_BATCH, (uint64_t) seed);

	for (int events = 0; model.finished < BATCHES && !model.gave_up; events++)
	{
		Step step;

		CHECK(events < 100000);
		run_next_event();
		CHECK(commit_order_finished(order) == FIRST_BATCH + model.finished - 1);
		while (commit_order_next(order, model.now, &step))
		{
			CHECK(!model.gave_up);
			start_step(&step);
		}
	}
	for (int i = 0; i < BATCHES && !model.gave_up; i++)
		CHECK(model.batches[i].committed);
}

static void
expect_step(CommitOrder *order, int64_t now, StepKind kind, int64_t batch, int connection)
{
	Step step;

	CHECK(commit_order_next(order, now, &step));
	CHECK(step.kind == kind && step.batch == batch && step.connection == connection);
}

/* What the model cannot see: that batches do overlap, on few connections, and pause as promised. */
static void
check_pace(CommitOrder *order)
{
	const int64_t second = 1000000;
	Step step;

	strcpy(check_context, "pace");
	commit_order_init(order, 4, 100, 1, 1);
	commit_order_add(order, true, false);
	expect_step(order, 0, STEP_WHOLE, 1, 0);
	commit_order_finish(order, 0, OUTCOME_DONE, 0);
	commit_order_add(order, true, false);
	commit_order_add(order, true, false);
	expect_step(order, 0, STEP_WHOLE, 2, 0);
	expect_step(order, 0, STEP_EARLY, 3, 1);
	commit_order_finish(order, 1, OUTCOME_DONE, 0);

	CHECK(commit_order_deadline(order) == second);
	expect_step(order, second, STEP_ROLLBACK, 3, 1);
	commit_order_finish(order, 1, OUTCOME_DONE, second);
	commit_order_finish(order, 0, OUTCOME_DONE, second);
	commit_order_add(order, true, false);
	expect_step(order, second, STEP_WHOLE, 3, 0);
	CHECK(!commit_order_next(order, second, &step));
	commit_order_finish(order, 0, OUTCOME_DONE, 60 * second);
	commit_order_add(order, true, false);
	expect_step(order, 60 * second, STEP_WHOLE, 4, 0);
	expect_step(order, 60 * second, STEP_EARLY, 5, 1);

	commit_order_init(order, 1, 100, 1, 1);
	commit_order_add(order, true, false);
	for (int64_t now = 0, pause = 10000; pause < 2 * second; pause *= 2)
	{
		expect_step(order, now, STEP_WHOLE, 1, 0);
		commit_order_finish(order, 0, OUTCOME_CONFLICT, now);
		expect_step(order, now, STEP_ROLLBACK, 1, 0);
		commit_order_finish(order, 0, OUTCOME_DONE, now);

		int64_t retry = commit_order_deadline(order);

		CHECK(retry >= now + pause / 2 && retry <= now + pause);
		CHECK(!commit_order_next(order, retry - 1, &step));
		now = retry;
	}
}

int
main(int argc, char **argv)
{
	CommitOrder *order = malloc(commit_order_size());

	CHECK(argc == 3 && order != NULL);
	check_pace(order);
	for (long seed = strtol(argv[1], NULL, 10); seed <= strtol(argv[2], NULL, 10); seed++)
		run_seed(order, seed);
	free(order);
	printf("early %ld\nlate %ld\nrollback %ld\nisolate %ld\ngive_up %ld\ndeadlock %ld\ncycle %ld\n",
		   steps_seen[STEP_EARLY], steps_seen[STEP_LATE], steps_seen[STEP_ROLLBACK],
		   steps_seen[STEP_ISOLATE], steps_seen[STEP_GIVE_UP], deadlocks, cycles_broken);
	return 0;
}
