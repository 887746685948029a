/*
 * placement.h
 *		Makes a place at the target for a table's copy, and puts the finished copy before readers.
 *
 * All of these are for between source transactions, unless noted.
 */
#ifndef CDC_PLACEMENT_H
#define CDC_PLACEMENT_H

#include "to_mysql/tables/table.h"

/* Takes a pending table to copying.  Throws if that would overwrite rows without leave. */
extern void placement_begin(Table *table);

/* Starts or collects an index build, and takes a copied table to streaming. */
extern void placement_step(void);

/*
 * Before DDL on the table: ends verify's reading of it, waits for its index build, and suspends its
 * record.  Any time.
 */
extern void placement_make_way(Table *table);

/* Before the table leaves the stream: drops its unfinished copy.  Any time. */
extern void placement_abandon(Table *table);

#endif
