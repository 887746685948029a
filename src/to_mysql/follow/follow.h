/*
 * follow.h
 *		Keeps the stream's tables and their shapes in step with the catalogs.
 *
 * Unless noted, these run under a historic snapshot, and may commit what is in the pipeline.
 */
#ifndef CDC_FOLLOW_H
#define CDC_FOLLOW_H

#include "to_mysql/tables/table.h"

/* Before decoding starts, and outside a transaction.  fresh: this begins a generation. */
extern void follow_start(bool fresh);

/* At the end of a transaction that changed the catalogs. */
extern void follow_commit(void);

/* Before a row of a suspect table in such a transaction.  Returns false if the table has left. */
extern bool follow_before_row(Table *table, XLogRecPtr change_lsn);

/*
 * Before any row is encoded.  Returns false, and has the table copied again, if one of the row's
 * types was altered between the row's write and its commit.
 */
extern bool follow_row_types(Table *table, XLogRecPtr change_lsn);

/* Between transactions: compares the table with the catalogs, whether or not it was invalidated. */
extern void follow_look_again(Oid relid);

/* On a row that a rewrite of the table has produced. */
extern void follow_rewrite(Table *table);

/*
 * Where between transactions follow_catch_up must next be called, or InvalidXLogRecPtr.  Until
 * then, the set of tables and their shapes are not settled.
 */
extern XLogRecPtr follow_due_at(void);
extern void follow_catch_up(void);

#endif
