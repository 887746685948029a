/*
 * writing.h
 *		Writes changes into their tables, as the tables' owners and under the replication origin.
 */
#ifndef CDC_FROM_MYSQL_WRITING_H
#define CDC_FROM_MYSQL_WRITING_H

#include "from_mysql/apply/destination.h"

/*
 * One attempt: begin, any number of changes, end.  It runs in a subtransaction, whose abort cleans
 * up after an error.
 */
extern void writing_begin(void);
extern void writing_apply(const Op *op);
extern void writing_end(void);

/* Opens the table if need be, and takes on its owner. */
extern Destination *writing_turn_to(SourceTable *table);

/* follow_cascade.c */
extern void writing_cascade(const Change *change);

#endif
