/*
 * compat.h
 *		Every difference between the supported PostgreSQL versions, 15 to 18.
 */
#ifndef CDC_COMPAT_H
#define CDC_COMPAT_H

#if PG_VERSION_NUM < 150000
#error "cdc_bridge needs PostgreSQL 15 or later"
#endif

#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#endif

/* Processes and shared memory */

#if PG_VERSION_NUM >= 170000
#define compat_create_slot(name)                                                                   \
	ReplicationSlotCreate(name, true, RS_EPHEMERAL, false, /* failover */ true, false)
#define compat_holds_lock(tag, mode) LockHeldByMe(tag, mode, false)
#else
#define compat_create_slot(name) ReplicationSlotCreate(name, true, RS_EPHEMERAL, false)
#define compat_holds_lock(tag, mode) LockHeldByMe(tag, mode)
#endif

#if PG_VERSION_NUM >= 160000
#define compat_slot_is_lost(slot) ((slot)->data.invalidated != RS_INVAL_NONE)
#else
#define compat_slot_is_lost(slot) ((slot)->data.invalidated_at != InvalidXLogRecPtr)
#endif

/* Catalogs */

#if PG_VERSION_NUM >= 180000
#include "access/htup_details.h"
#include "catalog/pg_constraint.h"
#endif

/* From 18 on, a NOT NULL constraint may be NOT VALID, and its column may then hold NULLs. */
static inline bool
compat_not_null_is_valid(Oid relid pg_attribute_unused(), int16 attnum pg_attribute_unused())
{
#if PG_VERSION_NUM >= 180000
	HeapTuple tuple = findNotNullConstraintAttnum(relid, attnum);

	return tuple != NULL && ((Form_pg_constraint) GETSTRUCT(tuple))->convalidated;
#else
	return true;
#endif
}

#if PG_VERSION_NUM < 180000
#define ATTRIBUTE_GENERATED_VIRTUAL 'v'
#endif

/* Writing rows */

#if PG_VERSION_NUM >= 160000
#define compat_insert_index_tuples(result, slot, estate)                                           \
	ExecInsertIndexTuples(result, slot, estate, false, false, NULL, NIL, false)
#define compat_parse_type_name(text) typeStringToTypeName(text, NULL)
#else
#define compat_insert_index_tuples(result, slot, estate)                                           \
	ExecInsertIndexTuples(result, slot, estate, false, false, NULL, NIL)
#define compat_parse_type_name(text) typeStringToTypeName(text)
#endif

/* Values */

/* Decoding and scans */

#if PG_VERSION_NUM >= 180000
#define try_xact_lock_wait(xid) ConditionalXactLockTableWait(xid, false)
#else
#define try_xact_lock_wait(xid) ConditionalXactLockTableWait(xid)
#endif

#if PG_VERSION_NUM >= 160000
#define compat_decoding_snapshot(builder) SnapBuildGetOrBuildSnapshot(builder)
#define compat_filenode(relation) ((relation)->rd_locator.relNumber)
#define compat_sorted_datum(sort, value, is_null)                                                  \
	tuplesort_getdatum(sort, true, true, value, is_null, NULL)
#else
#define compat_decoding_snapshot(builder) SnapBuildGetOrBuildSnapshot(builder, InvalidTransactionId)
#define compat_filenode(relation) ((relation)->rd_node.relNode)
#define compat_sorted_datum(sort, value, is_null)                                                  \
	tuplesort_getdatum(sort, true, value, is_null, NULL)
#endif

#if PG_VERSION_NUM >= 170000
#define compat_change_tuple(tuple) (tuple)
#define compat_standby_slots_have(lsn) StandbySlotsHaveCaughtup(lsn, DEBUG1)
#else
#define compat_change_tuple(buffer) ((buffer) ? &(buffer)->tuple : NULL)
#define compat_standby_slots_have(lsn) true
#endif

#if PG_VERSION_NUM >= 180000
#define compat_acquire_slot(name) ReplicationSlotAcquire(name, true, true)
#define compat_index_beginscan(table, index, snapshot, nkeys)                                      \
	index_beginscan(table, index, snapshot, NULL, nkeys, 0)
#else
#define compat_acquire_slot(name) ReplicationSlotAcquire(name, true)
#define compat_index_beginscan(table, index, snapshot, nkeys)                                      \
	index_beginscan(table, index, snapshot, nkeys, 0)
#endif

#endif
