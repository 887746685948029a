/*
 * table_report.c
 *		Tells the supervisor what table_status and column_map show.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "core/json.h"
#include "to_mysql/apply/pipeline.h"
#include "to_mysql/stream.h"
#include "to_mysql/tables/table_target.h"
#include "to_mysql/tables/table_report.h"

#define REPORT_MS 500

void
table_report_count(const Batch *batch)
{
	ListCell *cell;

	foreach(cell, batch->parts)
	{
		const BatchPart *part = lfirst(cell);
		Table *table = table_find(part->sink->relid);

		if (table == NULL)
			continue;
		for (int kind = 0; kind < ROW_CHANGE_KINDS; kind++)
			table->counts[kind] += part->counts[kind];
		table->rows_in_flight = Max(table->rows_in_flight - part->counts[CHANGE_COPY], 0);
		table_touch(table);
	}
}

static void
put_columns(StringInfo out, const Table *table)
{
	json_open(out, "columns", '[');
	for (int i = 0; i < table->shape->ncolumns; i++)
	{
		const ShapeColumn *column = &table->shape->columns[i];

		json_open(out, NULL, '{');
		json_put_string(out, "column_name", column->name);
		json_put_string(out, "source_type", column->source_type);
		json_put_string(out, "target_name", column->target_name);
		if (table->inspected && target_column(table->inspected, column->target_name) &&
			!table_is_ours(table, table->inspected))
			json_put_string(out, "target_type",
							target_column(table->inspected, column->target_name)->type);
		else
			json_put_string(out, "target_type", column->target_type);
		json_close(out, '}');
	}
	json_close(out, ']');
}

static void
put_copy_progress(StringInfo out, const Table *table, bool streaming, TimestampTz now)
{
	int64 copied = Max(table->rows_copied - table->rows_in_flight, 0);
	double lately = (double) (copied - table->rows_at_copy_since);
	double seconds = (double) (now - table->copy_since) / USECS_PER_SEC;
	double left = Max(table->rows_expected - (double) copied, 0);
	double percent = table->rows_expected > 0 ? 100 * (double) copied / table->rows_expected : 0;

	if (table->phase >= TABLE_COPIED)
		percent = 100;
	json_put_int(out, "rows_copied", copied);
	json_put_raw(out, "copy_percent", streaming ? "100" : psprintf("%.1f", Min(percent, 99.9)));
	if (table->phase == TABLE_COPYING && table->copy_since != 0 && lately > 0)
		json_put_raw(out, "copy_eta", psprintf("%.1f", left * seconds / lately));
}

/* Returns false if the target has yet to commit the table's phase, so that more is to be said. */
static bool
put_table(StringInfo out, Table *table, TimestampTz now)
{
	bool committed = table->changed_batch <= pipeline_committed_batch();
	bool streaming = table->phase == TABLE_STREAMING && committed;

	json_put_string(out, "table_name", table->shape->name);
	json_put_string(out, "target_table", table->target ? table->target : table->shape->target_name);
	json_put_string(out, "state",
					streaming                       ? "streaming"
					: table->phase == TABLE_PENDING ? "pending"
													: "copying");
	put_copy_progress(out, table, streaming, now);
	json_put_int(out, "inserts", table->counts[CHANGE_INSERT]);
	json_put_int(out, "updates", table->counts[CHANGE_UPDATE]);
	json_put_int(out, "deletes", table->counts[CHANGE_DELETE]);
	memset(table->counts, 0, sizeof(table->counts));
	if (table->columns_unreported)
		put_columns(out, table);
	table->columns_unreported = table->unreported = false;
	return committed;
}

void
table_report_send(bool force)
{
	static TimestampTz last_sent;
	TimestampTz now = GetCurrentTimestamp();
	List *relids = tables_unreported;
	StringInfoData report;
	ListCell *cell;

	if (pipeline_has_uncommitted_pieces() ||
		!(force || (relids != NIL && TimestampDifferenceExceeds(last_sent, now, REPORT_MS) &&
					status_flush_reports() == 0)))
		return;

	tables_unreported = NIL;
	list_sort(relids, list_oid_cmp);
	list_deduplicate_oid(relids);
	initStringInfo(&report);
	json_open(&report, NULL, '{');
	json_put_string(&report, "kind", "tables");
	json_put_lsn(&report, "lsn", stream_status.applied_lsn);
	json_put_bool(&report, "complete", last_sent == 0);
	json_open(&report, "tables", '[');
	foreach(cell, relids)
	{
		Table *table = table_find(lfirst_oid(cell));

		json_open(&report, NULL, '{');
		json_put_int(&report, "relid", lfirst_oid(cell));
		json_put_bool(&report, "gone", table == NULL);
		if (table != NULL && !put_table(&report, table, now))
			table_touch(table);
		json_close(&report, '}');
	}
	json_close(&report, ']');
	json_close(&report, '}');
	status_report(report.data);
	status_flush_reports();
	list_free(relids);
	last_sent = now;
}
