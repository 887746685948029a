/*
 * min_rows.h
 *		Keeps a lower bound of the number of rows in each target table.
 */
#ifndef CDC_MIN_ROWS_H
#define CDC_MIN_ROWS_H

#include "engine/batch.h"
#include "to_mysql/tables/table.h"

/* Call with each batch as it is sealed. */
extern void min_rows_count(const Batch *batch);

/* Call with each batch that has been applied without skipping a change. */
extern void min_rows_note_applied(const Batch *batch);

/* With no batch under way: the table has been seen to have a row. */
extern void min_rows_note_found(Table *table);

/* For a table that is to be copied again.  The caller stores its state. */
extern void min_rows_reset(Table *table);

/* Whether the table has a row now, and after each batch that is under way. */
extern bool min_rows_promises_rows(const Table *table);

#endif
