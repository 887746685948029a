/*
 * batch.c
 *		Collects changes, and merges them to the net change of each row.
 *
 * A batch commits as one, so nobody sees the states in between, and each key needs only its last
 * value.  Net rows with different keys commute.  That is why a row can go out ahead of earlier
 * batches that do not touch it, and why the rest of a batch need not wait for its hot rows.
 *
 * Changes do not commute where the target's own unique keys, foreign keys or triggers watch them,
 * where a statement concerns many rows, and where a row moves to another key and takes along values
 * that we do not have.  The table's whole share of the batch then keeps the source's order.
 * Barriers for single keys were rejected: they gain speed only in these rare cases.
 *
 * Merging leaves the changes as they are, so that a batch that the target rejects can be applied
 * change by change.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "engine/batch.h"

#define MAX_BATCH_BYTES (16 * 1024 * 1024)

/* What merging adds for each change, in a net row and its slot. */
#define NET_ROW_BYTES (sizeof(NetRow) + 64)

Batch *
batch_create(int64 number)
{
	MemoryContext context =
		GenerationContextCreate(TopMemoryContext, "cdc_bridge batch", 0, 8192, (Size) 256 * 1024);
	Batch *batch = MemoryContextAllocZero(context, sizeof(Batch));

	batch->number = number;
	batch->context = context;
	return batch;
}

static BatchPart *
part_for(Batch *batch, BatchTable *table)
{
	if (table->part_batch != batch->number)
	{
		MemoryContext caller = MemoryContextSwitchTo(batch->context);

		table->part = palloc0(sizeof(BatchPart));
		table->part->table = table;
		table->part->in_order = table->order_matters && table->nkeys > 0;
		table->part->exclusive = table->order_matters;
		table->part_batch = batch->number;
		batch->parts = lappend(batch->parts, table->part);
		MemoryContextSwitchTo(caller);
	}
	return table->part;
}

static Change *
copy_change(Batch *batch, const Change *change)
{
	Size old_size = change->old ? row_size(change->old) : 0;
	Size new_size = change->new ? row_size(change->new) : 0;
	Size size = sizeof(Change) + INTALIGN(old_size) + new_size;
	Change *copy = MemoryContextAllocHuge(batch->context, size);
	char *rows = (char *) (copy + 1);

	*copy = *change;
	copy->next = copy->next_in_part = NULL;
	if (change->old)
		copy->old = memcpy(rows, change->old, old_size);
	if (change->new)
		copy->new = memcpy(rows + INTALIGN(old_size), change->new, new_size);
	if (change->statement)
		copy->statement = MemoryContextStrdup(batch->context, change->statement);

	/* The rows will be held once more as they go to the target, and may each take a statement. */
	batch->bytes += size + NET_ROW_BYTES + old_size + new_size;
	if (change->kind != CHANGE_COPY)
		batch->bytes += change->table->statement_bytes;
	return copy;
}

void
batch_add(Batch *batch, const Change *change)
{
	const BatchTable *table = change->table;
	BatchPart *part = part_for(batch, change->table);
	Change *copy = copy_change(batch, change);
	bool moves = table->nkeys > 0 && change->old && change->new;

	Assert(batch->net_rows == NULL); /* it is not merged yet */
	Assert(change->kind == CHANGE_STATEMENT || change->old != NULL || change->new != NULL);
	*(batch->last ? &batch->last->next : &batch->first) = copy;
	*(part->last ? &part->last->next_in_part : &part->first) = copy;
	batch->last = part->last = copy;
	batch->nchanges++;

	if (change->kind != CHANGE_STATEMENT)
		part->counts[change->kind]++;
	if (change->kind == CHANGE_STATEMENT ||
		(moves && (change->new->partial || table->moves_in_place)))
		part->in_order = part->exclusive = true;
	else if (table->nkeys == 0 && change->old)
		part->exclusive = true;
}

