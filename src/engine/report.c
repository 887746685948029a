/*
 * report.c
 *		Writes a worker's reports as JSON.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "core/json.h"
#include "engine/report.h"
#include "engine/stream.h"
#include "engine/direction.h"

static const char *const state_names[] = {[REPORTED_PENDING] = "pending",
										  [REPORTED_COPYING] = "copying",
										  [REPORTED_COPIED] = "copying",
										  [REPORTED_STREAMING] = "streaming"};

void
report_add_column(TableReport *table, const char *name, const char *source_type,
				  const char *target_name, const char *target_type)
{
	ColumnReport *column = palloc(sizeof(ColumnReport));

	*column = (ColumnReport){name, source_type, target_name, target_type};
	table->columns = lappend(table->columns, column);
}

char *
report_columns_json(const TableReport *table)
{
	StringInfoData out;
	ListCell *cell;

	initStringInfo(&out);
	json_open(&out, NULL, '[');
	foreach(cell, table->columns)
	{
		const ColumnReport *column = lfirst(cell);

		json_open(&out, NULL, '{');
		json_put_string(&out, "column_name", column->name);
		json_put_string(&out, "source_type", column->source_type);
		json_put_string(&out, "target_name", column->target_name);
		json_put_string(&out, "target_type", column->target_type);
		json_close(&out, '}');
	}
	json_close(&out, ']');
	return out.data;
}

static void
put_copy_progress(StringInfo out, const TableReport *table)
{
	double copied = (double) table->rows_copied;
	double lately = copied - (double) table->rows_at_copy_since;
	double seconds = (double) (GetCurrentTimestamp() - table->copy_since) / USECS_PER_SEC;
	double left = Max(table->rows_expected - copied, 0);
	double percent = table->rows_expected > 0 ? 100 * copied / table->rows_expected : 0;

	if (table->state == REPORTED_COPIED)
		percent = 100;
	json_put_int(out, "rows_copied", table->rows_copied);
	json_put_raw(out, "copy_percent",
				 table->state == REPORTED_STREAMING ? "100" : psprintf("%.1f", Min(percent, 99.9)));
	if (table->state == REPORTED_COPYING && table->copy_since != 0 && lately > 0)
		json_put_raw(out, "copy_eta", psprintf("%.1f", left * seconds / lately));
}

static void
put_table(StringInfo out, const TableReport *table)
{
	json_put_string(out, "table_id",
					stream_config->direction->rules->table_id(table->relid, table->name));
	json_put_string(out, "table_name", table->name);
	json_put_string(out, "target_table", table->target);
	json_put_string(out, "state", state_names[table->state]);
	put_copy_progress(out, table);
	json_put_int(out, "inserts", table->counts[CHANGE_INSERT]);
	json_put_int(out, "updates", table->counts[CHANGE_UPDATE]);
	json_put_int(out, "deletes", table->counts[CHANGE_DELETE]);
	if (table->columns != NIL)
		json_put_raw(out, "columns", report_columns_json(table));
}

void
report_tables(List *tables, bool complete)
{
	StringInfoData report;
	ListCell *cell;

	initStringInfo(&report);
	json_open(&report, NULL, '{');
	json_put_string(&report, "kind", "tables");
	json_put_lsn(&report, "lsn", stream_status.applied_lsn);
	json_put_bool(&report, "complete", complete);
	json_open(&report, "tables", '[');
	foreach(cell, tables)
	{
		const TableReport *table = lfirst(cell);

		json_open(&report, NULL, '{');
		json_put_int(&report, "relid", table->relid);
		json_put_bool(&report, "gone", table->state == REPORTED_GONE);
		if (table->state != REPORTED_GONE)
			put_table(&report, table);
		json_close(&report, '}');
	}
	json_close(&report, ']');
	json_close(&report, '}');
	status_report(report.data);
}

void
report_number(const char *kind, const char *key, int64 value)
{
	StringInfoData report;

	initStringInfo(&report);
	json_open(&report, NULL, '{');
	json_put_string(&report, "kind", kind);
	json_put_int(&report, key, value);
	json_close(&report, '}');
	status_report(report.data);
}

void
report_open_syncpoints(StringInfo json, const Schedule *schedule)
{
	initStringInfo(json);
	json_open(json, NULL, '{');
	json_put_string(json, "kind", "syncpoints");
	json_put_int(json, "suppressed", schedule->suppressed);
	json_put_int(json, "capped", schedule->capped);
	json_put_int(json, "retention", stream_config->options.syncpoints.retention);
	json_open(json, "syncpoints", '[');
}

char *
rejected_record(const char *table_name, const char *position, int64 ordinal, const char *action,
				const char *row_data, const char *error)
{
	StringInfoData record;

	initStringInfo(&record);
	json_open(&record, NULL, '{');
	json_put_string(&record, "table_name", table_name);
	json_put_string(&record, "source_position", position);
	json_put_int(&record, "ordinal", ordinal);
	json_put_string(&record, "action", action);
	json_put_raw(&record, "row_data", row_data);
	json_put_string(&record, "error", error);
	json_close(&record, '}');
	return record.data;
}
