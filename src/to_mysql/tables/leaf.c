/*
 * leaf.c
 *		Reads the tuples of a relation that holds rows, as columns of the table that it belongs to.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/sysattr.h"
#include "executor/executor.h"
#include "optimizer/optimizer.h"
#include "utils/hsearch.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "compat.h"
#include "core/user_code.h"
#include "to_mysql/schema/selection.h"
#include "to_mysql/tables/leaf.h"

typedef struct RowFilter
{
	Expr *expression;
	ExprState *state;
	bool accepts; /* the row that it was last asked about */
	ExprContext *context; /* its scan tuple has the columns of the table itself */
	List *attnums; /* those that the filter reads, in the order of the leaf's last values */
} RowFilter;

static HTAB *leaves;

/*
 * The topmost table that has the leaf in its shape, or else the topmost of all.  One that was just
 * attached is still listed by itself; and a row's snapshot may show it attached although it was
 * detached concurrently and has joined by itself since.
 */
static Table *
leaf_owner(Oid leaf)
{
	Table *topmost = NULL;
	Table *holder = NULL;

	for (Oid relid = leaf; OidIsValid(relid); relid = catalog_parent(relid))
	{
		Table *table = table_find(relid);

		if (table != NULL)
			topmost = table;
		if (table != NULL && shape_leaf(table->shape, leaf) != NULL)
			holder = table;
	}
	return holder ? holder : topmost;
}

Leaf *
leaf_find(Relation relation)
{
	Oid relid = RelationGetRelid(relation);
	bool found;
	Leaf *leaf;

	if (leaves == NULL)
	{
		HASHCTL control = {.keysize = sizeof(Oid), .entrysize = sizeof(Leaf)};

		leaves = hash_create("cdc_bridge leaves", 64, &control, HASH_ELEM | HASH_BLOBS);
	}
	leaf = hash_search(leaves, &relid, HASH_ENTER, &found);
	if (!found)
		*leaf = (Leaf){.relid = relid};
	if (!leaf->valid)
	{
		Oid rewritten = relation->rd_rel->relrewrite;
		Table *owner = leaf_owner(OidIsValid(rewritten) ? rewritten : relid);

		leaf->valid = true;
		leaf->owner = owner ? owner->base.id : InvalidOid;
		leaf->rewrites = OidIsValid(rewritten);
		leaf->table_version = 0;
		if (owner != NULL)
			owner->shape_suspect = true;
	}
	return leaf;
}

void
leaf_invalidate(Oid relid)
{
	HASH_SEQ_STATUS scan;
	Leaf *leaf;

	if (leaves == NULL)
		return;
	if (OidIsValid(relid))
	{
		leaf = hash_search(leaves, &relid, HASH_FIND, NULL);
		if (leaf != NULL)
			leaf->valid = false;
		return;
	}
	hash_seq_init(&scan, leaves);
	while ((leaf = hash_seq_search(&scan)) != NULL)
		leaf->valid = false;
}

void
leaf_sweep(Oid relid)
{
	const Leaf *leaf = leaves ? hash_search(leaves, &relid, HASH_FIND, NULL) : NULL;

	if (leaf == NULL || leaf->valid)
		return;
	if (leaf->context != NULL)
		MemoryContextDelete(leaf->context);
	hash_search(leaves, &relid, HASH_REMOVE, NULL);
}

/* A value of another type than the encoder expects would crash it, so that is checked here. */
static int
attribute_named(Relation relation, const char *name, Oid type)
{
	TupleDesc descriptor = RelationGetDescr(relation);
	AttrNumber attnum = get_attnum(RelationGetRelid(relation), name);

	if (attnum <= 0 || attnum > descriptor->natts ||
		getBaseType(TupleDescAttr(descriptor, attnum - 1)->atttypid) != type)
		elog(ERROR, "column \"%s\" of relation \"%s\" is not as the stream knows it", name,
			 RelationGetRelationName(relation));
	return attnum - 1;
}

static void
compile_filter(void *argument)
{
	RowFilter *filter = argument;

	filter->state = ExecInitExpr(expression_planner(filter->expression), NULL);
}

static void
evaluate_filter(void *argument)
{
	RowFilter *filter = argument;
	bool is_null;
	Datum result = ExecEvalExprSwitchContext(filter->state, filter->context, &is_null);

	filter->accepts = !is_null && DatumGetBool(result);
}

static RowFilter *
prepare_filter(const Shape *shape)
{
	RowFilter *filter = palloc0(sizeof(RowFilter));
	Node *expression = stringToNode(shape->row_filter);
	Relation root = RelationIdGetRelation(shape->relid);
	Bitmapset *read = NULL;

	pull_varattnos(expression, 1, &read);
	for (int member = -1; (member = bms_next_member(read, member)) >= 0;)
		filter->attnums = lappend_int(filter->attnums, member + FirstLowInvalidHeapAttributeNumber);
	filter->expression = (Expr *) expression;
	user_code_forbid(compile_filter, filter);
	filter->context = CreateStandaloneExprContext();
	filter->context->ecxt_scantuple =
		MakeSingleTupleTableSlot(CreateTupleDescCopy(RelationGetDescr(root)), &TTSOpsVirtual);
	RelationClose(root);
	return filter;
}

