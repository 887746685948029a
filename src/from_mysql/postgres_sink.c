/*
 * postgres_sink.c
 *		This server's tables as the target of a stream.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "utils/timestamp.h"

#include "core/query.h"
#include "engine/report.h"
#include "engine/stream.h"
#include "engine/tables.h"
#include "from_mysql/apply/applier_pool.h"
#include "from_mysql/apply/binlog_batches.h"
#include "from_mysql/postgres_sink.h"
#include "mysql/connection.h"

/*
 * The syncpoints commit by themselves, with the schedule.  The target's position is the end of the
 * WAL at that point: all before the syncpoint has committed, and nothing after it has begun.
 */
static char *
write_syncpoints(DueSyncpoints due, const Schedule *schedule)
{
	int64 interval = stream_config->options.syncpoints.interval;
	StringInfoData json;

	state_transaction_begin();
	pipeline_position()->schedule = *schedule;
	report_open_syncpoints(&json, schedule);
	for (int i = 0; i < due.count; i++)
	{
		json_open(&json, NULL, '{');
		json_put_string(&json, "scheduled_at", catalog_time(due.first + i * interval));
		json_put_lsn(&json, "source_lsn", pipeline_position()->lsn);
		json_put_lsn(&json, "target_position", GetXLogInsertRecPtr());
		json_put_bool(&json, "copy_complete", tables_are_copied());
		json_put_string(&json, "created_at", catalog_time(GetCurrentTimestamp()));
		json_close(&json, '}');
	}
	json_close(&json, ']');
	json_close(&json, '}');
	catalog_query("SELECT cdc_bridge.record_syncpoints($1, $2::jsonb)", stream_config->name,
				  json.data);
	state_transaction_commit();
	return json.data;
}

/* Batches linger long enough to fill under load. */
const Sink postgres_sink = {.linger_ms = 100,
							.checkpoint_ms = 1000,
							.prepare = binlog_batch_prepare,
							.choose_connections = applier_pool_choose,
							.submit = applier_pool_submit,
							.poll = applier_pool_poll,
							.has_ended = applier_pool_has_ended,
							.watch = applier_pool_watch,
							.finished = binlog_batch_finished,
							.sleep = connection_sleep,
							.write_syncpoints = write_syncpoints,
							.step = applier_pool_step};
