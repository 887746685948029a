/*
 * fingerprint.c
 *		A mark of a table's rows that any write changes, and that pg_upgrade does not.
 *
 * pg_upgrade keeps every row's xmin, and so do freezing and VACUUM FULL; no write does.  The heap
 * is scanned directly: a planner would run the functions in an owner's indexes as a superuser.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/sysattr.h"
#include "access/tableam.h"
#include "catalog/pg_inherits.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "to_mysql/schema/catalog.h"

PG_FUNCTION_INFO_V1(cdc_bridge_fingerprint);

static uint64
sum_of_rows(Relation table)
{
	Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
	TableScanDesc scan = table_beginscan(table, snapshot, 0, NULL);
	TupleTableSlot *slot = table_slot_create(table, NULL);
	uint64 sum = 0;
	bool is_null;

	while (table_scan_getnextslot(scan, ForwardScanDirection, slot))
	{
		Datum xmin = slot_getsysattr(slot, MinTransactionIdAttributeNumber, &is_null);

		CHECK_FOR_INTERRUPTS();
		sum += hash_bytes_uint32_extended(DatumGetTransactionId(xmin), 0);
	}
	ExecDropSingleTupleTableSlot(slot);
	table_endscan(scan);
	UnregisterSnapshot(snapshot);
	return sum;
}

Datum
cdc_bridge_fingerprint(PG_FUNCTION_ARGS)
{
	Oid relid = PG_GETARG_OID(0);
	List *parts = get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE
					  ? find_all_inheritors(relid, NoLock, NULL)
					  : list_make1_oid(relid);
	uint64 sum = 0;
	ListCell *cell;

	foreach(cell, parts)
	{
		Relation part = try_relation_open(lfirst_oid(cell), AccessShareLock);

		if (part == NULL)
			continue;

		/* Rows of another access method may have no xmin, and are never streamed. */
		if (part->rd_rel->relkind == RELKIND_RELATION &&
			catalog_am_writes_heap(part->rd_rel->relam))
			sum += sum_of_rows(part);
		relation_close(part, AccessShareLock);
	}
	PG_RETURN_INT64((int64) sum);
}
