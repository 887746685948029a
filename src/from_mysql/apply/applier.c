/*
 * applier.c
 *		Both ends of the line between the worker and an applier.
 *
 * An applier reads the tables' definitions from the catalog.  They change only between batches, and
 * each job says which version of them it was made for.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/ipc.h"
#include "utils/memutils.h"

#include "core/background.h"
#include "core/queue_pair.h"
#include "engine/stream.h"
#include "from_mysql/apply/applier.h"
#include "from_mysql/apply/progress_timer.h"
#include "from_mysql/source/position.h"
#include "from_mysql/source/source.h"

struct Applier
{
	MemoryContext context;
	BackgroundWorkerHandle *handle;
	QueuePair *line;
	bool is_briefed;
	uint32 seen_effort;
};

/* The parts of the job follow, in its order. */
typedef struct JobHeader
{
	StepKind kind;
	bool is_first_piece;
	uint64 version;
	Size early_size;
	Size late_size;
	Size records_size;
} JobHeader;

typedef struct ApplierArguments
{
	Oid database;
	dsm_handle line;
	RepOriginId origin;
} ApplierArguments;

PGDLLEXPORT void cdc_bridge_applier_main(Datum arg);

static List *running; /* in TopMemoryContext */

/* One that waits for a lock would not notice that the line has closed. */
static void
end_all(int code, Datum arg)
{
	ListCell *cell;

	foreach(cell, running)
		background_terminate(((Applier *) lfirst(cell))->handle);
}

