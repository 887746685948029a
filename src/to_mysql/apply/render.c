/*
 * render.c
 *		Chooses the kind of statement for each change or net row, and their order.
 */
#include "postgres.h"

#include "to_mysql/apply/render.h"

typedef struct RankedRow
{
	uint64 rank;
	const NetRow *net;
} RankedRow;

#define ST_SORT sort_ranked_rows
#define ST_ELEMENT_TYPE RankedRow
#define ST_COMPARE(a, b) (((a)->rank > (b)->rank) - ((a)->rank < (b)->rank))
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

/* Writes a whole row that may or may not be at the target. */
static void
put_row(Run *run, const BoundTable *target, const Change *change, bool may_upsert)
{
	if (may_upsert && !target->batching.order_matters)
	{
		run_add(run, target, RUN_UPSERT, change->new);
		return;
	}
	if (target->is_filled && target->batching.moves_in_place)
	{
		run_put_in_place(run, target, change->new);
		return;
	}

	/* Only a chunk's rows are known to have different keys. */
	if (change->kind != CHANGE_COPY)
		run_flush(run);
	run_add(run, target, RUN_REPLACE, change->new);
	if (change->kind != CHANGE_COPY)
		run_flush(run);
}

static void
render_change(Run *run, const Change *change, bool may_upsert)
{
	const BoundTable *target = (const BoundTable *) change->table;
	bool keyed = target->batching.nkeys > 0;

	if (change->kind == CHANGE_STATEMENT)
	{
		run_flush(run);
		writer_add(run->writer, change->statement, false);
		return;
	}
	if (keyed && change->kind == CHANGE_UPDATE && (change->new->partial || !change->lenient))
	{
		run_update(run, target, change->old, change->new, change->lenient);
		return;
	}
	if (change->old && keyed)
		run_add(run, target, RUN_DELETE, change->old);
	else if (change->old)
		run_delete_copies(run, target, change->old, 1, change->lenient);
	if (change->new &&keyed && change->lenient)
		put_row(run, target, change, may_upsert);
	else if (change->new)
		run_add(run, target, RUN_INSERT, change->new);
}

static void
render_keyless_rows(Run *run, const BatchPart *part)
{
	const BoundTable *target = (const BoundTable *) part->table;

	for (const NetRow *net = part->rows; net; net = net->next)
		if (net->copies < 0)
			run_delete_copies(run, target, net->key, -net->copies, net->lenient);
	for (const NetRow *net = part->rows; net; net = net->next)
		for (int i = 0; i < net->copies; i++)
			run_add(run, target, RUN_INSERT, net->key);
}

/* Roughly where the row stands in its table, by the start of its key's first literal. */
static uint64
rank_of(const NetRow *net)
{
	uint32 length;
	const char *literal = row_value(net->key, net->table->keys[0], &length);
	uint64 rank = 0;

	if (literal[0] != '\'')
		for (uint32 i = 0; i < length && literal[i] >= '0' && literal[i] <= '9'; i++)
			rank = rank * 10 + (literal[i] - '0');
	else
		for (uint32 i = 1; i <= sizeof(rank); i++)
			rank = rank << 8 | (i < length ? (uint8) literal[i] : 0);
	return rank;
}

/* InnoDB takes rows a tenth to a fifth faster in the order of their keys. */
static RankedRow *
rows_by_rank(const BatchPart *part, int *count)
{
	RankedRow *rows;
	bool sorted = true;

	*count = 0;
	for (const NetRow *net = part->rows; net; net = net->next)
		++*count;
	rows = palloc(*count * sizeof(RankedRow));
	*count = 0;
	for (const NetRow *net = part->rows; net; net = net->next, ++*count)
	{
		rows[*count] = (RankedRow){rank_of(net), net};
		sorted &= *count == 0 || rows[*count - 1].rank <= rows[*count].rank;
	}
	if (!sorted)
		sort_ranked_rows(rows, *count);
	return rows;
}

/*
 * Deals the part's net rows into one run for each kind of statement, early and late.  Copied rows
 * are taken for new, since only new rows can be loaded as a file.  Error isolation mends a wrong
 * guess.
 */
static void
render_keyed_rows(const BatchPart *part, bool is_alone, Writer *early, Writer *late)
{
	const BoundTable *target = (const BoundTable *) part->table;
	Run runs[2][RUN_DELETE + 1];
	bool all_new = part->counts[CHANGE_COPY] > 0 && target->chunks_are_new &&
				   part->counts[CHANGE_UPDATE] + part->counts[CHANGE_DELETE] == 0;
	int count;
	RankedRow *rows = rows_by_rank(part, &count);

	for (int kind = 0; kind <= RUN_DELETE; kind++)
	{
		runs[false][kind] = run_begin(early);
		runs[true][kind] = run_begin(late);
		runs[false][kind].is_alone = runs[true][kind].is_alone = is_alone;
	}
	for (int i = 0; i < count; i++)
	{
		const NetRow *net = rows[i].net;
		Run *run = runs[part->late || net->late];

		if (net->row == NULL && net->may_exist)
			run_add(&run[RUN_DELETE], target, RUN_DELETE, net->key);
		else if (net->row != NULL && net->row->partial && (net->lenient || !target->takes_patches))
			run_update(&run[RUN_DELETE], target, NULL, net->row, net->lenient);
		else if (net->row != NULL && net->row->partial)
			run_add(&run[RUN_PATCH], target, RUN_PATCH, net->row);
		else if (net->row != NULL)
		{
			RunKind kind = net->may_exist && !all_new ? RUN_UPSERT : RUN_INSERT;

			run_add(&run[kind], target, kind, net->row);
		}
	}
	for (int kind = RUN_DELETE; kind >= 0; kind--)
	{
		run_flush(&runs[false][kind]);
		run_flush(&runs[true][kind]);
	}
	pfree(rows);
}

/* Whether the table's changes keep their order among those of other such tables too. */
static bool
keeps_source_order(const BatchTable *batching)
{
	return batching->order_matters && batching->nkeys > 0;
}

void
render_batch(const Batch *batch, Writer *early, Writer *late)
{
	Run ordered = run_begin(late);
	bool any_ordered = false;
	ListCell *cell;

	foreach(cell, batch->parts)
	{
		const BatchPart *part = lfirst(cell);
		Run run = run_begin(part->late ? late : early);

		if (keeps_source_order(part->table))
			any_ordered = true;
		else if (!part->merged)
			for (const Change *change = part->first; change; change = change->next_in_part)
				render_change(&run, change, true);
		else if (part->table->nkeys == 0)
			render_keyless_rows(&run, part);
		else
			render_keyed_rows(part, batch_is_piece(batch), early, late);
		run_flush(&run);
	}
	for (const Change *change = batch->first; any_ordered && change; change = change->next)
		if (keeps_source_order(change->table))
			render_change(&ordered, change, true);
	run_flush(&ordered);
}

void
render_changes(const Change *const *changes, int count, Writer *writer)
{
	Run run = run_begin(writer);

	for (int i = 0; i < count; i++)
		render_change(&run, changes[i], false);
	run_flush(&run);
}
