/*
 * min_rows.c
 *		Keeps a lower bound of the number of rows in each target table.
 *
 * The bound commits with the batches, so a table that is empty in spite of it has been emptied by
 * someone else.  It is stored coarsely, so that few batches have to write it.
 *
 * Under on_error = skip, nobody knows whether a batch's new rows will arrive until it has
 * committed.  Then the bound falls with each row that a batch may remove, and rises only to 1,
 * afterwards.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "engine/pipeline.h"
#include "engine/stream.h"
#include "to_mysql/tables/min_rows.h"

#define RAISE_INTERVAL_MS 10000 /* between two rises of a table's stored bound */

static bool
ends_with_row(const BatchPart *part)
{
	return part->last->new != NULL && !part->last->new->partial;
}

static void
count_removals(Table *table, const BatchPart *part)
{
	for (const Change *change = part->first; change; change = change->next_in_part)
		if (change->kind == CHANGE_STATEMENT)
			table->min_rows = 0;
		else if (change->old != NULL)
			table->min_rows = Max(table->min_rows - 1, 0);
}

static void
count_part(Table *table, const BatchPart *part)
{
	int64 added = part->counts[CHANGE_COPY] - part->counts[CHANGE_DELETE];

	/* While a table is being copied, a chunk may bring an inserted row once more. */
	if (table->base.stage == TABLE_STREAMING)
		added = part->counts[CHANGE_INSERT] - part->counts[CHANGE_DELETE];
	table->min_rows = Max(table->min_rows + added, 0);
	for (const Change *change = part->first; part->in_order && change;
		 change = change->next_in_part)
		if (change->kind == CHANGE_STATEMENT)
			table->min_rows = 0;
	if (ends_with_row(part))
		table->min_rows = Max(table->min_rows, 1);
}

/* The stored bound is half of the true one, so that it stays right for as long as possible. */
static void
store_min_rows(Table *table, int64 batch)
{
	if (table->min_rows >= table->stored_min_rows)
	{
		TimestampTz now;

		if (table->min_rows <= 8 * table->stored_min_rows)
			return;
		now = GetCurrentTimestamp();
		if (!TimestampDifferenceExceeds(table->min_rows_raised_at, now, RAISE_INTERVAL_MS))
			return;
		table->min_rows_raised_at = now;
	}
	if (table->stored_min_rows == 0)
		table->min_rows_batch = batch;
	table->stored_min_rows = (table->min_rows + 1) / 2;
	table_changed(&table->base);
}

void
min_rows_count(const Batch *batch)
{
	ListCell *cell;

	foreach(cell, batch->parts)
	{
		const BatchPart *part = lfirst(cell);
		Table *table = table_find(part->table->id);

		if (table == NULL || (BatchTable *) table->bound != part->table)
			continue;
		(stream_config->options.skip_rejected ? count_removals : count_part)(table, part);
		store_min_rows(table, batch->number);
	}
}

void
min_rows_note_applied(const Batch *batch)
{
	ListCell *cell;

	if (!stream_config->options.skip_rejected || batch_is_piece(batch) || !batcher_is_idle())
		return;
	foreach(cell, batch->parts)
	{
		const BatchPart *part = lfirst(cell);
		Table *table = table_find(part->table->id);

		if (table != NULL && (BatchTable *) table->bound == part->table && table->min_rows == 0 &&
			ends_with_row(part))
			min_rows_note_found(table);
	}
}

void
min_rows_note_found(Table *table)
{
	table->min_rows = 1;
	store_min_rows(table, 0);
}

void
min_rows_reset(Table *table)
{
	table->min_rows = table->stored_min_rows = table->min_rows_raised_at = 0;
}

bool
min_rows_promises_rows(const Table *table)
{
	return table->stored_min_rows > 0 && batcher_has_committed(table->min_rows_batch);
}
