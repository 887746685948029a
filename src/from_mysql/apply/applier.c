/*
 * applier.c
 *		Both ends of the line between the worker and an applier.
 *
 * An applier reads the tables' definitions from the catalog.  They change only between batches, and
 * each job says which version of them it was made for.
 */
#include "postgres.h"

#include "access/xact.h"
#include "mb/pg_wchar.h"
#include "pgstat.h"
#include "utils/memutils.h"

#include "engine/stream.h"
#include "from_mysql/apply/applier.h"
#include "from_mysql/apply/progress_timer.h"
#include "from_mysql/source/position.h"
#include "from_mysql/source/source.h"

/* The first message on the line.  It gets no reply. */
typedef struct Briefing
{
	RepOriginId origin;
	bool folds_names;
	bool skip_rejected;
	char stream_name[NAMEDATALEN];
	char database[64 * MAX_MULTIBYTE_CHAR_LEN + 1];
	char log_name[MAXPGPATH];
} Briefing;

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

PGDLLEXPORT void cdc_bridge_applier_main(Datum argument);

QueuePair *
applier_start(RepOriginId origin)
{
	QueuePair *applier = queue_pair_spawn("applier", "cdc_bridge_applier_main",
										  stream_config->slot_name, 2 * sizeof(JobResult));
	Briefing briefing = {.origin = origin,
						 .folds_names = source_server()->folds_table_names,
						 .skip_rejected = stream_config->options.skip_rejected};

	strlcpy(briefing.stream_name, stream_config->name, sizeof(briefing.stream_name));
	strlcpy(briefing.database, source_scope->database, sizeof(briefing.database));
	strlcpy(briefing.log_name, position_log_name, sizeof(briefing.log_name));
	if (applier != NULL)
		queue_pair_ask(applier, &(shm_mq_iovec){(const char *) &briefing, sizeof(briefing)}, 1);
	return applier;
}

void
applier_send(QueuePair *applier, const Job *job)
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

	queue_pair_ask(applier, parts, lengthof(parts));
}

static void
serve(QueuePair *line, const Briefing *briefing)
{
	const char *activity = psprintf("stream %s: applying changes", stream_config->name);
	uint64 version = 0;

	for (;;)
	{
		const JobHeader *header = queue_pair_await(line);
		const char *early = (const char *) (header + 1);
		const char *late = early + header->early_size;
		const char *records = late + header->late_size;
		Job job = {header->kind, header->is_first_piece,        {early, late}, {late, records},
				   records,      records + header->records_size};
		JobResult result;

		pgstat_report_activity(STATE_RUNNING, activity);
		if (header->version != version && !IsTransactionState())
		{
			StartTransactionCommand();
			registry_load(stream_config->name, briefing->database, briefing->folds_names);
			CommitTransactionCommand();
			MemoryContextSwitchTo(TopMemoryContext);
			version = header->version;
		}
		progress_timer_begin_counting(line->effort);
		job_run(&job, &result);
		progress_timer_end();
		pgstat_report_activity(IsTransactionState() ? STATE_IDLEINTRANSACTION : STATE_IDLE, NULL);
		queue_pair_answer(line, &(shm_mq_iovec){(const char *) &result, sizeof(result)}, 1);
	}
}

void
cdc_bridge_applier_main(Datum argument)
{
	QueuePair *line = queue_pair_join_parent(argument);
	Briefing *briefing = MemoryContextAlloc(TopMemoryContext, sizeof(Briefing));
	StreamConfig *config = MemoryContextAllocZero(TopMemoryContext, sizeof(StreamConfig));

	*briefing = *(const Briefing *) queue_pair_await(line);
	job_prepare_process(briefing->origin);
	MemoryContextSwitchTo(TopMemoryContext);
	config->name = briefing->stream_name;
	config->options.skip_rejected = briefing->skip_rejected;
	position_log_name = briefing->log_name;
	stream_config = config;
	serve(line, briefing);
}
