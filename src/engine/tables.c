/*
 * tables.c
 *		The tables of the stream, and how far each has got.
 *
 * A table is in up to three lists besides that of all, so that a round of the worker's loop costs
 * nothing for the thousands of tables that are merely streaming.  A table that is removed keeps its
 * memory until it has been stored and reported as gone, and until no batch can point into it.
 */
#include "postgres.h"

#include "utils/hsearch.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "engine/batcher.h"
#include "engine/stream.h"
#include "engine/tables.h"

/* The least time between two reports, unless someone waits for one. */
#define REPORT_MS 500

typedef struct TableById
{
	Oid id;
	StreamTable *table; /* the latest with that id */
} TableById;

typedef struct Tables
{
	MemoryContext context;
	TableDescriber describe;
	bool are_stored_in_batches;
	HTAB *by_id;
	List *all;
	List *busy;
	List *unsaved;
	List *unreported;
	Oid lowest_free_id; /* none below it is free */
	int64 last_stage_batch;
	uint64 version;
	TimestampTz reported_at; /* 0 before the first report */
} Tables;

void
tables_start(TableDescriber describe, bool are_stored_in_batches)
{
	HASHCTL control = {.keysize = sizeof(Oid), .entrysize = sizeof(TableById)};
	uint64 version = stream_parts.tables != NULL ? stream_parts.tables->version + 1 : 1;

	if (stream_parts.tables != NULL)
		MemoryContextDelete(stream_parts.tables->context);
	control.hcxt =
		AllocSetContextCreate(TopMemoryContext, "cdc_bridge tables", ALLOCSET_DEFAULT_SIZES);
	stream_parts.tables = MemoryContextAlloc(control.hcxt, sizeof(Tables));
	*stream_parts.tables = (Tables){.context = control.hcxt,
									.describe = describe,
									.are_stored_in_batches = are_stored_in_batches,
									.by_id = hash_create("cdc_bridge tables", 64, &control,
														 HASH_ELEM | HASH_BLOBS | HASH_CONTEXT),
									.lowest_free_id = 1,
									.version = version};
}

/* is_member is the table's flag for that list. */
static void
set_membership(List **list, StreamTable *table, bool *is_member, bool member)
{
	MemoryContext caller;

	if (*is_member == member)
		return;
	caller = MemoryContextSwitchTo(stream_parts.tables->context);
	*list = member ? lappend(*list, table) : list_delete_ptr(*list, table);
	MemoryContextSwitchTo(caller);
	*is_member = member;
}

void *
tables_find(Oid id)
{
	const TableById *entry = hash_search(stream_parts.tables->by_id, &id, HASH_FIND, NULL);

	return entry != NULL && !entry->table->is_gone ? entry->table : NULL;
}

Oid
tables_free_id(void)
{
	Tables *tables = stream_parts.tables;

	while (hash_search(tables->by_id, &tables->lowest_free_id, HASH_FIND, NULL) != NULL)
		tables->lowest_free_id++;
	return tables->lowest_free_id;
}

List *
tables_all(void)
{
	return stream_parts.tables->all;
}

List *
tables_busy(void)
{
	return stream_parts.tables->busy;
}

uint64
tables_version(void)
{
	return stream_parts.tables->version;
}

bool
tables_are_copied(void)
{
	ListCell *cell;

	foreach(cell, tables_busy())
		if (((StreamTable *) lfirst(cell))->stage != TABLE_STREAMING)
			return false;
	return true;
}

bool
tables_are_committed(void)
{
	return tables_busy() == NIL && batcher_has_committed(stream_parts.tables->last_stage_batch);
}

void *
tables_add(Oid id, Size size)
{
	Tables *tables = stream_parts.tables;
	MemoryContext context =
		AllocSetContextCreate(tables->context, "cdc_bridge table", ALLOCSET_SMALL_SIZES);
	StreamTable *table = MemoryContextAllocZero(context, size);
	bool is_member = false;

	Assert(size >= sizeof(StreamTable) && tables_find(id) == NULL);
	*table = (StreamTable){.id = id, .context = context, .stage = TABLE_PENDING};
	((TableById *) hash_search(tables->by_id, &id, HASH_ENTER, NULL))->table = table;
	set_membership(&tables->all, table, &is_member, true);
	return table;
}

void
tables_remove(StreamTable *table)
{
	bool is_member = true;

	Assert(!table->is_gone);
	set_membership(&stream_parts.tables->all, table, &is_member, false);
	table->is_gone = true;
	table_changed(table);
}

