/*
 * scan.c
 *		Reads one chunk of a table, in the copier.
 *
 * It scans the key's index or the heap directly.  With no SQL there is no planner to run an owner's
 * functions, no row security to thin the copy, and no inheritance to add to it.
 *
 * Locks are taken only if they are free, since waiting could make the application's DDL a deadlock
 * victim, and are held for one chunk.  A table that is not read by key keeps just its snapshot in
 * between.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "access/genam.h"
#include "access/heaptoast.h"
#include "access/nbtree.h"
#include "access/relation.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/pg_am.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "compat.h"
#include "core/json.h"
#include "core/user_code.h"
#include "core/wal.h"
#include "to_mysql/copy/key_text.h"
#include "to_mysql/copy/leaf_scan.h"
#include "to_mysql/copy/scan.h"

/* A shorter tuple was never considered for compression. */
#define MAY_BE_COMPRESSED 100

typedef struct ChunkScan
{
	ChunkSnapshot *held;
	const ChunkRequest *request;
	const char *cursor; /* the request's */
	Chunk *chunk;
	StringInfo body;
	const char *text; /* the reply's */
	List *attnums; /* of the key */
	bool index_is_locked;
	Relation table;
	TupleTableSlot *slot;
} ChunkScan;

static Size
expanded_size(TupleTableSlot *slot)
{
	Size size = 0;

	slot_getallattrs(slot);
	for (int i = 0; i < slot->tts_tupleDescriptor->natts; i++)
		if (!slot->tts_isnull[i] && TupleDescAttr(slot->tts_tupleDescriptor, i)->attlen == -1)
			size += toast_raw_datum_size(slot->tts_values[i]);
	return size;
}

/* Adds the slot's tuple to the reply; returns whether there is room for more. */
static bool
take_tuple(ChunkScan *scan)
{
	Chunk *chunk = scan->chunk;
	StringInfo out = scan->body;
	HeapTuple stored = ExecFetchSlotHeapTuple(scan->slot, false, NULL);
	bool external = HeapTupleHasExternal(stored);
	HeapTuple tuple =
		external ? toast_flatten_tuple(stored, RelationGetDescr(scan->table)) : stored;
	int size = (int) (TUPLE_PREFIX + MAXALIGN(tuple->t_len));

	CHECK_FOR_INTERRUPTS();
	enlargeStringInfo(out, size);
	*(uint32 *) (out->data + out->len) = tuple->t_len;
	memcpy(out->data + out->len + TUPLE_PREFIX, tuple->t_data, tuple->t_len);
	out->len += size;

	chunk->ntuples++;
	chunk->source_bytes += tuple->t_len > MAY_BE_COMPRESSED
							   ? Max(expanded_size(scan->slot), tuple->t_len)
							   : tuple->t_len;
	if (external)
		heap_freetuple(tuple);
	return chunk->ntuples < scan->request->max_rows &&
		   chunk->source_bytes < scan->request->max_bytes;
}

static void
scan_heap(ChunkScan *scan)
{
	LeafScan heap = leaf_scan_begin(scan->table, scan->held->snapshot, scan->held->last_tid);
	bool room = true;

	while (room && leaf_scan_next(&heap, scan->slot))
		room = take_tuple(scan);
	scan->held->last_tid = heap.last;
	ExecClearTuple(scan->slot);
	leaf_scan_end(&heap);
	scan->chunk->range_done = room;
	scan->text = "{}";
}

/* Whether the index orders all rows by just these columns, and tells every two apart. */
static bool
serves_key(Relation table, Oid index, List *attnums)
{
	HeapTuple tuple = SearchSysCache1(INDEXRELID, ObjectIdGetDatum(index));
	Form_pg_index form = (Form_pg_index) GETSTRUCT(tuple);
	bool serves = form->indisunique && form->indimmediate && form->indisvalid &&
				  form->indnkeyatts == list_length(attnums) &&
				  heap_attisnull(tuple, Anum_pg_index_indpred, NULL);

	for (int i = 0; serves && i < form->indnkeyatts; i++)
		serves = list_member_int(attnums, form->indkey.values[i]);
	ReleaseSysCache(tuple);
	tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(index));
	if (tuple == NULL)
		return false;
	serves &= ((Form_pg_class) GETSTRUCT(tuple))->relam == BTREE_AM_OID;
	ReleaseSysCache(tuple);
	return serves;
}

