/*
 * table_target.h
 *		Ties a table of the stream to the table that takes its rows.
 */
#ifndef CDC_TABLE_TARGET_H
#define CDC_TABLE_TARGET_H

#include "to_mysql/tables/table.h"

/* Whether the bridge made it for this table; and for which table of this stream, if any. */
extern bool table_is_ours(const Table *table, const TargetTable *target);
extern Oid table_made_for(const TargetTable *target);

/* Where its old table stands once its shadow is swapped in; and where its rows go now. */
extern char *table_replaced_name(const Table *table);
extern const char *table_write_name(const Table *table);

/* A free name under which to keep a table whose source is gone; records that as an event. */
extern char *table_retirement_name(const TargetTable *target);

/* The table that its rows go to.  Throws if that is missing. */
extern const TargetTable *table_inspect(Table *table);

/* Call when that table or the shape's columns have changed. */
extern void table_unbind(Table *table);

/*
 * Inside a transaction.  Throws if the target table cannot take the rows.  Returns NULL, with the
 * table pending, if it needs a fresh copy instead.
 */
extern BoundTable *table_bind(Table *table);

static inline BoundTable *
table_bound(Table *table)
{
	return table->bound ? table->bound : table_bind(table);
}

/* Adds "verb target_table rest" to the pipeline, unless the table turns out to need a copy. */
extern void table_add_statement(Table *table, const char *verb, const char *rest);

/* The TableDescriber.  column_map shows the types that a table of the user's really has. */
extern void table_describe(const StreamTable *base, TableReport *report, bool with_columns);

/* Has all the table's rows copied again.  why follows "because" in the event. */
extern void table_require_copy(Table *table, const char *why);

/*
 * Call with each new shape.  After a crash the target table may be ahead of the shape on record,
 * and its new columns look like the user's until the replay reaches the shape that they came with.
 */
extern void table_reconsider_swap(Table *table);

/*
 * Whether a shadow still has the column types of the table that it was made like, and is to be
 * poured into.  Its values have been checked against its own.
 */
extern bool table_shadow_is_alike(const Shape *shape, const TargetTable *live,
								  const TargetTable *shadow);

/* After loading: finds each table at the target, wherever a crash has left it. */
extern void tables_locate(void);

/*
 * verify's sessions hold a table against DDL for as long as they read it.  table_dismiss_readers
 * ends them, before DDL on the table.
 */
extern void table_add_reader(const Table *table, uint64 session);
extern void table_remove_reader(uint64 session);
extern void table_dismiss_readers(const Table *table);

#endif