void
table_touch(StreamTable *table)
{
	Tables *tables = stream_parts.tables;
	bool is_done = table->stage == TABLE_STREAMING || table->stage == TABLE_OUTSIDE;

	set_membership(&tables->busy, table, &table->is_busy,
				   !table->is_gone && (!is_done || table->has_work));
	set_membership(&tables->unreported, table, &table->is_unreported, true);
}

void
table_changed(StreamTable *table)
{
	Tables *tables = stream_parts.tables;

	set_membership(&tables->unsaved, table, &table->is_unsaved, true);
	tables->version++;
	if (tables->are_stored_in_batches)
		batcher_note_addition();
	table_touch(table);
}

void
table_set_stage(StreamTable *table, TableStage stage)
{
	Tables *tables = stream_parts.tables;

	table->stage = stage;
	table_changed(table);
	if (tables->are_stored_in_batches)
		tables->last_stage_batch = table->stage_batch = batcher_open_batch()->number;
}

List *
tables_take_unsaved(void)
{
	List *unsaved = list_copy(stream_parts.tables->unsaved);
	ListCell *cell;

	foreach(cell, unsaved)
		((StreamTable *) lfirst(cell))->is_unsaved = false;
	list_free(stream_parts.tables->unsaved);
	stream_parts.tables->unsaved = NIL;
	return unsaved;
}

void
tables_count(const Batch *batch)
{
	ListCell *cell;

	foreach(cell, batch->parts)
	{
		const BatchPart *part = lfirst(cell);
		StreamTable *table = tables_find(part->table->id);

		if (table == NULL)
			continue;
		for (int kind = 0; kind < ROW_CHANGE_KINDS; kind++)
			table->counts[kind] += part->counts[kind];
		table->rows_in_flight = Max(table->rows_in_flight - part->counts[CHANGE_COPY], 0);
		table_touch(table);
	}
}

/* A table counts as streaming only once the sink has that. */
static ReportedState
reported_state(const StreamTable *table)
{
	if (table->is_gone || table->stage == TABLE_OUTSIDE)
		return REPORTED_GONE;
	if (table->stage == TABLE_STREAMING && batcher_has_committed(table->stage_batch))
		return REPORTED_STREAMING;
	if (table->stage >= TABLE_COPIED)
		return REPORTED_COPIED;
	return table->stage == TABLE_PENDING ? REPORTED_PENDING : REPORTED_COPYING;
}

static TableReport *
take_report(StreamTable *table)
{
	TableReport *report = palloc(sizeof(TableReport));

	*report = (TableReport){.relid = table->id,
							.state = reported_state(table),
							.rows_copied = Max(table->rows_copied - table->rows_in_flight, 0),
							.rows_expected = table->rows_expected,
							.copy_since = table->copy_since,
							.rows_at_copy_since = table->rows_at_copy_since};
	memcpy(report->counts, table->counts, sizeof(report->counts));
	memset(table->counts, 0, sizeof(table->counts));
	if (report->state != REPORTED_GONE)
		stream_parts.tables->describe(table, report, table->has_new_columns);
	table->has_new_columns = false;
	return report;
}

static void
release(Tables *tables, StreamTable *table)
{
	const TableById *entry = hash_search(tables->by_id, &table->id, HASH_FIND, NULL);

	if (entry != NULL && entry->table == table)
		hash_search(tables->by_id, &table->id, HASH_REMOVE, NULL);
	tables->lowest_free_id = Min(tables->lowest_free_id, table->id);
	MemoryContextSetParent(table->context, batcher_open_batch()->context);
}

void
tables_report(bool force)
{
	Tables *tables = stream_parts.tables;
	List *touched = tables->unreported;
	List *reports = NIL;
	ListCell *cell;

	if (batcher_has_uncommitted_pieces() ||
		!(force ||
		  (touched != NIL &&
		   TimestampDifferenceExceeds(tables->reported_at, GetCurrentTimestamp(), REPORT_MS) &&
		   status_flush_reports() == 0)))
		return;
	tables->unreported = NIL;
	foreach(cell, touched)
	{
		StreamTable *table = lfirst(cell);

		/* A successor with the same id speaks for it. */
		if (!table->is_gone || tables_find(table->id) == NULL)
			reports = lappend(reports, take_report(table));
		table->is_unreported = false;

		/* More is to be said, or done, once the sink has the table as it is now. */
		if (!batcher_has_committed(table->stage_batch) || (table->is_gone && table->is_unsaved))
			table_touch(table);
		else if (table->is_gone)
			release(tables, table);
	}
	report_tables(reports, tables->reported_at == 0);
	list_free(touched);
	tables->reported_at = GetCurrentTimestamp();
}
