/*
 * report.h
 *		Writes the reports that status.h describes.
 */
#ifndef CDC_ENGINE_REPORT_H
#define CDC_ENGINE_REPORT_H

#include "datatype/timestamp.h"
#include "nodes/pg_list.h"

#include "core/json.h"
#include "engine/schedule.h"
#include "model/change.h"

typedef struct ColumnReport
{
	const char *name;
	const char *source_type;
	const char *target_name;
	const char *target_type;
} ColumnReport;

typedef enum ReportedState
{
	REPORTED_GONE, /* only relid counts */
	REPORTED_PENDING,
	REPORTED_COPYING,
	REPORTED_COPIED, /* all rows are read, but it is not streaming yet */
	REPORTED_STREAMING
} ReportedState;

typedef struct TableReport
{
	Oid relid;
	ReportedState state;
	const char *name;
	const char *target;
	int64 rows_copied;
	double rows_expected;
	TimestampTz copy_since; /* when this worker took up the copy; or 0 */
	int64 rows_at_copy_since;
	int64 counts[ROW_CHANGE_KINDS]; /* since the last report */
	List *columns; /* of ColumnReport; NIL if unchanged */
} TableReport;

extern void report_add_column(TableReport *table, const char *name, const char *source_type,
							  const char *target_name, const char *target_type);
extern char *report_columns_json(const TableReport *table);

/* Sends a list of TableReport.  With complete, these are all the tables there are. */
extern void report_tables(List *tables, bool complete);

/* Sends a report that has one number. */
extern void report_number(const char *kind, const char *key, int64 value);

/* Begins a "syncpoints" report, and leaves its array open. */
extern void report_open_syncpoints(StringInfo json, const Schedule *schedule);

/* One row of a "rejected" report.  row_data is a JSON object. */
extern char *rejected_record(const char *table_name, const char *position, int64 ordinal,
							 const char *action, const char *row_data, const char *error);

#endif
