/*
 * source.c
 *		Reads the source's side of a comparison, as it was at the target's snapshot.
 *
 * Like the copier, it holds a lock for one stretch of rows at a time, and never waits for one.
 */
#include "postgres.h"

#include "access/heaptoast.h"
#include "access/relation.h"
#include "access/tableam.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "storage/sinval.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "core/retry.h"
#include "to_mysql/copy/leaf_scan.h"
#include "to_mysql/schema/selection.h"
#include "to_mysql/tables/leaf.h"
#include "to_mysql/verify/verifier.h"
#include "to_mysql/verify/observer.h"

#define STRETCH_ROWS 20000
#define STRETCH_BYTES (4 * 1024 * 1024)
#define LOCK_RETRY_MS 100

/* Between a lock and its release. */
typedef struct Stretch
{
	WalVerifier *verifier;
	ItemPointerData last;
	StringInfoData buffer;
	List *unspelled; /* of Row */
	Size bytes;
} Stretch;

bool
source_is_unchanged(const WalVerifier *verifier)
{
	List *problems = NIL;
	const Shape *shape = NULL;
	StringInfoData json;

	if (selection_includes(verifier->base.config, verifier->shape->relid, true))
		shape = shape_describe_again(verifier->base.config, verifier->shape, &problems);
	if (shape == NULL)
		return false;
	initStringInfo(&json);
	shape_to_json(&json, NULL, shape);
	return strcmp(json.data, verifier->shape_json) == 0;
}

/* In current, an entry's next is the entry in superseded that its absent values come from. */
static void
follow_keyed(WalVerifier *verifier, NetRows *current, List **entries, const Row *old,
			 const Row *new)
{
	const Row *key = old ? old : new;
	NetRow *before = net_rows_find(current, &verifier->batching, key);
	bool found;
	NetRow *origin = net_rows_enter(verifier->superseded, &verifier->batching, key, &found);
	NetRow *after;

	if (before != NULL && before->row != NULL)
	{
		origin = before->next;
		if (new != NULL &&new->partial)
			new = row_fill(new, before->row);
		before->row = NULL;
	}
	if (new == NULL)
		return;
	after = net_rows_enter(current, &verifier->batching, new, &found);
	after->row = new;
	after->next = origin;
	if (!found)
		*entries = lappend(*entries, after);
}

void
source_catch_up(WalVerifier *verifier, const CallData *notes)
{
	NetRows *current = net_rows_create(0);
	List *entries = NIL;
	ListCell *cell;

	verifier->superseded = net_rows_create(0);
	for (Size offset = 0; offset < notes->size;)
	{
		Change change;
		TransactionId xid;

		offset = note_read(notes->data, offset, &change, &xid);
		if (change.lsn >= verifier->target_lsn || !XidInMVCCSnapshot(xid, verifier->snapshot))
			continue;
		if (verifier->batching.nkeys > 0)
			follow_keyed(verifier, current, &entries, change.old, change.new);
		if (verifier->batching.nkeys == 0 && change.old != NULL)
			verifier->removed = lappend(verifier->removed, unconstify(Row *, change.old));
		if (verifier->batching.nkeys == 0 && change.new != NULL)
			verifier->added = lappend(verifier->added, unconstify(Row *, change.new));
	}
	foreach(cell, entries)
	{
		const NetRow *entry = lfirst(cell);

		if (entry->row != NULL && entry->row->partial)
			entry->next->row = entry->row;
		else if (entry->row != NULL)
			verifier->added = lappend(verifier->added, unconstify(Row *, entry->row));
	}
}

/* Leaks into the current memory context; what must last goes into keep. */
static void
take_tuple(Stretch *stretch, Leaf *leaf, Relation relation, HeapTuple tuple, MemoryContext keep)
{
	WalVerifier *verifier = stretch->verifier;
	Digester *digester = verifier->digester;
	const NetRow *later = NULL;
	List *unfits = NIL;
	const Row *row;

	if (HeapTupleHasExternal(tuple))
		tuple = toast_flatten_tuple(tuple, RelationGetDescr(relation));
	leaf_read_new(leaf, relation, tuple, false);
	if (!leaf_accepts(leaf, &leaf->new))
		return;
	row = encode_row(digester->binding, leaf->new.values, leaf->new.states, &stretch->buffer,
					 &unfits);
	stretch->bytes += row_size(row);
	if (verifier->batching.nkeys > 0)
		later = net_rows_find(verifier->superseded, &verifier->batching, row);
	if (later != NULL && later->row == NULL)
		return;
	if (later != NULL)
		row = row_fill(later->row, row);

	verifier->base.source_rows++;
	if (digester->documents != NIL)
	{
		MemoryContextSwitchTo(keep);
		stretch->unspelled = lappend(stretch->unspelled, row_copy(row));
		return;
	}
	digester_read(digester, row);
	comparison_add(verifier->base.comparison, digest_cells(digester), AT_SOURCE, row);
}

