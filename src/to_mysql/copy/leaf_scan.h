/*
 * leaf_scan.h
 *		Reads a leaf in the order of its TIDs, in stretches between which it need not be locked.
 */
#ifndef CDC_LEAF_SCAN_H
#define CDC_LEAF_SCAN_H

#include "access/tableam.h"

typedef struct LeafScan
{
	Relation relation;
	Snapshot snapshot;
	TableScanDesc range; /* NULL if the access method has no TID range scans */
	BlockNumber nblocks;
	ItemPointerData last; /* where the next stretch goes on from */
} LeafScan;

/* Throws unless the leaf's access method keeps heap tuples in heap pages. */
extern void leaf_scan_require_heap(Relation relation);

/* Begins after that tuple; a zeroed one stands for the start.  The caller holds the lock. */
extern LeafScan leaf_scan_begin(Relation relation, Snapshot snapshot, ItemPointerData last);

/* Returns false at the leaf's end. */
extern bool leaf_scan_next(LeafScan *scan, TupleTableSlot *slot);
extern void leaf_scan_end(LeafScan *scan);

/* The planner's estimate; 0 if the leaf is locked or gone. */
extern double leaf_estimate_rows(Oid relid);

#endif
