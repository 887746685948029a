/*
 * table_report.c
 *		Tells the supervisor what table_status and column_map show.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "engine/report.h"
#include "engine/stream.h"
#include "to_mysql/apply/pipeline.h"
#include "to_mysql/tables/table_report.h"
#include "to_mysql/tables/table_target.h"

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
add_columns(TableReport *report, const Table *table)
{
	bool is_theirs = table->inspected && !table_is_ours(table, table->inspected);

	for (int i = 0; i < table->shape->ncolumns; i++)
	{
		const ShapeColumn *column = &table->shape->columns[i];
		const TargetColumn *found =
			is_theirs ? target_column(table->inspected, column->target_name) : NULL;

		report_add_column(report, column->name, column->source_type, column->target_name,
						  found ? found->type : column->target_type);
	}
}

static ReportedState
state_of(const Table *table, bool committed)
{
	if (table->phase == TABLE_STREAMING && committed)
		return REPORTED_STREAMING;
	if (table->phase >= TABLE_COPIED)
		return REPORTED_COPIED;
	return table->phase == TABLE_PENDING ? REPORTED_PENDING : REPORTED_COPYING;
}

static void
describe_table(TableReport *report, Table *table)
{
	bool committed = table->changed_batch <= pipeline_committed_batch();

	report->state = state_of(table, committed);
	report->name = table->shape->name;
	report->target = table->target ? table->target : table->shape->target_name;
	report->rows_copied = Max(table->rows_copied - table->rows_in_flight, 0);
	report->rows_expected = table->rows_expected;
	report->copy_since = table->copy_since;
	report->rows_at_copy_since = table->rows_at_copy_since;
	memcpy(report->counts, table->counts, sizeof(report->counts));
	memset(table->counts, 0, sizeof(table->counts));
	if (table->columns_unreported)
		add_columns(report, table);
	table->columns_unreported = table->unreported = false;

	/* More is to be said once the target has committed the table's phase. */
	if (!committed)
		table_touch(table);
}

void
table_report_send(bool force)
{
	static TimestampTz last_sent;
	TimestampTz now = GetCurrentTimestamp();
	List *relids = tables_unreported;
	List *reports = NIL;
	ListCell *cell;

	if (pipeline_has_uncommitted_pieces() ||
		!(force || (relids != NIL && TimestampDifferenceExceeds(last_sent, now, TABLE_REPORT_MS) &&
					status_flush_reports() == 0)))
		return;

	tables_unreported = NIL;
	list_sort(relids, list_oid_cmp);
	list_deduplicate_oid(relids);
	foreach(cell, relids)
	{
		TableReport *report = palloc0(sizeof(TableReport));
		Table *table = table_find(lfirst_oid(cell));

		report->relid = lfirst_oid(cell);
		if (table != NULL)
			describe_table(report, table);
		reports = lappend(reports, report);
	}
	report_tables(reports, last_sent == 0);
	list_free(relids);
	last_sent = now;
}
