/*
 * spool.h
 *		The changes of the transaction that is being read.
 */
#ifndef CDC_FROM_MYSQL_SPOOL_H
#define CDC_FROM_MYSQL_SPOOL_H

#include "from_mysql/apply/ops.h"

extern void spool_reset(void);
extern void spool_add(const Change *change);
extern void spool_add_mark(SourceTable *table, Mark mark);
extern void spool_add_record(SourceTable *table, const char *record);

extern void spool_set_savepoint(const char *name);
extern void spool_roll_back_to(const char *name);

/* Whether there is anything in it; and anything but plain changes of rows. */
extern bool spool_is_empty(void);
extern bool spool_has_statements(void);

/* Nothing may be added afterwards. */
extern void spool_visit(void (*visit)(Change *change));

/* For XA, inside a transaction.  spool_load returns where they were prepared; 0 if unseen. */
extern void spool_store(const char *xid, XLogRecPtr lsn);
extern XLogRecPtr spool_load(const char *xid);

#endif
