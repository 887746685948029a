/*
 * binlog_rules.h
 *		add_table, remove_table, resync and set_column for a stream from MySQL.
 *
 * Each writes its rule, and leaves it to the caller to mark the stream as changed.
 */
#ifndef CDC_BINLOG_RULES_H
#define CDC_BINLOG_RULES_H

#include "control/stream.h"

extern void binlog_add_table(const Stream *stream, const char *table, const char *target);
extern void binlog_remove_table(const Stream *stream, const char *table);
extern void binlog_resync_table(const Stream *stream, const char *table);

/* What set_column was given; NULL for what it was not. */
typedef struct ColumnSetting
{
	const char *target_name;
	const char *target_type;
	const char *unfit_values;
	bool reset;
} ColumnSetting;

extern void binlog_set_column(const Stream *stream, const char *table, const char *column,
							  ColumnSetting setting);

/* The number by which the stream knows the table.  Throws if it has none. */
extern Oid binlog_table_number(const Stream *stream, const char *text);

#endif