static void
map_attributes(Leaf *leaf, const Shape *shape, Relation relation)
{
	List *filtered = leaf->filter ? leaf->filter->attnums : NIL;
	ListCell *cell;

	leaf->nvalues = shape->ncolumns + list_length(filtered);
	leaf->attributes = palloc(leaf->nvalues * sizeof(int));
	for (int i = 0; i < shape->ncolumns; i++)
		leaf->attributes[i] =
			attribute_named(relation, shape->columns[i].name, shape->columns[i].type);
	foreach(cell, filtered)
	{
		Form_pg_attribute attribute = TupleDescAttr(
			leaf->filter->context->ecxt_scantuple->tts_tupleDescriptor, lfirst_int(cell) - 1);

		leaf->attributes[shape->ncolumns + foreach_current_index(cell)] = attribute_named(
			relation, NameStr(attribute->attname), getBaseType(attribute->atttypid));
	}
}

static void
map_identity(Leaf *leaf, const Shape *shape, Relation relation)
{
	const Bitmapset *identity = RelationGetIdentityKeyBitmap(relation);

	leaf->logs_whole_rows = relation->rd_rel->relreplident == REPLICA_IDENTITY_FULL;
	leaf->in_identity = palloc(leaf->nvalues * sizeof(bool));
	for (int i = 0; i < leaf->nvalues; i++)
		leaf->in_identity[i] =
			leaf->logs_whole_rows ||
			bms_is_member(leaf->attributes[i] + 1 - FirstLowInvalidHeapAttributeNumber, identity);

	leaf->logs_old_rows = leaf->logs_whole_rows || shape->nkeys > 0;
	for (int i = 0; i < shape->nkeys; i++)
		leaf->logs_old_rows &= leaf->in_identity[shape->keys[i]];
	for (int i = shape->ncolumns; i < leaf->nvalues; i++)
		leaf->logs_old_rows &= leaf->in_identity[i];
}

static Values
allocate_values(int count)
{
	return (Values){.values = palloc0(count * sizeof(Datum)),
					.states = palloc0(count * sizeof(ValueState))};
}

void
leaf_prepare(Leaf *leaf, const Shape *shape, Relation relation)
{
	int natts = RelationGetNumberOfAttributes(relation);

	leaf->filter = shape->row_filter ? prepare_filter(shape) : NULL;
	map_attributes(leaf, shape, relation);
	leaf->raw_values = palloc(natts * sizeof(Datum));
	leaf->raw_nulls = palloc(natts * sizeof(bool));
	leaf->old = allocate_values(leaf->nvalues);
	leaf->new = allocate_values(leaf->nvalues);
}

void
leaf_map(Leaf *leaf, const Table *table, Relation relation)
{
	MemoryContext caller;

	if (leaf->table_version == table->version)
		return;
	leaf->table_version = table->version;
	leaf->in_shape = shape_leaf(table->shape, leaf->relid) != NULL;
	if (!leaf->in_shape)
		return;

	if (leaf->context != NULL)
		MemoryContextDelete(leaf->context);
	leaf->context =
		AllocSetContextCreate(TopMemoryContext, "cdc_bridge leaf", ALLOCSET_SMALL_SIZES);
	caller = MemoryContextSwitchTo(leaf->context);
	leaf_prepare(leaf, table->shape, relation);
	map_identity(leaf, table->shape, relation);
	MemoryContextSwitchTo(caller);
}

static void
read_tuple(Leaf *leaf, Relation relation, HeapTuple tuple, const Values *row)
{
	TupleDesc descriptor = RelationGetDescr(relation);
	bool has_external = HeapTupleHasExternal(tuple);

	heap_deform_tuple(tuple, descriptor, leaf->raw_values, leaf->raw_nulls);
	for (int i = 0; i < leaf->nvalues; i++)
	{
		int attribute = leaf->attributes[i];

		row->values[i] = leaf->raw_values[attribute];
		if (leaf->raw_nulls[attribute])
			row->states[i] = VALUE_NULL;
		else if (has_external && TupleDescAttr(descriptor, attribute)->attlen == -1 &&
				 VARATT_IS_EXTERNAL_ONDISK(DatumGetPointer(row->values[i])))
			row->states[i] = VALUE_ABSENT;
		else
			row->states[i] = VALUE_PRESENT;
	}
}

void
leaf_read_old(Leaf *leaf, Relation relation, HeapTuple tuple)
{
	read_tuple(leaf, relation, tuple, &leaf->old);
	for (int i = 0; i < leaf->nvalues; i++)
		if (!leaf->in_identity[i])
			leaf->old.states[i] = VALUE_ABSENT;
}

void
leaf_read_new(Leaf *leaf, Relation relation, HeapTuple tuple, bool with_old)
{
	read_tuple(leaf, relation, tuple, &leaf->new);
	for (int i = 0; with_old && i < leaf->nvalues; i++)
		if (leaf->new.states[i] == VALUE_ABSENT)
		{
			leaf->new.values[i] = leaf->old.values[i];
			leaf->new.states[i] = leaf->old.states[i];
		}
}

bool
leaf_accepts(const Leaf *leaf, const Values *row)
{
	RowFilter *filter = leaf->filter;
	TupleTableSlot *slot;
	ListCell *cell;

	if (filter == NULL)
		return true;
	slot = ExecClearTuple(filter->context->ecxt_scantuple);
	memset(slot->tts_isnull, true, slot->tts_tupleDescriptor->natts * sizeof(bool));
	foreach(cell, filter->attnums)
	{
		int position = leaf->nvalues - list_length(filter->attnums) + foreach_current_index(cell);

		slot->tts_values[lfirst_int(cell) - 1] = row->values[position];
		slot->tts_isnull[lfirst_int(cell) - 1] = row->states[position] != VALUE_PRESENT;
	}
	ExecStoreVirtualTuple(slot);
	ResetExprContext(filter->context);
	user_code_forbid(evaluate_filter, filter);
	return filter->accepts;
}
