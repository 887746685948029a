/*
 * mysql_sink.c
 *		MySQL as the target of a stream: turns each sealed batch into statements.
 */
#include "postgres.h"

#include "engine/pipeline.h"
#include "to_mysql/apply/apply_connections.h"
#include "to_mysql/apply/render.h"
#include "to_mysql/apply/syncpoints.h"
#include "to_mysql/mysql_sink.h"
#include "to_mysql/tables/min_rows.h"
#include "to_mysql/tables/placement.h"
#include "to_mysql/tables/table_store.h"
#include "to_mysql/tables/target_changes.h"
#include "to_mysql/target/rejected.h"
#include "to_mysql/target/sessions.h"

typedef struct MysqlSink
{
	XLogRecPtr data_lsn; /* of the last batch that was sealed; see Watermark */
	bool has_uncommitted_records;
} MysqlSink;

static MysqlSink state;

void
mysql_sink_start(const Watermark *watermark)
{
	state.data_lsn = watermark->data_lsn;
	session_idle_hook = pipeline_pump;
	apply_connections_start(&target_changes_hooks);
	target_syncpoints_start();
}

static bool
prepare(Batch *batch)
{
	Delivery *delivery = batch->payload = palloc0(sizeof(Delivery));
	const Checkpoint *checkpoint = &batch->checkpoint;

	min_rows_count(batch);

	/* Within a transaction, its commit record counts as written. */
	if (batch->has_data || !batch->is_first_piece)
		state.data_lsn = Max(state.data_lsn, checkpoint->lsn + (checkpoint->ordinal > 0));
	writer_init(&delivery->early);
	writer_init(&delivery->late);
	writer_init(&delivery->record_statements);
	writer_init(&delivery->ending);
	if (!batch->is_first_piece)
		writer_add(&delivery->early, "SAVEPOINT piece", false);
	render_batch(batch, &delivery->early, &delivery->late);
	if (!batch->continues)
	{
		table_store_write(&delivery->ending);
		target_syncpoints_add(&delivery->ending);
		watermark_write(&delivery->ending, &(Watermark){*checkpoint, state.data_lsn});
		writer_add(&delivery->ending, "COMMIT", true);
	}
	return delivery->early.sql.len > 0;
}

static void
finished(const Batch *batch)
{
	const Delivery *delivery = batch->payload;

	if (batch->records == NIL && delivery->isolated_records == NIL)
		min_rows_note_applied(batch);
	state.has_uncommitted_records |= batch->records != NIL || delivery->isolated_records != NIL;
	if (batch->continues || !state.has_uncommitted_records)
		return;
	rejected_note_commit();
	state.has_uncommitted_records = false;
}

static void
step(void)
{
	placement_step();
	target_changes_step();
}

static bool
settle(void)
{
	return rejected_forward() && target_changes_are_judged();
}

const Sink mysql_sink = {.linger_ms = 20,
						 .checkpoint_ms = 10000,
						 .prepare = prepare,
						 .choose_connections = apply_connections_choose,
						 .submit = apply_connections_submit,
						 .poll = apply_connections_poll,
						 .has_ended = apply_connections_have_ended,
						 .watch = apply_connections_watch,
						 .finished = finished,
						 .sleep = connection_sleep,
						 .write_syncpoints = target_syncpoints_write,
						 .step = step,
						 .settle = settle};
