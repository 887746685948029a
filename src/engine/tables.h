/*
 * tables.h
 *		The tables of the stream, and how far each has got.
 *
 * A direction's own record of a table begins with a StreamTable.  Whoever changes what is stored
 * calls table_changed, and the sink stores it with the rows that go with it.
 */
#ifndef CDC_ENGINE_TABLES_H
#define CDC_ENGINE_TABLES_H

#include "engine/batch.h"
#include "engine/report.h"

typedef enum TableStage
{
	TABLE_OUTSIDE, /* not in the stream, but the source must keep track of it */
	TABLE_PENDING, /* it awaits a copy of all its rows, and its changes are passed over */
	TABLE_COPYING, /* the rows that it has are current, but it lacks some */
	TABLE_COPIED, /* it has all rows, but may lack indexes or stand under its shadow's name */
	TABLE_STREAMING
} TableStage;

typedef struct StreamTable
{
	Oid id; /* within the stream; the status views call it relid */
	MemoryContext context; /* holds the table, and all that belongs to it */

	/* Stored. */
	TableStage stage;
	int64 resync; /* the counter of the table's rule, as last obeyed */
	int64 rows_copied;

	bool has_work; /* it is not done, whatever its stage: indexes are due, say */
	bool is_gone; /* it has been removed, and lasts until that is reported */
	int64 stage_batch; /* the batch that stores its stage; 0 if that needs none */

	/* For table_status. */
	int64 counts[ROW_CHANGE_KINDS]; /* applied since the last report */
	int64 rows_in_flight; /* of rows_copied */
	double rows_expected; /* 0 if unknown */
	TimestampTz copy_since; /* when this worker took up the copy; or 0 */
	int64 rows_at_copy_since;
	bool has_new_columns; /* column_map is out of date */

	/* Kept by tables.c. */
	bool is_busy;
	bool is_unsaved;
	bool is_unreported;
} StreamTable;

/* Sets the names in the report and, with_columns, adds the columns. */
typedef void (*TableDescriber)(const StreamTable *table, TableReport *report, bool with_columns);

/*
 * Starts with no tables, and frees any that there were.  Their state commits either with the next
 * batch, or in a transaction of its own.
 */
extern void tables_start(TableDescriber describe, bool are_stored_in_batches);

/* A new table is pending.  size is that of the direction's record, which is zeroed. */
extern void *tables_add(Oid id, Size size);
extern void tables_remove(StreamTable *table);

/* NULL if there is none. */
extern void *tables_find(Oid id);

/* The lowest id that no table has, nor had so lately that it is still to be reported. */
extern Oid tables_free_id(void);

/* All tables, and those that are being copied or have work.  Valid until a table is touched. */
extern List *tables_all(void);
extern List *tables_busy(void);

/* Whether no table awaits rows of a copy; and whether the sink has every table's stage as well. */
extern bool tables_are_copied(void);
extern bool tables_are_committed(void);

/* Rises whenever stored state changes. */
extern uint64 tables_version(void);

/* Says that stored state has changed; and that only the report or has_work may have. */
extern void table_changed(StreamTable *table);
extern void table_touch(StreamTable *table);
extern void table_set_stage(StreamTable *table, TableStage stage);

/* The tables that have changed since the last call, gone ones included, for the sink to store. */
extern List *tables_take_unsaved(void);

/* Adds an applied batch's changes to its tables' counts. */
extern void tables_count(const Batch *batch);

/* Tells the supervisor of the tables that were touched: twice a second at most, unless forced. */
extern void tables_report(bool force);

static inline bool
table_is_active(const StreamTable *table)
{
	return table->stage >= TABLE_COPYING;
}

#endif