/* Prefers the index that the cursor was made by. */
static Oid
choose_index(Relation table, List *attnums, Oid preferred)
{
	Oid chosen = InvalidOid;
	ListCell *cell;

	foreach(cell, RelationGetIndexList(table))
		if ((!OidIsValid(chosen) || lfirst_oid(cell) == preferred) &&
			serves_key(table, lfirst_oid(cell), attnums))
			chosen = lfirst_oid(cell);
	if (!OidIsValid(chosen))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("relation \"%s\" has no valid unique B-tree on its key",
					   RelationGetRelationName(table)));
	return chosen;
}

/*
 * Takes the rows that agree with the key in the index's first `equal` columns and, if `beyond`,
 * come after it in the next.  Returns whether there is room for more; if a range has none, sets the
 * cursor.
 */
static bool
scan_index(ChunkScan *scan, Relation index, const Datum *key, int equal, bool beyond)
{
	ScanKeyData conditions[INDEX_MAX_KEYS];
	int count = equal + beyond;
	IndexScanDesc cursor = compat_index_beginscan(scan->table, index, scan->held->snapshot, count);
	bool room = true;

	for (int i = 0; i < count; i++)
	{
		bool descending = (index->rd_indoption[i] & INDOPTION_DESC) != 0;
		StrategyNumber strategy = i < equal    ? BTEqualStrategyNumber
								  : descending ? BTLessStrategyNumber
											   : BTGreaterStrategyNumber;
		Oid comparison = get_opfamily_member(index->rd_opfamily[i], index->rd_opcintype[i],
											 index->rd_opcintype[i], (int16) strategy);

		ScanKeyEntryInitialize(&conditions[i], 0, (AttrNumber) (i + 1), strategy, InvalidOid,
							   index->rd_indcollation[i], get_opcode(comparison),
							   // cppcheck-suppress nullPointer ; without a key, count is 0
							   key[index->rd_index->indkey.values[i] - 1]);
	}
	index_rescan(cursor, conditions, count, NULL, 0);
	while (room && index_getnext_slot(cursor, ForwardScanDirection, scan->slot))
		room = take_tuple(scan);
	if (!room && equal < scan->request->nkeys)
		scan->text = key_text_of_slot(scan->slot, scan->attnums, RelationGetRelid(index));
	ExecClearTuple(scan->slot);
	index_endscan(cursor);
	return room;
}

static void
scan_range(ChunkScan *scan, Relation index, JsonbContainer *cursor)
{
	bool room = true;

	if (cursor == NULL)
		room = scan_index(scan, index, NULL, 0, false);
	else
	{
		const Datum *key = key_text_read(cursor, RelationGetDescr(scan->table), scan->attnums);

		for (int equal = list_length(scan->attnums) - 1; room && equal >= 0; equal--)
			room = scan_index(scan, index, key, equal, true);
	}
	scan->chunk->range_done = room;
}

/* Returns false if the index is locked. */
static bool
scan_by_key(ChunkScan *scan)
{
	const ChunkRequest *request = scan->request;
	const char *key = scan->cursor;
	JsonbContainer *cursor = key[0] != '\0' ? json_parse(key) : NULL;
	Oid cursor_index = cursor ? (Oid) json_get_int(cursor, "index") : InvalidOid;
	Relation index;
	Oid chosen;

	for (int i = 0; i < request->nkeys; i++)
		scan->attnums =
			lappend_int(scan->attnums, get_attnum(request->leaf, NameStr(request->keys[i])));
	chosen = choose_index(scan->table, scan->attnums, cursor_index);
	if (!ConditionalLockRelationOid(chosen, AccessShareLock))
		return false;
	index = index_open(chosen, NoLock);

	/* Another index may sort differently, so then the leaf is read from its start again. */
	scan->chunk->range_done = request->range_done;
	if (!request->range_done)
		scan_range(scan, index, chosen == cursor_index ? cursor : NULL);
	for (int i = 0; i < request->nrereads; i++)
	{
		key += strlen(key) + 1;
		scan_index(scan, index,
				   key_text_read(json_parse(key), RelationGetDescr(scan->table), scan->attnums),
				   request->nkeys, false);
	}
	index_close(index, NoLock);
	return true;
}

