/*
 * leaf.h
 *		Reads the tuples of a relation that holds rows, as columns of the table that it belongs to.
 */
#ifndef CDC_LEAF_H
#define CDC_LEAF_H

#include "access/htup.h"
#include "utils/relcache.h"

#include "to_mysql/tables/table.h"
#include "to_mysql/values/encode.h"

/* A tuple's values: one for each column of the shape, then those that only the row filter reads. */
typedef struct Values
{
	Datum *values;
	ValueState *states;
} Values;

typedef struct Leaf
{
	Oid relid;
	bool valid; /* owner and rewrites hold */
	Oid owner; /* the stream's table that it is or belongs to, or InvalidOid */
	bool rewrites; /* it is the transient heap of a rewrite of one of the owner's leaves */

	/* Set by leaf_map. */
	uint64 table_version;
	MemoryContext context;
	bool in_shape;
	bool logs_old_rows; /* enough of them to find the row, and to ask the filter */
	bool logs_whole_rows;
	int nvalues;
	int *attributes; /* where each value is in the leaf's descriptor */
	bool *in_identity;
	Datum *raw_values;
	bool *raw_nulls;
	Values old;
	Values new;
	struct RowFilter *filter;
} Leaf;

/* All of these run in a transaction with a historic snapshot. */
extern Leaf *leaf_find(Relation relation);
extern void leaf_map(Leaf *leaf, const Table *table, Relation relation);

/* Enough of leaf_map to read new rows: under any snapshot, and in the current context. */
extern void leaf_prepare(Leaf *leaf, const Shape *shape, Relation relation);

/* Fill leaf->old and leaf->new.  The new row gets the values it lacks from the old, if with_old. */
extern void leaf_read_old(Leaf *leaf, Relation relation, HeapTuple tuple);
extern void leaf_read_new(Leaf *leaf, Relation relation, HeapTuple tuple, bool with_old);

/* Whether the row filter, if any, lets the row through. */
extern bool leaf_accepts(const Leaf *leaf, const Values *row);

/* Only marks: safe in an invalidation callback.  InvalidOid stands for all. */
extern void leaf_invalidate(Oid relid);

/* Frees what is kept about invalidated relations. */
extern void leaf_sweep(Oid relid);

#endif
