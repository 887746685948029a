/*
 * from_mysql.c
 *		The direction from MySQL into PostgreSQL, as the runtime and the SQL functions see it.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "core/origin_filter.h"
#include "core/query.h"
#include "engine/stream.h"
#include "from_mysql/apply/applier_pool.h"
#include "from_mysql/apply/binlog_batches.h"
#include "from_mysql/binlog_source.h"
#include "from_mysql/from_mysql.h"
#include "from_mysql/postgres_sink.h"
#include "from_mysql/source/heartbeat.h"
#include "from_mysql/source/server.h"
#include "from_mysql/source/source.h"
#include "from_mysql/tables/target.h"
#include "from_mysql/verify/observer.h"
#include "mysql/quote.h"
#include "from_mysql/rules.h"
#include "mysql/url_methods.h"

#define ANSWER_TIMEOUT_MS 10000

/* A copy makes up for the changes before the worker's start; nothing else does. */
static void
begin(const StreamConfig *config)
{
	Connection *connection;
	Checkpoint checkpoint;
	StringInfoData ending;
	int64 epoch;

	if (config->options.copy)
		return;
	connection = connection_open(url_parse(config->url), 0, ANSWER_TIMEOUT_MS);
	epoch = checkpoint_claim(config->name, &binlog_source, &checkpoint);
	checkpoint.lsn = binlog_start_at_end(connection, binlog_state());
	connection_close(connection);
	checkpoint_open_ending(&ending, &binlog_source, &checkpoint, epoch);
	gtid_set_free(&binlog_state()->gtids);
	json_close(&ending, '}');
	checkpoint_store(config->name, ending.data);
}

static void
forget(const StreamConfig *config)
{
	target_forget(config);
	origin_drop_all(MyDatabaseId, config->id);
	if (config->options.heartbeat_interval > 0 && config->ownership.kinship == KIN_SELF)
		beat_forget(config);
}

static RepOriginId
load_state(Position *position, Checkpoint *checkpoint)
{
	MemoryContext caller = CurrentMemoryContext;
	const char *database =
		result_cell(connection_query(source_control(), ORIGIN_DATABASE_QUERY), 0, 0);
	const ResultSet *writers =
		connection_try_query(source_control(), "SELECT stream_id FROM " ORIGIN_TABLE);
	RepOriginId origin;

	StartTransactionCommand();
	stream_status.epoch = checkpoint_claim(stream_config->name, &binlog_source, checkpoint);
	registry_load(stream_config->name, source_scope->database, source_server()->folds_table_names);
	origin = origin_create(database, stream_config->id);
	if (position->generation != stream_config->generation)
		origin_drop_others(database, stream_config->id);
	for (int row = 0; writers != NULL && row < writers->nrows; row++)
		if (result_cell(writers, row, 0) != NULL &&
			origin_is_own_stream(result_cell(writers, row, 0)))
			origin_link(stream_config->id, result_cell(writers, row, 0));
	CommitTransactionCommand();
	MemoryContextSwitchTo(caller);
	return origin;
}

static void
start(void)
{
	MemoryContext caller = CurrentMemoryContext;
	Position *position = binlog_state();
	Checkpoint checkpoint;
	const Scope *scope;
	RepOriginId origin;
	bool is_new_generation;

	stream_status.source_behind_since = status_source_behind_since();
	StartTransactionCommand();
	MemoryContextSwitchTo(TopMemoryContext);
	utf8_prepare();
	scope = scope_load(stream_config);
	CommitTransactionCommand();
	MemoryContextSwitchTo(caller);

	source_start(scope);
	origin = load_state(position, &checkpoint);
	job_prepare_process(origin);
	is_new_generation = position->generation != stream_config->generation;
	if (position->server == NULL || (is_new_generation && stream_config->generation > 1))
		checkpoint.lsn = binlog_start_at_end(source_control(), position);
	position->identity = source_url()->server;
	applier_pool_start(origin);
	pipeline_start(&binlog_source, &postgres_sink, &checkpoint);
	binlog_source_start(is_new_generation);
}

const Direction from_mysql = {.name = "from_mysql",
							  .url = &mysql_url_methods,
							  .rules = &from_mysql_rules,
							  .check = from_mysql_check,
							  .plan = from_mysql_plan,
							  .note_withheld = from_mysql_note_withheld,
							  .begin = begin,
							  .source = &binlog_source,
							  .sink = &postgres_sink,
							  .start = start,
							  .forget = forget,
							  .cutover = &from_mysql_cutover,
							  .verify = &from_mysql_verify,
							  .observer = &binlog_observer};