Applier *
applier_start(RepOriginId origin)
{
	static bool registered;
	MemoryContext context =
		AllocSetContextCreate(TopMemoryContext, "cdc_bridge applier", ALLOCSET_SMALL_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	Applier *applier = palloc0(sizeof(Applier));
	BackgroundWorker worker;

	if (!registered)
		before_shmem_exit(end_all, 0);
	registered = true;
	applier->context = context;
	applier->line = queue_pair_create(2 * sizeof(JobResult));
	background_describe(&worker, "applier", "cdc_bridge_applier_main");
	memcpy(worker.bgw_extra,
		   &(ApplierArguments){MyDatabaseId, dsm_segment_handle(applier->line->segment), origin},
		   sizeof(ApplierArguments));
	if (!RegisterDynamicBackgroundWorker(&worker, &applier->handle))
	{
		MemoryContextSwitchTo(caller);
		applier_stop(applier);
		return NULL;
	}
	shm_mq_set_handle(applier->line->in, applier->handle);
	shm_mq_set_handle(applier->line->out, applier->handle);
	MemoryContextSwitchTo(TopMemoryContext);
	running = lappend(running, applier);
	MemoryContextSwitchTo(caller);
	return applier;
}

void
applier_stop(Applier *applier)
{
	running = list_delete_ptr(running, applier);
	queue_pair_close(applier->line);
	MemoryContextDelete(applier->context);
}

static void
require_line(shm_mq_result result)
{
	if (result == SHM_MQ_DETACHED)
		ereport(
			ERROR, errcode(ERRCODE_ADMIN_SHUTDOWN), errmsg("an applier of the stream has ended"),
			errhint("The stream starts again by itself. The server's log may say why it ended."));
}

pid_t
applier_pid(Applier *applier)
{
	pid_t pid;
	BgwHandleStatus status = GetBackgroundWorkerPid(applier->handle, &pid);

	if (status == BGWH_NOT_YET_STARTED)
		return 0;
	return status == BGWH_STARTED ? pid : -1;
}

bool
applier_has_got_on(Applier *applier)
{
	uint32 before = applier->seen_effort;

	applier->seen_effort = pg_atomic_read_u32(applier->line->effort);
	return applier->seen_effort != before;
}

static void
brief(Applier *applier)
{
	StringInfoData json;

	initStringInfo(&json);
	json_open(&json, NULL, '{');
	json_put_string(&json, "name", stream_config->name);
	json_put_string(&json, "database", source_scope->database);
	json_put_string(&json, "log_name", position_log_name);
	json_put_bool(&json, "folds_names", source_server()->folds_table_names);
	json_put_bool(&json, "skip_rejected", stream_config->options.skip_rejected);
	json_close(&json, '}');
	require_line(shm_mq_send(applier->line->out, json.len + 1, json.data, false, true));
	applier->is_briefed = true;
}

void
applier_send(Applier *applier, const Job *job)
{
	JobHeader header = {job->kind,
						job->is_first_piece,
						tables_version(),
						job->early.end - job->early.at,
						job->late.end - job->late.at,
						strlen(job->records) + 1};
	shm_mq_iovec parts[] = {{(const char *) &header, sizeof(header)},
							{job->early.at, header.early_size},
							{job->late.at, header.late_size},
							{job->records, header.records_size},
							{job->ending, strlen(job->ending) + 1}};

	if (!applier->is_briefed)
		brief(applier);
	require_line(shm_mq_sendv(applier->line->out, parts, lengthof(parts), false, true));
}

bool
applier_receive(Applier *applier, JobResult *result)
{
	Size size;
	void *data;
	shm_mq_result received = shm_mq_receive(applier->line->in, &size, &data, true);

	require_line(received);
	if (received == SHM_MQ_SUCCESS)
		memcpy(result, data, sizeof(JobResult));
	return received == SHM_MQ_SUCCESS;
}

/* Exits once the worker has closed the line. */
static const char *
receive(QueuePair *line)
{
	Size size;
	void *data;

	if (shm_mq_receive(line->in, &size, &data, false) != SHM_MQ_SUCCESS)
		proc_exit(0);
	background_process_interrupts();
	return data;
}

static void
load_tables(JsonbContainer *briefing)
{
	StartTransactionCommand();
	registry_load(stream_config->name, json_get_string(briefing, "database"),
				  json_get_bool(briefing, "folds_names"));
	CommitTransactionCommand();
	MemoryContextSwitchTo(TopMemoryContext);
}

static void
serve(QueuePair *line, JsonbContainer *briefing)
{
	const char *activity = psprintf("stream %s: applying changes", stream_config->name);
	uint64 version = 0;

	for (;;)
	{
		const JobHeader *header = (const JobHeader *) receive(line);
		const char *early = (const char *) (header + 1);
		const char *late = early + header->early_size;
		const char *records = late + header->late_size;
		Job job = {header->kind, header->is_first_piece,        {early, late}, {late, records},
				   records,      records + header->records_size};
		JobResult result;

		pgstat_report_activity(STATE_RUNNING, activity);
		if (header->version != version && !IsTransactionState())
		{
			load_tables(briefing);
			version = header->version;
		}
		progress_timer_begin_counting(line->effort);
		job_run(&job, &result);
		progress_timer_end();
		pgstat_report_activity(IsTransactionState() ? STATE_IDLEINTRANSACTION : STATE_IDLE, NULL);
		if (shm_mq_send(line->out, sizeof(result), &result, false, true) != SHM_MQ_SUCCESS)
			proc_exit(0);
	}
}

void
cdc_bridge_applier_main(Datum arg)
{
	static StreamConfig config;
	ApplierArguments arguments;
	JsonbContainer *briefing;
	QueuePair *line;

	memcpy(&arguments, MyBgworkerEntry->bgw_extra, sizeof(arguments));
	background_handle_signals();
	MemoryContextSwitchTo(TopMemoryContext);
	line = queue_pair_attach(arguments.line);
	if (line == NULL)
		proc_exit(0);
	background_connect(arguments.database);
	job_prepare_process(arguments.origin);

	MemoryContextSwitchTo(TopMemoryContext);
	briefing = json_parse(receive(line));
	config.name = json_get_string(briefing, "name");
	config.options.skip_rejected = json_get_bool(briefing, "skip_rejected");
	position_log_name = json_get_string(briefing, "log_name");
	stream_config = &config;
	serve(line, briefing);
}
