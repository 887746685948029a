/*
 * copy.c
 *		Copies the tables that need it, chunk by chunk, through the stream's own pipeline.
 *
 * The worker cannot read tables, so it asks the copier for each chunk.  A chunk is read under a
 * short snapshot, and its cursor commits with its rows.  So a copy resumes where it was, and holds
 * nothing back at the source.  The copy is in one of three states:
 *
 * idle   No chunk is asked for.  When the schedule allows, the worker opens a window, which keeps
 *        the leaf's changes from then on, and asks.  All that it decoded before is visible, so the
 *        chunk's snapshot will see that.
 * asked  The copier takes its snapshot, reads, and then notes where the WAL ends.
 * held   The chunk has come, and waits until decoding has passed that end.  The worker has then
 *        decoded all that the snapshot sees.  The chunk plus the window's changes that the snapshot
 *        does not see is exactly the source, and goes into the pipeline.
 *
 * For example, the worker asks for rows 1 to 3.  Transaction A updates row 1 and commits, the
 * copier takes its snapshot, and then B deletes row 2.  The stream applies A and B as it decodes
 * them.  The snapshot sees A but not B, so the worker adds rows 1 and 3, and drops row 2.
 *
 * With a key, every change is applied as it comes, whether or not its row is copied yet, so key
 * ranges are never compared outside PostgreSQL's index.  The target then holds some of the source's
 * rows, each of them current.  One case escapes: a row that moves to another key and takes along a
 * large value that is not in the WAL.  Its new key is read again with the next chunk.
 *
 * Without a key, or with one that cannot serve as a cursor, the whole leaf is read under one
 * snapshot, and its changes wait in the window until the last chunk.  If the snapshot is lost, the
 * leaf starts over.
 *
 * A marker in the WAL could tell the snapshot's place as well, but any role could forge one.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "engine/copy.h"
#include "engine/pipeline.h"
#include "engine/stream.h"
#include "to_mysql/copy/copier.h"
#include "to_mysql/copy/copy.h"
#include "to_mysql/copy/key_text.h"
#include "to_mysql/copy/window.h"
#include "to_mysql/decode/reader.h"
#include "to_mysql/tables/partitions.h"
#include "to_mysql/tables/placement.h"
#include "to_mysql/tables/table_target.h"

#define MAX_REREADS 1000 /* beyond this, reading the leaf again is the better way */
#define ROW_GROWTH 6 /* from a tuple to its share of a batch and its statements */

typedef struct WalCopy
{
	CopySchedule schedule;
	Copier copier;
	CopyWindow window;
	bool is_asked; /* and still while the chunk is held */
	int rereads_asked;
	const Chunk *held;
} WalCopy;

static WalCopy copy;

static bool
has_window(const Table *table)
{
	return table != NULL && table->base.id == copy.window.relid &&
		   table->version == copy.window.version;
}

bool
copy_will_bring(const Table *table, Oid leaf)
{
	if (linitial_oid(table->uncopied) != leaf)
		return list_member_oid(table->uncopied, leaf);
	return !shape_is_copied_by_key(table->shape) && !has_window(table);
}

static char *
key_text(const Shape *shape, const Values *row)
{
	Datum values[INDEX_MAX_KEYS];
	Oid types[INDEX_MAX_KEYS];

	for (int i = 0; i < shape->nkeys; i++)
	{
		values[i] = row->values[shape->keys[i]];
		types[i] = shape->columns[shape->keys[i]].type;
	}
	return key_text_write(values, types, shape->nkeys, InvalidOid);
}

static bool
is_to_reread(const Table *table, const char *key)
{
	ListCell *cell;

	foreach(cell, table->leaf.keys_to_reread)
		if (strcmp(lfirst(cell), key) == 0)
			return true;
	return false;
}

/* The row may not have been at the target when it moved, and may have left the range still to read.
 */
static void
note_move(Table *table, const Leaf *leaf)
{
	const char *key = key_text(table->shape, &leaf->new);
	MemoryContext caller;

	if (!table->leaf.begun && !has_window(table))
		return;
	if (table->leaf.range_done && !is_to_reread(table, key_text(table->shape, &leaf->old)))
		return;
	if (list_length(table->leaf.keys_to_reread) >= MAX_REREADS)
	{
		table_reset_leaf(table);
		return;
	}
	caller = MemoryContextSwitchTo(table->base.context);
	table->leaf.keys_to_reread = lappend(table->leaf.keys_to_reread, pstrdup(key));
	MemoryContextSwitchTo(caller);
	table_changed(&table->base);
}

void
copy_take_change(Table *table, Change *change, TransactionId xid, const Leaf *leaf)
{
	if (has_window(table))
		window_add(&copy.window, change, xid);
	if (!shape_is_copied_by_key(table->shape))
		return;
	table->bound->chunks_are_new = false;
	change->lenient = true;
	pipeline_add(change);
	if (change->old && change->new && change->new->partial)
		note_move(table, leaf);
}

