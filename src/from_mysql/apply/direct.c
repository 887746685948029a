/*
 * direct.c
 *		Writes rows into a plain table without SQL: new ones many at a time, others by their key.
 *
 * Rows are looked up under SnapshotSelf, which sees all that is committed and all that this
 * transaction has done, so one index scan serves a whole batch.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "executor/executor.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "from_mysql/apply/destination.h"

#define MAX_BUFFERED_ROWS 1000
#define MAX_BUFFERED_BYTES (128 * 1024)

typedef struct DirectWriter
{
	Destination *destination;
	Relation relation;
	EState *estate;
	ResultRelInfo *result;
	EPQState epq;
	MemoryContext row_context;

	/* Set up by the first lookup. */
	Relation index;
	IndexScanDesc scan;
	ScanKeyData keys[INDEX_MAX_KEYS];
	TupleTableSlot *wanted;
	TupleTableSlot *found;

	MemoryContext buffer_context;
	TupleTableSlot *buffered[MAX_BUFFERED_ROWS];
	int nbuffered;
	Size buffered_bytes;
} DirectWriter;

static TupleTableSlot *
make_slot(DirectWriter *writer, const TupleTableSlotOps *kind)
{
	MemoryContext caller = MemoryContextSwitchTo(writer->estate->es_query_cxt);
	TupleTableSlot *slot = ExecAllocTableSlot(&writer->estate->es_tupleTable,
											  RelationGetDescr(writer->relation), kind);

	MemoryContextSwitchTo(caller);
	return slot;
}

DirectWriter *
direct_open(Destination *destination)
{
	DirectWriter *writer = palloc0(sizeof(DirectWriter));

	writer->destination = destination;
	writer->relation = destination->relation;
	writer->estate = CreateExecutorState();
	writer->result = makeNode(ResultRelInfo);
	InitResultRelInfo(writer->result, writer->relation, 0, NULL, 0);

	/* No trigger of a plain table fires here, and none is looked at. */
	writer->result->ri_TrigDesc = NULL;
	ExecOpenIndices(writer->result, false);
	writer->row_context = GetPerTupleMemoryContext(writer->estate);
	writer->buffer_context =
		AllocSetContextCreate(writer->estate->es_query_cxt, "new rows", ALLOCSET_DEFAULT_SIZES);
	writer->wanted = make_slot(writer, &TTSOpsVirtual);
	return writer;
}

static void
begin_lookups(DirectWriter *writer)
{
	MemoryContext caller = MemoryContextSwitchTo(writer->estate->es_query_cxt);
	Relation index = writer->index = index_open(writer->destination->key_index, NoLock);
	int nkeys = IndexRelationGetNumberOfKeyAttributes(index);

	for (int i = 0; i < nkeys; i++)
	{
		Oid equals = get_opfamily_member(index->rd_opfamily[i], index->rd_opcintype[i],
										 index->rd_opcintype[i], BTEqualStrategyNumber);

		ScanKeyEntryInitialize(&writer->keys[i], 0, (AttrNumber) (i + 1), BTEqualStrategyNumber,
							   InvalidOid, index->rd_indcollation[i], get_opcode(equals), 0);
	}
	writer->scan = compat_index_beginscan(writer->relation, index, SnapshotSelf, nkeys);
	writer->found = make_slot(writer, table_slot_callbacks(writer->relation));
	MemoryContextSwitchTo(caller);
}

static void
fill(const DirectWriter *writer, TupleTableSlot *slot, const Row *row, bool key_only,
	 MemoryContext context)
{
	MemoryContext caller = MemoryContextSwitchTo(context);

	ExecClearTuple(slot);
	destination_convert(writer->destination, row, key_only, slot->tts_values, slot->tts_isnull);
	ExecStoreVirtualTuple(slot);
	MemoryContextSwitchTo(caller);
}

