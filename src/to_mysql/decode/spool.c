/*
 * spool.c
 *		Keeps the rows of large transactions on disk until they commit.
 *
 * The decoder's own spilling makes three system calls for each change, which is several times
 * slower than decoding.  So we have it hand over large transactions while they are in progress, and
 * keep their tuples in a buffered file.  Nothing else is done with them before the commit, which
 * leaves the stream's logic the same for all transactions.
 *
 * A transaction's locks keep its tables' columns as they are, so the catalogs at its commit can
 * read its tuples, unless it ran DDL itself.  Such a transaction is left to the decoder: from the
 * start if its DDL comes early, as it mostly does, and else by decoding it again.
 */
#include "postgres.h"

#include <limits.h>

#include "access/detoast.h"
#include "access/htup_details.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "core/scratch_file.h"
#include "engine/stream.h"
#include "to_mysql/decode/spool.h"

/* While large transactions can be spooled, the decoder works faster with little memory. */
#define BEFORE_SPOOLING_KILOBYTES (8 * 1024)
#define WHILE_SPOOLING_KILOBYTES 1024

/* In the output_plugin_private of its transaction. */
typedef struct Spool
{
	BufFile *file;
	int64 rows;
	MemoryContext scratch; /* for the row that is being written */
} Spool;

/* Followed by the old tuple and the new. */
typedef struct SpooledRow
{
	Oid relid;
	TransactionId xid;
	ReorderBufferChangeType action;
	RepOriginId origin_id;
	uint32 old_size;
	uint32 new_size;
} SpooledRow;

DecodedRow
decoded_row(ReorderBufferChange *change)
{
	return (DecodedRow){.action = change->action,
						.origin_id = change->origin_id,
						.lsn = change->lsn,
						.old = compat_change_tuple(change->data.tp.oldtuple),
						.new = compat_change_tuple(change->data.tp.newtuple)};
}

void
spool_block(LogicalDecodingContext *decoding, ReorderBufferTXN *txn)
{
	Spool *spool = txn->output_plugin_private;

	if (spool != NULL)
		return;
	spool = txn->output_plugin_private = MemoryContextAllocZero(TopMemoryContext, sizeof(Spool));
	spool->file = scratch_file_create();
	spool->scratch =
		AllocSetContextCreate(TopMemoryContext, "cdc_bridge spool", ALLOCSET_DEFAULT_SIZES);
}

static void
free_spool(Spool *spool)
{
	BufFileClose(spool->file);
	MemoryContextDelete(spool->scratch);
	pfree(spool);
}

/* Brings in the values that the decoder has put together in its memory. */
static HeapTuple
self_contained(HeapTuple tuple, TupleDesc descriptor)
{
	Datum *values = palloc(descriptor->natts * sizeof(Datum));
	bool *nulls = palloc(descriptor->natts * sizeof(bool));

	heap_deform_tuple(tuple, descriptor, values, nulls);
	for (int i = 0; i < descriptor->natts; i++)
		if (!nulls[i] && TupleDescAttr(descriptor, i)->attlen == -1 &&
			VARATT_IS_EXTERNAL_INDIRECT(DatumGetPointer(values[i])))
			values[i] = PointerGetDatum(
				detoast_external_attr((struct varlena *) DatumGetPointer(values[i])));
	return heap_form_tuple(descriptor, values, nulls);
}

static void
write_entry(Spool *spool, Oid relid, TransactionId xid, const DecodedRow *row)
{
	SpooledRow entry = {.relid = relid,
						.xid = xid,
						.action = row->action,
						.origin_id = row->origin_id,
						.old_size = row->old ? row->old->t_len : 0,
						.new_size = row->new ? row->new->t_len : 0};

	scratch_file_write(spool->file, &entry, sizeof(entry));
	if (row->old != NULL)
		scratch_file_write(spool->file, row->old->t_data, entry.old_size);
	if (row->new != NULL)
		scratch_file_write(spool->file, row->new->t_data, entry.new_size);
	spool->rows++;
}

void
spool_change(LogicalDecodingContext *decoding, ReorderBufferTXN *txn, Relation relation,
			 ReorderBufferChange *change)
{
	Spool *spool = txn->output_plugin_private;
	DecodedRow row = decoded_row(change);
	MemoryContext caller;

	if (rbtxn_has_catalog_changes(txn))
		return;
	caller = MemoryContextSwitchTo(spool->scratch);
	if (row.new != NULL && HeapTupleHasExternal(row.new))
		row.new = self_contained(row.new, RelationGetDescr(relation));
	write_entry(spool, RelationGetRelid(relation), change->txn->xid, &row);
	MemoryContextSwitchTo(caller);
	MemoryContextReset(spool->scratch);
}

