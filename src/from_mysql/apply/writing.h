/*
 * writing.h
 *		Writes changes into their tables, as the tables' owners and under the replication origin.
 */
#ifndef CDC_FROM_MYSQL_WRITING_H
#define CDC_FROM_MYSQL_WRITING_H

#include "from_mysql/apply/destination.h"
#include "from_mysql/apply/findings.h"

/*
 * One attempt: begin, any number of changes, end.  It runs in a subtransaction, whose abort cleans
 * up after an error.
 *
 * A row that is missing, or in an insert's way, fails an attempt at merged changes.  Only when they
 * are applied as they came, after all earlier ones, is that sure to be a divergence.  With
 * in_source_order it is then mended and added to the findings.
 */
extern void writing_begin(Findings *findings, bool in_source_order);
extern void writing_apply(const Op *op);
extern void writing_end(void);

/* After an error: the table that was refused as a whole; NULL if a change was at fault. */
extern const SourceTable *writing_refused_table(void);

/* Opens the table if need be, and takes on its owner. */
extern Destination *writing_turn_to(SourceTable *table);

/* follow_cascade.c */
extern void writing_cascade(const Change *change);

#endif