static NetRow *
net_row(Batch *batch, BatchPart *part, const Row *key, bool may_exist)
{
	bool found;
	NetRow *net = net_rows_enter(batch->net_rows, part->table, key, &found);

	if (!found)
	{
		net->may_exist = may_exist;
		*(part->last_row ? &part->last_row->next : &part->rows) = net;
		part->last_row = net;
	}
	return net;
}

static void
merge_keyed(Batch *batch, BatchPart *part, const Change *change)
{
	NetRow *net;

	if (change->old)
		net_row(batch, part, change->old, true)->row = NULL;
	if (change->new == NULL)
		return;

	net = net_row(batch, part, change->new,
				  change->lenient || (change->kind == CHANGE_UPDATE && change->old == NULL));
	net->earlier =
		change->new->partial && net->row ? lappend(net->earlier, unconstify(Row *, net->row)) : NIL;
	net->row = change->new;
	net->lenient |= change->lenient;
}

static bool
supplies_a_value(const Row *earlier, const Row *row)
{
	for (int i = 0; i < row->ncolumns; i++)
		if (row_has_value(earlier, i) && !row_has_value(row, i))
			return true;
	return false;
}

/* Only once all is merged, or each of many updates would copy the same large values. */
static void
fill_row(Batch *batch, NetRow *net)
{
	Row *filled = NULL;

	for (int i = list_length(net->earlier) - 1; i >= 0 && net->row->partial; i--)
	{
		Row *before = filled;

		if (!supplies_a_value(list_nth(net->earlier, i), net->row))
			continue;
		net->row = filled = row_fill(net->row, list_nth(net->earlier, i));
		if (before != NULL)
			pfree(before);
	}
	if (filled != NULL)
		batch->bytes += row_size(filled);
}

static void
merge_keyless(Batch *batch, BatchPart *part, const Change *change)
{
	if (change->old)
	{
		NetRow *net = net_row(batch, part, change->old, true);

		net->copies--;
		net->lenient |= change->lenient;
	}
	if (change->new)
		net_row(batch, part, change->new, true)->copies++;
}

static void
mark_late_rows(BatchPart *part, List *earlier)
{
	ListCell *cell;

	foreach(cell, earlier)
	{
		const Batch *other = lfirst(cell);

		for (NetRow *net = part->rows; net; net = net->next)
			net->late = net->late || net_rows_contain(other->net_rows, net);
	}
}

void
batch_merge(Batch *batch, List *earlier)
{
	MemoryContext caller = MemoryContextSwitchTo(batch->context);
	int64 oldest = earlier ? ((Batch *) linitial(earlier))->number : batch->number;
	ListCell *cell;

	Assert(oldest + list_length(earlier) == batch->number);
	batch->net_rows = net_rows_create(batch->nchanges);
	foreach(cell, batch->parts)
	{
		BatchPart *part = lfirst(cell);
		BatchTable *table = part->table;

		if (part->exclusive)
			table->exclusive_batch = batch->number;
		part->late = table->exclusive_batch >= oldest;

		/* Without a key, plain inserts have nothing to merge with and nothing to wait for. */
		part->merged = !part->in_order && (table->nkeys > 0 || part->exclusive);
		if (!part->merged)
			continue;
		for (const Change *change = part->first; change; change = change->next_in_part)
			(table->nkeys > 0 ? merge_keyed : merge_keyless)(batch, part, change);
		if (!part->late && !batch_is_piece(batch))
			mark_late_rows(part, earlier);
		for (NetRow *net = part->rows; net; net = net->next)
		{
			if (net->row != NULL)
				fill_row(batch, net);
			batch->nrows++;
			batch->nlate += part->late || net->late;
		}
	}
	MemoryContextSwitchTo(caller);
}

/* A quarter is for reading the source. */
Size
batch_byte_budget(const StreamOptions *options)
{
	return options->memory_limit * 3 / 4;
}

/* Besides those that run, one batch waits and one is open, and each may be overfilled. */
Size
batch_byte_limit(const StreamOptions *options)
{
	return Min(batch_byte_budget(options) / (options->workers + 2) / 2, MAX_BATCH_BYTES);
}
