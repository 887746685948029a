/*
 * applier_pool.c
 *		Decides who applies a batch, and carries out the steps of commit_order.
 *
 * While the stream keeps up, the worker applies each batch itself, which is quickest and costs no
 * process.  A full batch calls for appliers: as many as the option workers says, or as the server
 * has processes for.  The worker then only reads and merges.  It never applies while an applier
 * has a batch, because it could wait for that one's lock with no one left to break the cycle.
 */
#include "postgres.h"

#include "common/pg_prng.h"
#include "storage/procarray.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "engine/stream.h"
#include "from_mysql/apply/applier.h"
#include "from_mysql/apply/applier_pool.h"
#include "from_mysql/apply/progress_timer.h"

#define POLL_MS 100
#define SLOW_MS 500
#define IDLE_MS 5000 /* after which appliers give their processes back */

typedef struct Lane
{
	Applier *applier;
	bool running;
	Step step;
	TimestampTz since;
} Lane;

static CommitOrder *order;
static Lane lanes[ORDER_MAX_CONNECTIONS];
static int nappliers;
static bool is_shared; /* the appliers have the parcels, not the worker */
static bool in_transaction; /* the last parcel continues */
static TimestampTz wanted_at; /* when appliers were last called for */
static TimestampTz started_at;
static RepOriginId origin;
static int conflict_code;

void
crew_start(RepOriginId given_origin)
{
	origin = given_origin;
	order = MemoryContextAllocZero(TopMemoryContext, commit_order_size());
}

bool
crew_has_room(void)
{
	return commit_order_has_room(order);
}

static void
dismiss_appliers(void)
{
	while (nappliers > 0)
		applier_stop(lanes[--nappliers].applier);
}

static void
call_appliers(TimestampTz now)
{
	if (nappliers > 0 || !TimestampDifferenceExceeds(started_at, now, IDLE_MS))
		return;
	started_at = now;
	while (nappliers < stream_config->options.workers &&
		   (lanes[nappliers].applier = applier_start(origin)) != NULL)
		nappliers++;
}

/* They start in a few milliseconds. */
static bool
appliers_are_there(void)
{
	for (int i = 0; i < nappliers; i++)
		if (applier_pid(lanes[i].applier) < 0)
			dismiss_appliers();
	return nappliers > 0;
}

/* With no parcel and no transaction open. */
static void
choose_hands(const Batch *batch)
{
	is_shared = batch->is_full && stream_config->options.workers > 1;
	if (is_shared)
		call_appliers(GetCurrentTimestamp());
	is_shared = is_shared && appliers_are_there();
	commit_order_init(order, is_shared ? nappliers : 1, stream_config->options.transaction_retries,
					  batch->number, pg_prng_uint64(&pg_global_prng_state));
}

void
crew_add(const Batch *batch)
{
	const Parcel *parcel = batch->payload;

	if (batcher_unfinished() == NIL && !in_transaction)
		choose_hands(batch);
	if (batch->is_full)
		wanted_at = GetCurrentTimestamp();
	in_transaction = batch->continues;
	commit_order_add(order, parcel->early.len > 0, batch->continues);
}

static OpCursor
cursor_on(const StringInfoData *ops, bool wanted)
{
	return (OpCursor){ops->data, ops->data + (wanted ? ops->len : 0)};
}

static Job
job_for(const Step *step)
{
	const Batch *batch = batcher_batch(step->batch);
	const Parcel *parcel = batch->payload;
	StepKind kind = step->kind;
	bool ends = kind != STEP_EARLY && kind != STEP_ROLLBACK;
	Job job = {.kind = kind,
			   .is_first_piece = batch->is_first_piece,
			   .early = cursor_on(&parcel->early, kind != STEP_LATE && kind != STEP_ROLLBACK),
			   .late = cursor_on(&parcel->late, kind == STEP_LATE || kind == STEP_WHOLE),
			   .records = ends ? parcel->records : "",
			   .ending = ends ? parcel->ending : ""};

	if (kind == STEP_ISOLATE && batch->first != NULL)
	{
		StringInfoData changes;

		initStringInfo(&changes);
		for (const Change *change = batch->first; change; change = change->next)
			ops_add(&changes, change, true);
		job.early = cursor_on(&changes, true);
	}
	return job;
}

static void
finish_step(int lane, const JobResult *result)
{
	if (result->is_fatal)
	{
		stream_prepare_failure(result->table, result->lsn);
		ereport(ERROR, errcode(result->code), errmsg("%s", result->message),
				result->detail[0] ? errdetail("%s", result->detail) : 0,
				result->hint[0] ? errhint("%s", result->hint) : 0);
	}
	if (result->outcome == OUTCOME_CONFLICT)
		conflict_code = result->code;
	lanes[lane].running = false;
	commit_order_note_statement(order, lane, GetCurrentTimestamp());
	commit_order_finish(order, lane, result->outcome, GetCurrentTimestamp());
}

static void
start_step(const Step *step)
{
	Lane *lane = &lanes[step->connection];
	Job job = job_for(step);
	JobResult result;

	if (step->kind == STEP_GIVE_UP)
		ereport(ERROR, errcode(conflict_code),
				errmsg("could not apply changes: they keep conflicting with another transaction"),
				errhint("The server's log names it. The stream tries again by itself."));
	lane->step = *step;
	lane->running = true;
	lane->since = GetCurrentTimestamp();
	if (is_shared)
	{
		applier_send(lane->applier, &job);
		return;
	}
	progress_timer_begin("a long write at the target");
	job_run(&job, &result);
	progress_timer_end();
	finish_step(0, &result);
}

static void
watch_head(TimestampTz now)
{
	char words[STATUS_TEXT_SIZE] = "";

	for (const Lane *lane = lanes; lane < lanes + nappliers; lane++)
	{
		const PGPROC *process;

		if (lane->running && lane->step.batch == commit_order_finished(order) + 1 &&
			TimestampDifferenceExceeds(lane->since, now, SLOW_MS) &&
			(process = BackendPidGetProc(applier_pid(lane->applier))) != NULL)
		{
			stream_status.effort += applier_has_got_on(lane->applier);
			progress_timer_describe(process, "a long write at the target", words);
		}
	}
	stream_set_waiting(WAIT_FOR_BATCH, words);
}

void
crew_pump(void)
{
	JobResult result;
	Step step;

	if (batcher_unfinished() == NIL)
	{
		if (nappliers > 0 && !in_transaction &&
			TimestampDifferenceExceeds(wanted_at, GetCurrentTimestamp(), IDLE_MS))
			dismiss_appliers();
		return;
	}
	for (int i = 0; i < nappliers; i++)
		if (lanes[i].running && applier_receive(lanes[i].applier, &result))
			finish_step(i, &result);
	while (commit_order_next(order, GetCurrentTimestamp(), &step))
		start_step(&step);
	batcher_finish(commit_order_finished(order));
	watch_head(GetCurrentTimestamp());
}

long
crew_timeout(void)
{
	TimestampTz now = GetCurrentTimestamp();

	return TimestampDifferenceMilliseconds(
		now, Min(commit_order_deadline(order), TimestampTzPlusMilliseconds(now, POLL_MS)));
}