void
spool_abort(LogicalDecodingContext *decoding, ReorderBufferTXN *txn, XLogRecPtr lsn)
{
	if (txn->toptxn != NULL || txn->output_plugin_private == NULL)
		return;
	free_spool(txn->output_plugin_private);
	txn->output_plugin_private = NULL;
}

void
spool_require_replayable(const ReorderBufferTXN *txn)
{
	if (rbtxn_has_catalog_changes(txn))
		status_restart_isolating(txn->final_lsn);
}

static HeapTuple
read_tuple(BufFile *file, uint32 size, StringInfo buffer, HeapTuple tuple)
{
	if (size == 0)
		return NULL;
	enlargeStringInfo(buffer, (int) size);
	scratch_file_read(file, buffer->data, size);
	*tuple = (HeapTupleData){.t_len = size, .t_data = (HeapTupleHeader) buffer->data};
	return tuple;
}

/*
 * Sorted, as OIDs.  The decoder's word on rollbacks is not enough: it says nothing of a
 * subtransaction whose rows it had spilled before it handed them over.
 */
static List *
committed_xids(const ReorderBufferTXN *txn)
{
	List *xids = list_make1_oid(txn->xid);
	dlist_iter iter;

	dlist_foreach(iter, unconstify(dlist_head *, &txn->subtxns))
		xids = lappend_oid(xids, dlist_container(ReorderBufferTXN, node, iter.cur)->xid);
	list_sort(xids, list_oid_cmp);
	return xids;
}

static bool
has_xid(List *xids, TransactionId xid)
{
	ListCell key = {.oid_value = xid};

	return bsearch(&key, list_head(xids), list_length(xids), sizeof(ListCell),
				   (int (*)(const void *, const void *)) list_oid_cmp) != NULL;
}

void
spool_replay(const ReorderBufferTXN *txn,
			 void (*take)(const ReorderBufferTXN *txn, Relation relation, const DecodedRow *row))
{
	Spool *spool = txn->output_plugin_private;
	StringInfo old_buffer = makeStringInfo();
	StringInfo new_buffer = makeStringInfo();
	Relation relation = NULL;
	List *committed;

	if (spool == NULL)
		return;
	Assert(HistoricSnapshotActive() && !rbtxn_has_catalog_changes(txn));
	committed = committed_xids(txn);
	scratch_file_rewind(spool->file);
	for (int64 i = 0; i < spool->rows; i++)
	{
		DecodedRow row = {.lsn = txn->final_lsn};
		HeapTupleData old;
		HeapTupleData new;
		SpooledRow entry;

		CHECK_FOR_INTERRUPTS();
		scratch_file_read(spool->file, &entry, sizeof(entry));
		row.action = entry.action;
		row.origin_id = entry.origin_id;
		row.old = read_tuple(spool->file, entry.old_size, old_buffer, &old);
		row.new = read_tuple(spool->file, entry.new_size, new_buffer, &new);
		if (!has_xid(committed, entry.xid))
			continue;
		if (relation != NULL && RelationGetRelid(relation) != entry.relid)
		{
			RelationClose(relation);
			relation = NULL;
		}
		if (relation == NULL && (relation = RelationIdGetRelation(entry.relid)) == NULL)
			elog(ERROR, "could not open relation with OID %u", entry.relid);
		take(txn, relation, &row);
	}
	if (relation != NULL)
		RelationClose(relation);
	free_spool(spool);
}

void
spool_steer(LogicalDecodingContext *decoding)
{
	int64 kilobytes = stream_config->options.memory_limit / 4 / 1024;
	bool is_spooling = false;
	bool has_ddl = false;
	dlist_iter iter;

	dlist_foreach(iter, &decoding->reorder->toplevel_by_lsn)
	{
		const ReorderBufferTXN *txn = dlist_container(ReorderBufferTXN, node, iter.cur);

		is_spooling |= txn->output_plugin_private != NULL;
		has_ddl |= rbtxn_has_catalog_changes(txn);
	}

	/* A transaction that has begun to be spooled must end that way. */
	decoding->streaming =
		is_spooling || (decoding->reader->EndRecPtr > status_isolated_lsn() && !has_ddl);
	if (decoding->streaming)
		kilobytes =
			Min(kilobytes, is_spooling ? WHILE_SPOOLING_KILOBYTES : BEFORE_SPOOLING_KILOBYTES);
	logical_decoding_work_mem = (int) Min(kilobytes, INT_MAX / 1024);
}
