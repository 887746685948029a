/*
 * copy.c
 *		Copies the tables that need it, chunk by chunk, through the stream's own pipeline.
 *
 * A chunk is read under a short snapshot, and its cursor commits with its rows, so a copy resumes
 * where it was and holds nothing back at the source.  What makes it consistent:
 *
 * 1. Before asking for a chunk, the worker opens a window that remembers the leaf's changes.  All
 *    that it decoded before is visible, so the snapshot sees that.
 * 2. After taking the snapshot, the copier notes where the WAL ends.  Once decoding has passed that
 *    point, it has decoded all that the snapshot sees.
 * 3. So there, or at any later point, the chunk plus the window's changes that the snapshot does
 *    not see is exactly the source.  No marker in the WAL is needed, which anyone could forge.
 *
 * With a key, every change is applied as it comes, whether or not its row is copied yet, so key
 * ranges are never compared outside PostgreSQL's index.  The target then holds some of the source's
 * rows, each of them current.  One case escapes: a row that moves to another key and takes along a
 * large value that is not in the WAL.  Its new key is read again with the next chunk.
 *
 * Without a key, or with one that cannot serve as a cursor, the whole leaf is read under one
 * snapshot, and its changes wait in the window until the last chunk.  If the snapshot is lost, the
 * leaf starts over.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "core/json.h"
#include "engine/copy.h"
#include "engine/pipeline.h"
#include "engine/stream.h"
#include "to_mysql/copy/copier.h"
#include "to_mysql/copy/copy.h"
#include "to_mysql/copy/key_text.h"
#include "to_mysql/copy/overlay.h"
#include "to_mysql/copy/window.h"
#include "to_mysql/decode/reader.h"
#include "to_mysql/tables/partitions.h"
#include "to_mysql/tables/placement.h"
#include "to_mysql/tables/table_target.h"

#define MAX_REREADS 1000 /* beyond this, reading the leaf again is the better way */
#define RETRY_MS 100
#define CHUNKS_PER_SECOND_WHEN_LIMITED 10

/* The table that the window is open for, if its version is still this. */
static Oid window_relid;
static uint64 window_version;

static bool asked;
static int rereads_asked;
static const Chunk *held; /* until decoding has passed its position */
static TimestampTz next_request_at;
static Oid last_locked; /* tables after this one get their turn first */

static bool
has_window(const Table *table)
{
	return table != NULL && table->base.id == window_relid && table->version == window_version;
}

static void
close_window(void)
{
	window_relid = InvalidOid;
	window_clear();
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
		window_add(change, xid);
	if (!shape_is_copied_by_key(table->shape))
		return;
	table->bound->chunks_are_new = false;
	change->lenient = true;
	pipeline_add(change);
	if (change->old && change->new && change->new->partial)
		note_move(table, leaf);
}

static char *
request_for(const Table *table)
{
	int64 rate = stream_config->options.copy_rate_limit;
	int64 bytes = (int64) batch_byte_limit(&stream_config->options) / 6;
	StringInfoData out;
	ListCell *cell;

	initStringInfo(&out);
	json_open(&out, NULL, '{');
	json_put_int(&out, "leaf", linitial_oid(table->uncopied));
	json_open(&out, "key", '[');
	for (int i = 0; shape_is_copied_by_key(table->shape) && i < table->shape->nkeys; i++)
		json_put_string(&out, NULL, table->shape->columns[table->shape->keys[i]].name);
	json_close(&out, ']');
	json_put_string(&out, "cursor", table->leaf.cursor);
	json_put_bool(&out, "range", !table->leaf.range_done);
	json_open(&out, "debts", '[');
	foreach(cell, table->leaf.keys_to_reread)
		json_put_string(&out, NULL, lfirst(cell));
	json_close(&out, ']');
	json_put_int(&out, "rows", stream_config->options.batch_rows);
	json_put_int(&out, "bytes",
				 rate > 0 ? Min(rate / CHUNKS_PER_SECOND_WHEN_LIMITED, bytes) : bytes);
	json_open(&out, "estimate", '[');
	foreach(cell, table->base.rows_expected == 0 ? table->shape->leaves : NIL)
		json_put_string(&out, NULL, psprintf("%u", ((ShapeLeaf *) lfirst(cell))->relid));
	json_close(&out, ']');
	json_close(&out, '}');
	return out.data;
}

