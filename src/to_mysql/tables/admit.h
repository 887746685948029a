/*
 * admit.h
 *		Encodes a row for the target, and settles what becomes of values that do not fit.
 */
#ifndef CDC_ADMIT_H
#define CDC_ADMIT_H

#include "to_mysql/tables/leaf.h"

/*
 * Both give the row in a buffer that the next call of the same function reuses.  change says
 * which table and where in the stream.  Values that were replaced are recorded.  For one that
 * cannot be, they fail the stream or, with on_error = skip, record the row and return false.
 * In a table with a key, an old row keeps just that.
 */
extern bool admit_new_row(const Change *change, const Values *row, const Row **encoded);
extern bool admit_old_row(const Change *change, const Values *row, const Row **encoded);

/* Records a change that the user asked to pass over.  row may be NULL. */
extern void admit_record_skipped(const Change *change, const Values *row);

/*
 * Under a historic snapshot: tells the user, once, of each column that is declared to refer to
 * large objects.  admit_new_row does the same for a column whose value turns out to be one.
 */
extern void admit_announce_large_objects(Table *table);

#endif
