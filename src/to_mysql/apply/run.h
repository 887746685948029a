/*
 * run.h
 *		Writes rows as MySQL statements.  Consecutive rows of one table and kind share a statement.
 */
#ifndef CDC_RUN_H
#define CDC_RUN_H

#include "model/change.h"
#include "to_mysql/target/writer.h"
#include "to_mysql/values/binding.h"

/* Every BatchTable in this direction is one of these. */
typedef struct BoundTable
{
	BatchTable batching;
	const Binding *binding;
	bool check_foreign_keys;
	bool takes_patches;

	/* Guesses that make for faster statements.  A batch that is rejected ends them. */
	bool takes_files;
	bool chunks_are_new; /* none of their rows is at the target yet */

	bool is_filled; /* the table is streaming, so a copied row may replace one that readers have */
	char *column_list; /* "`a`,`b`" */
	List *oid_columns; /* positions; admit.c watches them for large objects */

	/* Kept by guard.c. */
	int guard_number; /* of its prepared statement; 0 until it has one */
	uint32 armed_on; /* a bit for each connection */
} BoundTable;

typedef enum RunKind
{
	RUN_INSERT,
	RUN_UPSERT, /* only where the order of changes does not matter */
	RUN_PATCH, /* an update of rows that must be there, and that lack some values */
	RUN_DELETE,
	RUN_REPLACE /* a delete of the keys, then an insert: for where an upsert is not safe */
} RunKind;

/* The rows that wait to share a statement. */
typedef struct Run
{
	Writer *writer;
	const BoundTable *target;
	RunKind kind;
	List *rows;
	int64 bytes;
	int64 max_bytes;
	bool is_alone; /* no other batch is open at the target meanwhile */
} Run;

/* In the current memory context. */
extern BoundTable *run_bind_table(const Binding *binding, bool check_foreign_keys);

extern Run run_begin(Writer *writer);

/* The row must stay as it is until the run is flushed. */
extern void run_add(Run *run, const BoundTable *target, RunKind kind, const Row *row);
extern void run_flush(Run *run);

/*
 * Both flush the run, and write a statement of their own, which fails for a missing row unless it
 * is lenient.  The first sets the values that are present; old is NULL if the key stays.  The
 * second is for a table without a key.
 */
extern void run_update(Run *run, const BoundTable *target, const Row *old, const Row *new,
					   bool lenient);
extern void run_delete_copies(Run *run, const BoundTable *target, const Row *row, int copies,
							  bool lenient);

/* Updates the row of that key, or inserts it.  The target's own columns keep their values. */
extern void run_put_in_place(Run *run, const BoundTable *target, const Row *row);

#endif