/* Looks for the key of the wanted row. */
static bool
find(DirectWriter *writer)
{
	MemoryContext caller = MemoryContextSwitchTo(writer->estate->es_query_cxt);
	bool found;
	int nkeys;

	if (writer->scan == NULL)
		begin_lookups(writer);
	nkeys = IndexRelationGetNumberOfKeyAttributes(writer->index);
	for (int i = 0; i < nkeys; i++)
	{
		int attribute = writer->index->rd_index->indkey.values[i] - 1;

		if (writer->wanted->tts_isnull[attribute])
			ereport(ERROR, errcode(ERRCODE_NOT_NULL_VIOLATION),
					errmsg("a column of the key is NULL"));
		writer->keys[i].sk_argument = writer->wanted->tts_values[attribute];
	}
	index_rescan(writer->scan, writer->keys, nkeys, NULL, 0);
	found = index_getnext_slot(writer->scan, ForwardScanDirection, writer->found);
	MemoryContextSwitchTo(caller);
	return found;
}

void
direct_flush(DirectWriter *writer)
{
	MemoryContext caller;

	if (writer->nbuffered == 0)
		return;
	caller = MemoryContextSwitchTo(writer->row_context);
	table_multi_insert(writer->relation, writer->buffered, writer->nbuffered,
					   GetCurrentCommandId(true), 0, NULL);
	for (int i = 0; i < writer->nbuffered; i++)
	{
		if (writer->result->ri_NumIndices > 0)
			compat_insert_index_tuples(writer->result, writer->buffered[i], writer->estate);
		ExecClearTuple(writer->buffered[i]);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextReset(writer->buffer_context);
	writer->nbuffered = 0;
	writer->buffered_bytes = 0;
}

static void
insert(DirectWriter *writer, const Row *row)
{
	TupleTableSlot **slot = &writer->buffered[writer->nbuffered];

	if (*slot == NULL)
		*slot = make_slot(writer, table_slot_callbacks(writer->relation));
	fill(writer, *slot, row, false, writer->buffer_context);
	if (RelationGetDescr(writer->relation)->constr != NULL)
		ExecConstraints(writer->result, *slot, writer->estate);
	writer->buffered_bytes += row_size(row);
	if (++writer->nbuffered == MAX_BUFFERED_ROWS || writer->buffered_bytes >= MAX_BUFFERED_BYTES)
		direct_flush(writer);
}

static void
update_found(DirectWriter *writer)
{
	MemoryContext caller = MemoryContextSwitchTo(writer->row_context);

	ExecSimpleRelationUpdate(writer->result, writer->estate, &writer->epq, writer->found,
							 writer->wanted);
	MemoryContextSwitchTo(caller);
}

void
direct_write(DirectWriter *writer, Write write, const Row *row)
{
	bool updates = write == WRITE_UPSERT || write == WRITE_REPLACE;

	ResetPerTupleExprContext(writer->estate);
	if (write != WRITE_INSERT)
		fill(writer, writer->wanted, row, !updates, writer->row_context);
	if (write == WRITE_INSERT || !find(writer))
	{
		writer->destination->missing += write == WRITE_UPSERT || write == WRITE_DELETE;
		if (write != WRITE_DELETE)
			insert(writer, row);
	}
	else if (updates)
	{
		writer->destination->extra += write == WRITE_REPLACE;
		update_found(writer);
	}
	else if (write == WRITE_DELETE)
		ExecSimpleRelationDelete(writer->result, writer->estate, &writer->epq, writer->found);
}

void
direct_move(DirectWriter *writer, const Row *old, const Row *new)
{
	ResetPerTupleExprContext(writer->estate);
	fill(writer, writer->wanted, old, true, writer->row_context);
	if (!find(writer))
	{
		writer->destination->missing++;
		direct_write(writer, WRITE_REPLACE, new);
		return;
	}
	fill(writer, writer->wanted, new, false, writer->row_context);
	update_found(writer);
}

void
direct_close(DirectWriter *writer)
{
	if (writer->scan != NULL)
	{
		index_endscan(writer->scan);
		index_close(writer->index, NoLock);
	}
	ExecCloseIndices(writer->result);
	ExecResetTupleTable(writer->estate->es_tupleTable, false);
	FreeExecutorState(writer->estate);
}