/* Returns whether the relation has more rows. */
static bool
read_stretch(Stretch *stretch, Relation relation)
{
	MemoryContext keep = CurrentMemoryContext;
	MemoryContext scratch = AllocSetContextCreate(keep, "cdc_bridge row", ALLOCSET_DEFAULT_SIZES);
	TupleTableSlot *slot = table_slot_create(relation, NULL);
	Leaf leaf = {.relid = RelationGetRelid(relation)};
	LeafScan scan = leaf_scan_begin(relation, stretch->verifier->snapshot, stretch->last);
	int rows = 0;
	bool more = true;

	leaf_prepare(&leaf, stretch->verifier->shape, relation);
	initStringInfo(&stretch->buffer);
	stretch->unspelled = NIL;
	stretch->bytes = 0;
	while (rows < STRETCH_ROWS && stretch->bytes < STRETCH_BYTES &&
		   (more = leaf_scan_next(&scan, slot)))
	{
		CHECK_FOR_INTERRUPTS();
		MemoryContextSwitchTo(scratch);
		take_tuple(stretch, &leaf, relation, ExecFetchSlotHeapTuple(slot, false, NULL), keep);
		MemoryContextSwitchTo(keep);
		MemoryContextReset(scratch);
		verify_count_row(&stretch->verifier->base);
		rows++;
	}
	ExecDropSingleTupleTableSlot(slot);
	stretch->last = scan.last;
	leaf_scan_end(&scan);
	return more;
}

/* NULL if the table has changed, or stays locked for so long that the snapshots should go. */
static Relation
open_leaf(WalVerifier *verifier, Oid relid, uint64 *invalidations_seen)
{
	TimestampTz give_up_at = GetCurrentTimestamp() + verifier->base.config->options.stall_threshold;

	while (!ConditionalLockRelationOid(relid, AccessShareLock))
	{
		TimestampTz now = GetCurrentTimestamp();

		if (now > give_up_at)
			return NULL;
		sleep_until(TimestampTzPlusMilliseconds(now, LOCK_RETRY_MS));
		verify_show_progress(&verifier->base);
	}
	if (*invalidations_seen != SharedInvalidMessageCounter)
	{
		*invalidations_seen = SharedInvalidMessageCounter;
		if (!source_is_unchanged(verifier))
		{
			UnlockRelationOid(relid, AccessShareLock);
			return NULL;
		}
	}
	return relation_open(relid, NoLock);
}

static bool
read_leaf(WalVerifier *verifier, Oid relid, uint64 *invalidations_seen)
{
	Stretch stretch = {.verifier = verifier};

	for (bool more = true; more;)
	{
		Relation relation;

		MemoryContextReset(CurrentMemoryContext);
		if ((relation = open_leaf(verifier, relid, invalidations_seen)) == NULL)
			return false;
		more = read_stretch(&stretch, relation);
		relation_close(relation, AccessShareLock);
		if (!target_add_as_spelled(verifier, stretch.unspelled, AT_SOURCE))
			return false;
	}
	return true;
}

bool
source_read(Verification *verification)
{
	WalVerifier *verifier = (WalVerifier *) verification;
	MemoryContext caller = CurrentMemoryContext;
	MemoryContext context =
		AllocSetContextCreate(caller, "cdc_bridge stretch", ALLOCSET_DEFAULT_SIZES);
	uint64 invalidations_seen = SharedInvalidMessageCounter - 1;
	bool intact = target_add_as_spelled(verifier, verifier->added, AT_SOURCE) &&
				  target_add_as_spelled(verifier, verifier->removed, -AT_SOURCE);
	ListCell *cell;

	verifier->base.source_rows = list_length(verifier->added) - list_length(verifier->removed);
	MemoryContextSwitchTo(context);
	foreach(cell, verifier->shape->leaves)
		intact =
			intact && read_leaf(verifier, ((ShapeLeaf *) lfirst(cell))->relid, &invalidations_seen);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
	return intact;
}
