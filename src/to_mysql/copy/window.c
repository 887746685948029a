/*
 * window.c
 *		Keeps a leaf's changes while a chunk is read, and lays them over the chunk's rows.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "core/scratch_file.h"
#include "engine/pipeline.h"
#include "engine/stream.h"
#include "to_mysql/copy/window.h"
#include "to_mysql/tables/admit.h"

typedef struct Overlay
{
	CopyWindow *window;
	Table *table;
	Change change; /* the pattern for each row */
	NetRows *by_key; /* NULL if the rows go straight into the pipeline */
	List *rows; /* of NetRow */
} Overlay;

ChangeNote
change_note(const Change *change, TransactionId xid)
{
	return (ChangeNote){xid,
						change->kind,
						change->lsn,
						change->ordinal,
						change->old ? row_size(change->old) : 0,
						change->new ? row_size(change->new) : 0};
}

void
window_close(CopyWindow *window)
{
	if (window->file != NULL)
		BufFileClose(window->file);
	*window = (CopyWindow){.ordinals_used = window->ordinals_used};
}

void
window_add(CopyWindow *window, const Change *change, TransactionId xid)
{
	ChangeNote note = change_note(change, xid);

	if (window->file == NULL)
		window->file = scratch_file_create();
	scratch_file_write(window->file, &note, sizeof(note));
	scratch_file_write(window->file, change->old, note.old_size);
	scratch_file_write(window->file, change->new, note.new_size);
	window->nchanges++;
}

static Row *
read_row(BufFile *file, Size size)
{
	Row *row = size > 0 ? palloc(size) : NULL;

	scratch_file_read(file, row, size);
	return row;
}

/* Calls visit, in order, for each change that the chunk's snapshot does not see. */
static void
replay(const Overlay *overlay, const Chunk *chunk, void (*visit)(const Overlay *, const Change *))
{
	BufFile *file = overlay->window->file;
	SnapshotData snapshot = {.xmin = chunk->xmin,
							 .xmax = chunk->xmax,
							 .xip = (TransactionId *) chunk_part(chunk, 0),
							 .xcnt = chunk->nrunning};

	if (file != NULL)
		scratch_file_rewind(file);
	for (int64 i = 0; i < overlay->window->nchanges; i++)
	{
		ChangeNote note;
		Row *old;
		Row *new;

		CHECK_FOR_INTERRUPTS();
		scratch_file_read(file, &note, sizeof(note));
		old = read_row(file, note.old_size);
		new = read_row(file, note.new_size);
		if (XidInMVCCSnapshot(note.xid, &snapshot))
			visit(overlay, &(Change){overlay->change.table, note.kind, .old = old, .new = new,
									 .lsn = note.lsn, .ordinal = note.ordinal});
		if (old != NULL)
			pfree(old);
		if (new != NULL)
			pfree(new);
	}
}

/* Chunks may share a position with each other and with a commit, whose ordinals are positive. */
static int64
next_ordinal(CopyWindow *window)
{
	return -((stream_status.epoch % 65536) << 40) - ++window->ordinals_used;
}

static void
add_row(Overlay *overlay, const Row *row)
{
	overlay->change.new = row;
	overlay->change.ordinal = next_ordinal(overlay->window);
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
	const char *next = chunk_part(chunk, chunk->tuples_at);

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
		overlay->change.ordinal = next_ordinal(overlay->window);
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
overlay_change(const Overlay *overlay, const Change *change)
{
	NetRow *old = change->old ? net_rows_find(overlay->by_key, change->table, change->old) : NULL;
	NetRow *new = change->new ? net_rows_find(overlay->by_key, change->table, change->new) : NULL;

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
release_change(const Overlay *overlay, const Change *change)
{
	pipeline_tick();
	pipeline_add(change);
}

void
window_apply_chunk(CopyWindow *window, Table *table, const Chunk *chunk, bool with_rereads)
{
	BatchTable *batching = &table->bound->batching;
	bool keyed = shape_is_copied_by_key(table->shape);
	Overlay overlay = {
		.window = window,
		.table = table,
		.change = {.table = batching, .kind = CHANGE_COPY, .lenient = keyed, .lsn = chunk->lsn}};
	ListCell *cell;

	Assert(window->relid == table->base.id && chunk->outcome == CHUNK_READ);
	if (keyed && (with_rereads || window->nchanges > 0))
		overlay.by_key = net_rows_create(chunk->ntuples);
	read_rows(&overlay, chunk);
	if (overlay.by_key != NULL)
		replay(&overlay, chunk, overlay_change);
	foreach(cell, overlay.rows)
		if (((NetRow *) lfirst(cell))->row != NULL)
			add_row(&overlay, ((NetRow *) lfirst(cell))->row);
	if (!keyed && chunk->range_done)
		replay(&overlay, chunk, release_change);
}
