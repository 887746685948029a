/*
 * leaf_scan.c
 *		Reads a leaf in the order of its TIDs, in stretches between which it need not be locked.
 *
 * TID range scans are optional for an access method, and a plain scan cannot be resumed.  Fetching
 * by TID is mandatory, so without them each possible TID is asked for in turn.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/relation.h"
#include "miscadmin.h"
#include "optimizer/plancat.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"

#include "to_mysql/copy/leaf_scan.h"
#include "to_mysql/schema/catalog.h"

void
leaf_scan_require_heap(Relation relation)
{
	if (relation->rd_rel->relkind != RELKIND_RELATION ||
		!catalog_am_writes_heap(relation->rd_rel->relam))
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("relation \"%s\" is not stored as a heap", RelationGetRelationName(relation)));
}

LeafScan
leaf_scan_begin(Relation relation, Snapshot snapshot, ItemPointerData last)
{
	LeafScan scan = {.relation = relation, .snapshot = snapshot, .last = last};
	ItemPointerData end;

	leaf_scan_require_heap(relation);
	if (relation->rd_tableam->scan_set_tidrange == NULL ||
		relation->rd_tableam->scan_getnextslot_tidrange == NULL)
	{
		scan.nblocks = RelationGetNumberOfBlocks(relation);
		return scan;
	}
	ItemPointerSet(&end, MaxBlockNumber, MaxOffsetNumber);
	last.ip_posid++;
	scan.range = table_beginscan_tidrange(relation, snapshot, &last, &end);
	return scan;
}

static bool
fetch_next(LeafScan *scan, TupleTableSlot *slot)
{
	BlockNumber block = ItemPointerGetBlockNumberNoCheck(&scan->last);
	OffsetNumber offset = ItemPointerGetOffsetNumberNoCheck(&scan->last);

	for (; block < scan->nblocks; block++, offset = InvalidOffsetNumber)
	{
		CHECK_FOR_INTERRUPTS();
		while (++offset <= MaxHeapTuplesPerPage)
		{
			ItemPointerSet(&scan->last, block, offset);
			if (table_tuple_fetch_row_version(scan->relation, &scan->last, scan->snapshot, slot))
				return true;
		}
	}
	return false;
}

bool
leaf_scan_next(LeafScan *scan, TupleTableSlot *slot)
{
	if (scan->range == NULL)
		return fetch_next(scan, slot);
	if (!table_scan_getnextslot_tidrange(scan->range, ForwardScanDirection, slot))
		return false;
	scan->last = slot->tts_tid;
	return true;
}

void
leaf_scan_end(LeafScan *scan)
{
	if (scan->range != NULL)
		table_endscan(scan->range);
}

double
leaf_estimate_rows(Oid relid)
{
	Relation relation;
	BlockNumber pages;
	double rows = 0;
	double all_visible;

	if (!ConditionalLockRelationOid(relid, AccessShareLock))
		return 0;
	if ((relation = try_relation_open(relid, NoLock)) != NULL)
	{
		estimate_rel_size(relation, NULL, &pages, &rows, &all_visible);
		relation_close(relation, NoLock);
	}
	UnlockRelationOid(relid, AccessShareLock);
	return rows;
}
