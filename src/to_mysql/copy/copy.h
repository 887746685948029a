/*
 * copy.h
 *		Copies the tables that need it, chunk by chunk, through the stream's own pipeline.
 */
#ifndef CDC_COPY_H
#define CDC_COPY_H

#include "to_mysql/tables/leaf.h"

/* Between source transactions: does what can be done without waiting for the copier. */
extern void copy_step(void);

/* Whether a later snapshot will bring the leaf's changes, so that they are to be ignored. */
extern bool copy_will_bring(const Table *table, Oid leaf);

/* Takes a change to the leaf that is being copied.  leaf has its values. */
extern void copy_take_change(Table *table, Change *change, TransactionId xid, const Leaf *leaf);

#endif