/* Taken after the lock, because a rewrite hides its rows from older snapshots. */
static void
ensure_snapshot(ChunkScan *scan)
{
	ChunkSnapshot *held = scan->held;
	Chunk *chunk = scan->chunk;

	if (held->snapshot == NULL)
		*held = (ChunkSnapshot){.snapshot = RegisterSnapshot(GetTransactionSnapshot()),
								.filenode = compat_filenode(scan->table)};
	if (held->filenode != compat_filenode(scan->table))
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("relation \"%s\" was rewritten while it was being copied",
					   RelationGetRelationName(scan->table)));
	chunk->xmin = held->snapshot->xmin;
	chunk->xmax = held->snapshot->xmax;
	chunk->nrunning = (int) held->snapshot->xcnt;
	chunk->tuples_at = MAXALIGN(chunk->nrunning * sizeof(TransactionId));
	appendStringInfoSpaces(scan->body, (int) chunk->tuples_at);
	if (chunk->nrunning > 0)
		memcpy(scan->body->data, held->snapshot->xip, chunk->nrunning * sizeof(TransactionId));
}

static void
scan_rows(void *argument)
{
	ChunkScan *scan = argument;

	PushActiveSnapshot(scan->held->snapshot);
	scan->slot = table_slot_create(scan->table, NULL);
	if (scan->request->nkeys > 0)
		scan->index_is_locked = !scan_by_key(scan);
	else
		scan_heap(scan);
	ExecDropSingleTupleTableSlot(scan->slot);
	PopActiveSnapshot();
}

static bool
scan_leaf(ChunkScan *scan)
{
	Oid leaf = scan->request->leaf;

	if (!ConditionalLockRelationOid(leaf, AccessShareLock))
		return false;
	scan->table = relation_open(leaf, NoLock);
	leaf_scan_require_heap(scan->table);
	pgstat_report_activity(STATE_RUNNING,
						   psprintf("copying %s", RelationGetRelationName(scan->table)));
	ensure_snapshot(scan);

	/* The index's comparison function may be an ordinary role's. */
	user_code_run_as(scan->table->rd_rel->relowner, scan_rows, scan);
	relation_close(scan->table, AccessShareLock);
	for (int i = 0; i < scan->request->nestimated; i++)
		scan->chunk->estimate += leaf_estimate_rows(scan->request->estimated[i]);
	return !scan->index_is_locked;
}

static void
end_transaction(ChunkSnapshot *held)
{
	UnregisterSnapshot(held->snapshot);
	held->snapshot = NULL;
	if (IsTransactionState())
		CommitTransactionCommand();
}

static void
scan_in_transaction(ChunkScan *scan)
{
	MemoryContext caller = CurrentMemoryContext;

	if (scan->request->nkeys > 0 || scan->cursor[0] == '\0')
		end_transaction(scan->held);
	if (!IsTransactionState())
		StartTransactionCommand();
	MemoryContextSwitchTo(caller);
	scan->chunk->outcome = scan_leaf(scan) ? CHUNK_READ : CHUNK_LOCKED;
	if (scan->request->nkeys > 0 || scan->chunk->range_done)
		end_transaction(scan->held);
	scan->chunk->text_at = scan->body->len;
	appendStringInfoString(scan->body, scan->text);
}

/* Only the worker can tell whether an error matters, so it is not logged here. */
void
scan_chunk(ChunkSnapshot *held, const ChunkRequest *request, Chunk *chunk, StringInfo body)
{
	MemoryContext caller = CurrentMemoryContext;
	const char *cursor = (const char *) &request->estimated[request->nestimated];

	PG_TRY();
	{
		scan_in_transaction(&(ChunkScan){held, request, cursor, chunk, body, .text = ""});
	}
	PG_CATCH();
	{
		const ErrorData *error;

		MemoryContextSwitchTo(caller);
		error = CopyErrorData();
		FlushErrorState();
		AbortOutOfAnyTransaction();
		held->snapshot = NULL;
		*chunk = (Chunk){.outcome = CHUNK_FAILED, .sqlstate = error->sqlerrcode};
		resetStringInfo(body);
		appendStringInfoString(body, error->message);
	}
	PG_END_TRY();
	MemoryContextSwitchTo(caller);
	chunk->lsn = wal_flush_inserted();
}
