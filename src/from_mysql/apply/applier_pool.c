/*
 * applier_pool.c
 *		Decides who applies a batch, and runs its steps there.
 *
 * While the stream keeps up, the worker applies each batch itself, which is quickest and costs no
 * process.  A full batch calls for appliers: as many as the option workers says, or as the server
 * has processes for.  The worker then only reads and merges.  It never applies while an applier
 * has a batch, because it could wait for that one's lock with no one left to break the cycle.
 */
#include "postgres.h"

#include "storage/procarray.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "engine/pipeline.h"
#include "engine/stream.h"
#include "from_mysql/apply/applier.h"
#include "from_mysql/apply/applier_pool.h"
#include "from_mysql/apply/progress_timer.h"

#define SLOW_MS 500
#define IDLE_MS 5000 /* after which appliers give their processes back */

typedef struct PoolMember
{
	QueuePair *applier;
	const JobResult *result; /* of its latest step; NULL while that runs */
} PoolMember;

typedef struct ApplierPool
{
	RepOriginId origin;
	PoolMember members[ORDER_MAX_CONNECTIONS];
	int nappliers;
	bool is_shared; /* the appliers have the batches, not the worker */
	TimestampTz wanted_at; /* when a batch was last full */
	TimestampTz started_at;
	int conflict_code;
	JobResult own_result; /* of a step that the worker ran itself */
} ApplierPool;

static ApplierPool *pool;

void
applier_pool_start(RepOriginId origin)
{
	pool = MemoryContextAllocZero(TopMemoryContext, sizeof(ApplierPool));
	pool->origin = origin;
}

static void
stop_appliers(void)
{
	while (pool->nappliers > 0)
		queue_pair_close(pool->members[--pool->nappliers].applier);
}

static void
start_appliers(TimestampTz now)
{
	if (pool->nappliers > 0 || !TimestampDifferenceExceeds(pool->started_at, now, IDLE_MS))
		return;
	pool->started_at = now;
	while (pool->nappliers < stream_config->options.workers &&
		   (pool->members[pool->nappliers].applier = applier_start(pool->origin)) != NULL)
		pool->nappliers++;
}

/* They start in a few milliseconds. */
static bool
appliers_are_there(void)
{
	pid_t pid;

	for (int i = 0; i < pool->nappliers; i++)
		if (GetBackgroundWorkerPid(pool->members[i].applier->child, &pid) == BGWH_STOPPED)
			stop_appliers();
	return pool->nappliers > 0;
}

int
applier_pool_choose(const Batch *batch)
{
	pool->is_shared = batch->is_full && stream_config->options.workers > 1;
	if (pool->is_shared)
		start_appliers(GetCurrentTimestamp());
	pool->is_shared = pool->is_shared && appliers_are_there();
	return pool->is_shared ? pool->nappliers : 1;
}

void
applier_pool_note(const Batch *batch)
{
	if (batch->is_full)
		pool->wanted_at = GetCurrentTimestamp();
}

static OpCursor
cursor_on(const StringInfoData *ops, bool wanted)
{
	return (OpCursor){ops->data, ops->data + (wanted ? ops->len : 0)};
}

static Job
job_for(const Step *step, const Batch *batch)
{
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

void
applier_pool_submit(const Step *step, const Batch *batch)
{
	PoolMember *member = &pool->members[step->connection];
	Job job = job_for(step, batch);

	if (step->kind == STEP_GIVE_UP)
		ereport(ERROR, errcode(pool->conflict_code),
				errmsg("could not apply changes: they keep conflicting with another transaction"),
				errhint("The server's log names it. The stream tries again by itself."));
	member->result = pool->is_shared ? NULL : &pool->own_result;
	if (pool->is_shared)
	{
		applier_send(member->applier, &job);
		return;
	}
	pipeline_publish();
	progress_timer_begin("a long write at the target");
	job_run(&job, &pool->own_result);
	progress_timer_end();
}

bool
applier_pool_has_ended(int number)
{
	PoolMember *member = &pool->members[number];

	if (member->result == NULL)
		member->result = queue_pair_poll(member->applier);
	return member->result != NULL;
}

StepStatus
applier_pool_poll(int number)
{
	const JobResult *result = applier_pool_has_ended(number) ? pool->members[number].result : NULL;

	if (result == NULL)
		return (StepStatus){0};
	if (result->is_fatal)
	{
		stream_prepare_failure(result->table, result->lsn);
		ereport(ERROR, errcode(result->code), errmsg("%s", result->message),
				result->detail[0] ? errdetail("%s", result->detail) : 0,
				result->hint[0] ? errhint("%s", result->hint) : 0);
	}
	if (result->outcome == OUTCOME_CONFLICT)
		pool->conflict_code = result->code;
	return (StepStatus){.has_moved = true, .has_ended = true, .outcome = result->outcome};
}

void
applier_pool_watch(int number, TimestampTz since)
{
	QueuePair *applier = pool->members[number].applier;
	char words[STATUS_TEXT_SIZE] = "";
	const PGPROC *process;
	pid_t pid;

	Assert(pool->is_shared);
	if (TimestampDifferenceExceeds(since, GetCurrentTimestamp(), SLOW_MS) &&
		GetBackgroundWorkerPid(applier->child, &pid) == BGWH_STARTED &&
		(process = BackendPidGetProc(pid)) != NULL)
	{
		stream_status.effort += queue_pair_has_got_on(applier);
		progress_timer_describe(process, "a long write at the target", words);
	}
	stream_set_waiting(WAIT_FOR_BATCH, words);
}

void
applier_pool_step(void)
{
	if (pool->nappliers > 0 && batcher_unfinished() == NIL &&
		batcher_open_batch()->is_first_piece &&
		TimestampDifferenceExceeds(pool->wanted_at, GetCurrentTimestamp(), IDLE_MS))
		stop_appliers();
}
