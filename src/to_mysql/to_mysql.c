/*
 * to_mysql.c
 *		The direction from PostgreSQL into MySQL, as the runtime and the SQL functions see it.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/guc.h"

#include "engine/pipeline.h"
#include "engine/report.h"
#include "engine/stream.h"
#include "mysql/quote.h"
#include "to_mysql/cutover/cutover.h"
#include "to_mysql/decode/reader.h"
#include "to_mysql/follow/follow.h"
#include "to_mysql/mysql_sink.h"
#include "to_mysql/schema/shape.h"
#include "to_mysql/schema/withholding.h"
#include "to_mysql/tables/table_store.h"
#include "to_mysql/tables/table_target.h"
#include "to_mysql/tables/target_changes.h"
#include "to_mysql/target/owner.h"
#include "to_mysql/target/sessions.h"
#include "to_mysql/to_mysql.h"
#include "to_mysql/transaction.h"
#include "to_mysql/values/encode.h"
#include "to_mysql/verify/observer.h"
#include "to_mysql/wal_source.h"
#include "core/wal.h"
#include "mysql/url_methods.h"
#include "to_mysql/check/check.h"
#include "to_mysql/rules/rules.h"
#include "to_mysql/slot/heartbeat.h"
#include "to_mysql/slot/retention.h"
#include "to_mysql/slot/slot.h"

static List *
report_plan(const StreamConfig *config)
{
	List *tables = to_mysql_plan(config);
	ListCell *cell;

	foreach(cell, tables)
	{
		const Shape *shape = lfirst(cell);
		TableReport *table = palloc(sizeof(TableReport));

		*table =
			(TableReport){.relid = shape->relid, .name = shape->name, .target = shape->target_name};
		for (const ShapeColumn *column = shape->columns; column < shape->columns + shape->ncolumns;
			 column++)
			report_add_column(table, column->name, column->source_type, column->target_name,
							  column->target_type);
		lfirst(cell) = table;
	}
	return tables;
}

static void
connect_to_target(void)
{
	static bool connected;
	MemoryContext context = CurrentMemoryContext;

	if (connected)
		return;
	StartTransactionCommand();
	utf8_prepare();
	encode_pin_settings(GUC_ACTION_SET);
	CommitTransactionCommand();
	MemoryContextSwitchTo(context);
	sessions_start();
	connected = true;
}

static void
await_turn(const StreamConfig *config)
{
	stream_config = config;
	connect_to_target();
	do
		(void) owner_await_turn();
	while (config->ownership.seizing && !owner_take());
}

static void
start(void)
{
	XLogRecPtr slot_lsn;
	Watermark watermark;
	bool fresh;

	slot_prepare(stream_config);
	slot_lsn = reader_acquire_slot();
	connect_to_target();
	watermark = watermark_claim(slot_lsn, &fresh);
	tables_start(table_describe, true);
	pipeline_start(&wal_source, &mysql_sink, &watermark.checkpoint);
	mysql_sink_start(&watermark);
	transaction_start();
	table_store_load(fresh);
	tables_locate();
	follow_start(fresh);
	target_changes_start();
	reader_start(watermark.checkpoint.lsn, &transaction_callbacks);
}

static XLogRecPtr
last_commit(DatabaseEntry *database)
{
	return pg_atomic_read_u64(&database->last_commit_lsn);
}

static const SupervisorMethods supervisor_methods = {.log_end = wal_flush_inserted,
													 .last_commit = last_commit,
													 .enforce_retention = retention_enforce,
													 .prepare_worker = heartbeat_prepare,
													 .beat = heartbeat_beat};

const Direction to_mysql = {.name = "to_mysql",
							.url = &mysql_url_methods,
							.rules = &to_mysql_rules,
							.slot = &wal_slot_methods,
							.supervisor = &supervisor_methods,
							.check_option = heartbeat_check_option,
							.complete_config = heartbeat_complete_config,
							.check = to_mysql_check,
							.plan = report_plan,
							.note_withheld = withholding_note_draft,
							.await_turn = await_turn,
							.source = &wal_source,
							.sink = &mysql_sink,
							.start = start,
							.cutover = &to_mysql_cutover,
							.forget = owner_forget,
							.verify = &to_mysql_verify,
							.observer = &wal_observer};