static StringInfo
request_for(const Table *table)
{
	const Shape *shape = table->shape;
	const char *cursor = table->leaf.cursor != NULL ? table->leaf.cursor : "";
	List *estimated = table->base.rows_expected == 0 ? shape->leaves : NIL;
	ChunkRequest request = {.leaf = linitial_oid(table->uncopied),
							.nkeys = shape_is_copied_by_key(shape) ? shape->nkeys : 0,
							.range_done = table->leaf.range_done,
							.max_rows = stream_config->options.batch_rows,
							.max_bytes = copy_chunk_bytes(ROW_GROWTH),
							.nrereads = list_length(table->leaf.keys_to_reread),
							.nestimated = list_length(estimated)};
	StringInfo out = makeStringInfo();
	ListCell *cell;

	for (int i = 0; i < request.nkeys; i++)
		namestrcpy(&request.keys[i], shape->columns[shape->keys[i]].name);
	appendBinaryStringInfo(out, (const char *) &request, offsetof(ChunkRequest, estimated));
	foreach(cell, estimated)
		appendBinaryStringInfo(out, (char *) &((ShapeLeaf *) lfirst(cell))->relid, sizeof(Oid));
	appendBinaryStringInfo(out, cursor, (int) strlen(cursor) + 1);
	foreach(cell, table->leaf.keys_to_reread)
		appendBinaryStringInfo(out, lfirst(cell), (int) strlen(lfirst(cell)) + 1);
	return out;
}

static void
advance_leaf(Table *table, const Chunk *chunk)
{
	LeafProgress *leaf = &table->leaf;

	for (int i = 0; i < copy.rereads_asked; i++)
	{
		pfree(linitial(leaf->keys_to_reread));
		leaf->keys_to_reread = list_delete_first(leaf->keys_to_reread);
	}
	if (leaf->cursor != NULL)
		pfree(leaf->cursor);
	leaf->cursor = chunk->range_done ? NULL
									 : MemoryContextStrdup(table->base.context,
														   chunk_part(chunk, chunk->text_at));
	leaf->range_done = chunk->range_done;
	leaf->begun = true;
	table_changed(&table->base);
	if (!leaf->range_done || leaf->keys_to_reread != NIL)
		return;

	table_reset_leaf(table);
	table->uncopied = list_delete_first(table->uncopied);
	if (table->uncopied == NIL)
		table_set_phase(table, TABLE_COPIED);
}

static void
apply_chunk(Table *table, const Chunk *chunk)
{
	if (table->base.rows_expected == 0)
		table->base.rows_expected = Max(chunk->estimate, 1);
	reader_open_catalogs();
	if (table_bound(table) != NULL)
	{
		window_apply_chunk(&copy.window, table, chunk, copy.rereads_asked > 0);
		advance_leaf(table, chunk);
	}
	reader_close_catalogs();
	copy_note_chunk(&copy.schedule, &table->base, chunk->source_bytes);
}

static void
use_reply(const Chunk *chunk)
{
	Table *table = table_find(copy.window.relid);

	/* Any DDL that the copier ran into has been decoded by now, and has changed the version. */
	if (!has_window(table))
		return;
	if (chunk->outcome == CHUNK_FAILED)
	{
		status_blame_table(table->base.id);
		ereport(ERROR, errcode(chunk->sqlstate),
				errmsg("could not read table %s", table->shape->name),
				errdetail("%s", chunk_part(chunk, chunk->text_at)));
	}
	if (chunk->outcome == CHUNK_LOCKED)
	{
		copy_defer(&copy.schedule, &table->base, table->shape->name);
		copy_pause(&copy.schedule);
	}
	else
		apply_chunk(table, chunk);
	if (shape_is_copied_by_key(table->shape) || !table->leaf.begun)
		window_close(&copy.window);
}

/* NULL if no table can have its turn yet.  Ends the copier if none needs it. */
static Table *
next_table(void)
{
	Table *table = table_find(copy.window.relid);
	List *queue;
	ListCell *cell;

	if (has_window(table))
		return table;
	window_close(&copy.window);
	if ((queue = copy_queue(&copy.schedule)) == NIL)
	{
		copier_stop(&copy.copier);
		stream_set_waiting(WAIT_FOR_COPIER, NULL);
	}
	foreach(cell, queue)
		if (reader_position() >= ((Table *) lfirst(cell))->copy_not_before)
			return lfirst(cell);
	return NULL;
}

static void
start_leaf_over(Table *table)
{
	if (list_length(table->shape->leaves) == 1)
	{
		table_require_copy(table, psprintf("it has no key%s, and its copy was interrupted",
										   table->shape->nkeys > 0 ? " to resume from" : ""));
		return;
	}
	reader_open_catalogs();
	partitions_empty(table, list_make1_oid(linitial_oid(table->uncopied)));
	reader_close_catalogs();
}

static void
ask_for_chunk(Table *table)
{
	Assert(!copy.is_asked && copy.held == NULL);
	copy.is_asked = copier_ask(&copy.copier, request_for(table));
	if (!copy.is_asked)
	{
		stream_set_waiting(WAIT_FOR_COPIER,
						   "a free process for the copier: raise max_worker_processes");
		copy_pause(&copy.schedule);
		return;
	}
	if (!has_window(table))
		window_close(&copy.window);
	copy.window.relid = table->base.id;
	copy.window.version = table->version;
	copy.rereads_asked = list_length(table->leaf.keys_to_reread);
	copy_resume(&copy.schedule, &table->base);
}

void
copy_step(void)
{
	Table *table;

	if (copy.is_asked && copy.held == NULL)
		copy.held = copier_poll(&copy.copier);
	if (copy.held != NULL && reader_position() >= copy.held->lsn)
	{
		use_reply(copy.held);
		copy.held = NULL;
		copy.is_asked = false;
	}
	if (copy.is_asked || GetCurrentTimestamp() < copy.schedule.not_before ||
		(table = next_table()) == NULL)
		return;
	if (table->base.stage == TABLE_COPYING && !shape_is_copied_by_key(table->shape) &&
		table->leaf.begun && !has_window(table))
		start_leaf_over(table);
	if (table->base.stage == TABLE_PENDING && reader_position() >= table->copy_not_before)
		placement_begin(table);
	if (table->base.stage == TABLE_COPYING)
		ask_for_chunk(table);
	batcher_flush_if_full();
}