static void
advance_leaf(Table *table, const Chunk *chunk)
{
	LeafProgress *leaf = &table->leaf;

	for (int i = 0; i < rereads_asked; i++)
	{
		pfree(linitial(leaf->keys_to_reread));
		leaf->keys_to_reread = list_delete_first(leaf->keys_to_reread);
	}
	if (leaf->cursor != NULL)
		pfree(leaf->cursor);
	leaf->cursor =
		chunk->range_done ? NULL : MemoryContextStrdup(table->base.context, chunk_text(chunk));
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
		overlay_add_chunk(table, chunk, rereads_asked > 0);
		advance_leaf(table, chunk);
	}
	reader_close_catalogs();
	next_request_at = copy_throttle(next_request_at, chunk->source_bytes);
}

static void
use_reply(const Chunk *chunk)
{
	Table *table = table_find(window_relid);

	/* Any DDL that the copier ran into has been decoded by now, and has changed the version. */
	if (!has_window(table))
		return;
	if (chunk->outcome == CHUNK_FAILED)
	{
		status_blame_table(table->base.id);
		ereport(ERROR, errcode(chunk->sqlstate),
				errmsg("could not read table %s", table->shape->name),
				errdetail("%s", chunk_text(chunk)));
	}
	if (chunk->outcome == CHUNK_LOCKED)
	{
		stream_set_waiting(
			WAIT_FOR_COPIER,
			psprintf("a source transaction that has locked table %s", table->shape->name));
		last_locked = table->base.id;
		next_request_at = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), RETRY_MS);
	}
	else
	{
		stream_set_waiting(WAIT_FOR_COPIER, NULL);
		apply_chunk(table, chunk);
	}
	if (shape_is_copied_by_key(table->shape) || !table->leaf.begun)
		close_window();
}

/* Sets *any if some table needs a copy, even if none can have its turn yet. */
static Table *
next_table(bool *any)
{
	Table *first = NULL;
	ListCell *cell;

	*any = has_window(table_find(window_relid));
	if (*any)
		return table_find(window_relid);
	foreach(cell, tables_busy())
	{
		Table *table = lfirst(cell);

		if (table->base.stage > TABLE_COPYING)
			continue;
		*any = true;
		if (reader_position() < table->copy_not_before)
			continue;
		if (table->base.id > last_locked)
			return table;
		first = first ? first : table;
	}
	last_locked = InvalidOid;
	return first;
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
ask_for_chunk(Table *table, TimestampTz now)
{
	asked = copier_ask(request_for(table));
	if (!asked)
	{
		stream_set_waiting(WAIT_FOR_COPIER,
						   "a free process for the copier: raise max_worker_processes");
		next_request_at = TimestampTzPlusMilliseconds(now, RETRY_MS);
		return;
	}
	if (!has_window(table))
		close_window();
	window_relid = table->base.id;
	window_version = table->version;
	rereads_asked = list_length(table->leaf.keys_to_reread);
	next_request_at = now;
	copy_resume(&table->base);
}

void
copy_step(void)
{
	TimestampTz now = GetCurrentTimestamp();
	Table *table;
	bool any;

	if (asked && held == NULL)
		held = copier_poll();
	if (held != NULL && reader_position() >= held->lsn)
	{
		use_reply(held);
		held = NULL;
		asked = false;
	}
	if (asked || now < next_request_at)
		return;

	table = next_table(&any);
	if (!any)
	{
		close_window();
		copier_stop();
		stream_set_waiting(WAIT_FOR_COPIER, NULL);
	}
	if (table == NULL)
		return;
	if (table->base.stage == TABLE_COPYING && !shape_is_copied_by_key(table->shape) &&
		table->leaf.begun && !has_window(table))
		start_leaf_over(table);
	if (table->base.stage == TABLE_PENDING && reader_position() >= table->copy_not_before)
		placement_begin(table);
	if (table->base.stage == TABLE_COPYING)
		ask_for_chunk(table, now);
	batcher_flush_if_full();
}
