/*
 * table.h
 *		What a stream into MySQL knows of a table, besides what engine/tables.h does.
 *
 * What is marked as stored commits at the target with the batch that is open when it changes, so
 * whoever changes it calls table_changed, and adds the rows that go with it before the next seal.
 */
#ifndef CDC_TABLE_H
#define CDC_TABLE_H

#include "datatype/timestamp.h"

#include "engine/tables.h"
#include "to_mysql/apply/run.h"
#include "to_mysql/schema/shape.h"

/* Where the copy of a leaf stands.  Stored. */
typedef struct LeafProgress
{
	bool begun; /* some chunk of it has gone to the target */
	char *cursor; /* the copier's note of the last key read, or NULL */
	bool range_done; /* only keys to reread are left */
	List *keys_to_reread; /* of char *: keys that must be read again, as the copier takes them */
} LeafProgress;

typedef struct Table
{
	StreamTable base; /* its id is the OID; it has work while indexes are due */

	/* Stored. */
	Shape *shape;
	XLogRecPtr shape_lsn; /* where in the stream the shape last changed */
	int natts; /* the highest attnum it had then */
	char *target; /* the table at the target that readers know it by; NULL until there is one */
	bool in_shadow; /* its rows go to a shadow table for now */
	bool swappable; /* the shadow replaces the target table; else it is poured into it */
	bool may_overwrite; /* the user agreed that rows found at the target are replaced */
	bool whole_copy; /* the copy under way is of all leaves */
	uint64 announced; /* the hash of the DDL that the user was last asked to run */
	List *uncopied; /* OIDs of leaves; the first is being copied */
	LeafProgress leaf;
	int64 stored_min_rows; /* see min_rows.c */
	List *replaced_columns; /* of char *, by attnum: their names in the table that a shadow replaces
							 */
	List *large_object_columns; /* the attnums that the user has been told of */

	char *shape_json;
	MemoryContext shape_context;
	bool shape_verified; /* this worker has read the shape from the catalogs */
	bool shape_suspect; /* the table was invalidated since then */
	uint64 described_at; /* the count of invalidations when a row last had it described */
	bool shape_unsaved;
	uint64 version; /* unique; changes whenever rows read or encoded earlier become useless */
	XLogRecPtr copy_not_before; /* decoding must pass this before a chunk is asked for */

	/* Kept by target_record.c. */
	struct TargetRecord *record; /* NULL while the target has none */
	bool record_due;
	struct Witness *witness; /* or NULL */
	int doubts; /* how often it was changed by someone else since its rows were known to be right */
	bool was_ours; /* at that time */

	/* Kept by min_rows.c. */
	int64 min_rows; /* the target table has at least so many after the last sealed batch */
	int64 min_rows_batch; /* since this batch, stored_min_rows has been above 0 */
	TimestampTz min_rows_raised_at;

	TargetTable *inspected; /* the table that its rows go to, if known */
	MemoryContext inspected_context;
	BoundTable *bound;
	MemoryContext bound_context;
} Table;

static inline Table *
table_find(Oid relid)
{
	return tables_find(relid);
}

/* A new table is pending, and has no shape yet. */
extern Table *table_create(Oid relid);

/* json is the shape's stored form. */
extern void table_set_shape(Table *table, const char *json);
extern void table_set_phase(Table *table, TableStage stage);
extern void table_set_target(Table *table, const char *name);

/* Makes rows that were read or encoded for the table useless. */
extern void table_new_version(Table *table);

/* Forgets how far the copy of the first uncopied leaf has got. */
extern void table_reset_leaf(Table *table);

/* The comment of the table that the bridge makes for this shape. */
extern char *table_comment(const Shape *shape);
extern char *table_shadow_name(const Table *table);

/* Whose values a column of the table that the shadow replaces holds; 0 if the user added it. */
extern AttrNumber table_replaced_attnum(const Table *table, const char *name);

#endif
