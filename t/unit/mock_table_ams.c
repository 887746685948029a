/*
 * mock_table_ams.c
 *		Table access methods that differ from the heap in one respect each.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/tableam.h"
#include "fmgr.h"

PG_MODULE_MAGIC;

PG_FUNCTION_INFO_V1(rangeless_handler);
PG_FUNCTION_INFO_V1(silent_handler);

/* The heap's index build refuses a relation whose routine is not the heap's own. */
static double
build_as_heap(Relation table, Relation index, struct IndexInfo *info, bool allow_sync,
			  bool any_visible, bool progress, BlockNumber start, BlockNumber count,
			  IndexBuildCallback callback, void *state, TableScanDesc scan)
{
	const TableAmRoutine *own = table->rd_tableam;
	double rows;

	table->rd_tableam = GetHeapamTableAmRoutine();
	rows = table->rd_tableam->index_build_range_scan(table, index, info, allow_sync, any_visible,
													 progress, start, count, callback, state, scan);
	table->rd_tableam = own;
	return rows;
}

static void
insert_silently(Relation table, TupleTableSlot *slot, CommandId command, int options,
				BulkInsertState bulk)
{
	GetHeapamTableAmRoutine()->tuple_insert(table, slot, command, options | HEAP_INSERT_NO_LOGICAL,
											bulk);
}

static TM_Result
delete_silently(Relation table, ItemPointer tid, CommandId command, Snapshot snapshot,
				Snapshot crosscheck, bool wait, TM_FailureData *failure, bool changing_part)
{
	TM_Result result;

	table->rd_rel->relpersistence = RELPERSISTENCE_UNLOGGED;
	result = GetHeapamTableAmRoutine()->tuple_delete(table, tid, command, snapshot, crosscheck,
													 wait, failure, changing_part);
	table->rd_rel->relpersistence = RELPERSISTENCE_PERMANENT;
	return result;
}

static TableAmRoutine *
without_tid_ranges(TableAmRoutine *routine)
{
	*routine = *GetHeapamTableAmRoutine();
	routine->scan_set_tidrange = NULL;
	routine->scan_getnextslot_tidrange = NULL;
	routine->index_build_range_scan = build_as_heap;
	return routine;
}

/* Has no TID range scans. */
Datum
rangeless_handler(PG_FUNCTION_ARGS)
{
	static TableAmRoutine routine;

	PG_RETURN_POINTER(without_tid_ranges(&routine));
}

/* Its inserts and deletes are not decoded either, as with a columnar store. */
Datum
silent_handler(PG_FUNCTION_ARGS)
{
	static TableAmRoutine routine;

	without_tid_ranges(&routine)->tuple_insert = insert_silently;
	routine.tuple_delete = delete_silently;
	PG_RETURN_POINTER(&routine);
}
