/*
 * overlay.c
 *		Puts a chunk's rows into the pipeline, as they are at this point of the stream.
 */
#include "postgres.h"

#include "utils/memutils.h"
#include "utils/rel.h"

#include "engine/pipeline.h"
#include "engine/stream.h"
#include "to_mysql/copy/overlay.h"
#include "to_mysql/copy/window.h"
#include "to_mysql/tables/admit.h"

typedef struct Overlay
{
	Table *table;
	Change change; /* the pattern for each row */
	NetRows *by_key; /* NULL if the rows go straight into the pipeline */
	List *rows; /* of NetRow */
} Overlay;

/* Chunks may share a position with each other and with a commit, whose ordinals are positive. */
static int64
next_ordinal(void)
{
	static int64 rows_seen;

	return -((stream_status.epoch % 65536) << 40) - ++rows_seen;
}

static void
add_row(Overlay *overlay, const Row *row)
{
	overlay->change.new = row;
	overlay->change.ordinal = next_ordinal();
	pipeline_add(&overlay->change);
	overlay->table->base.rows_copied++;
	overlay->table->base.rows_in_flight++;
}

static void
hold_row(Overlay *overlay, const Row *row)
{
	bool found;
	NetRow *net = net_rows_enter(overlay->by_key, overlay->change.table, row_copy(row), &found);

	net->row = net->key;
	if (!found)
		overlay->rows = lappend(overlay->rows, net);
}

static void
read_rows(Overlay *overlay, const Chunk *chunk)
{
	Relation relation = RelationIdGetRelation(linitial_oid(overlay->table->uncopied));
	Leaf *leaf = leaf_find(relation);
	MemoryContext caller = CurrentMemoryContext;
	MemoryContext scratch = AllocSetContextCreate(caller, "cdc_bridge row", ALLOCSET_DEFAULT_SIZES);
	const char *next = chunk_tuples(chunk);

	leaf_map(leaf, overlay->table, relation);
	for (int i = 0; i < chunk->ntuples; i++)
	{
		HeapTupleData tuple = {.t_len = *(const uint32 *) next,
							   .t_data = (HeapTupleHeader) (next + TUPLE_PREFIX)};
		const Row *row;
		bool admitted;

		next += TUPLE_PREFIX + MAXALIGN(tuple.t_len);
		pipeline_tick();
		MemoryContextSwitchTo(scratch);
		leaf_read_new(leaf, relation, &tuple, false);
		overlay->change.ordinal = next_ordinal();
		admitted =
			leaf_accepts(leaf, &leaf->new) && admit_new_row(&overlay->change, &leaf->new, &row);
		MemoryContextSwitchTo(caller);
		MemoryContextReset(scratch);
		if (admitted)
			(overlay->by_key ? hold_row : add_row)(overlay, row);
	}
	RelationClose(relation);
}

/*
 * The target has had this change.  If that brought the whole row, the chunk's is obsolete.  If it
 * lacked a large value, the chunk's row has that; unless the key changed, which has left a key to
 * reread.
 */
static void
overlay_change(Change *change, void *state)
{
	const Overlay *overlay = state;
	const BatchTable *batching = overlay->change.table;
	NetRow *old = change->old ? net_rows_find(overlay->by_key, batching, change->old) : NULL;
	NetRow *new = change->new ? net_rows_find(overlay->by_key, batching, change->new) : NULL;

	if (old != NULL)
		old->row = NULL;
	if (new != NULL &&new->row != NULL)
	{
		const Row *before = new->row;

		new->row = change->new->partial && !change->old ? row_fill(change->new, before) : NULL;
		if (before != new->key)
			pfree(unconstify(Row *, before));
	}
}

static void
release_change(Change *change, void *batching)
{
	change->table = batching;
	pipeline_tick();
	pipeline_add(change);
}

void
overlay_add_chunk(Table *table, const Chunk *chunk, bool with_rereads)
{
	BatchTable *batching = &table->bound->batching;
	bool keyed = shape_is_copied_by_key(table->shape);
	Overlay overlay = {
		.table = table,
		.change = {.table = batching, .kind = CHANGE_COPY, .lenient = keyed, .lsn = chunk->lsn}};
	ListCell *cell;

	if (keyed && (with_rereads || !window_is_empty()))
		overlay.by_key = net_rows_create(chunk->ntuples);
	read_rows(&overlay, chunk);
	if (overlay.by_key != NULL)
		window_replay(chunk, overlay_change, &overlay);
	foreach(cell, overlay.rows)
		if (((NetRow *) lfirst(cell))->row != NULL)
			add_row(&overlay, ((NetRow *) lfirst(cell))->row);
	if (!keyed && chunk->range_done)
		window_replay(chunk, release_change, batching);
}
