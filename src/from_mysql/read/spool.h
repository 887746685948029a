/*
 * spool.h
 *		The changes of the transaction that is being read.
 */
#ifndef CDC_FROM_MYSQL_SPOOL_H
#define CDC_FROM_MYSQL_SPOOL_H

#include "from_mysql/apply/ops.h"

typedef struct ChangeSpool ChangeSpool;
typedef void (*SpoolVisitor)(Change *change, void *argument);

extern ChangeSpool *spool_create(void);
extern void spool_reset(ChangeSpool *spool);
extern void spool_add(ChangeSpool *spool, const Change *change);
extern void spool_add_mark(ChangeSpool *spool, SourceTable *table, ChangeMark mark);
extern void spool_add_record(ChangeSpool *spool, SourceTable *table, const char *record);

extern void spool_set_savepoint(ChangeSpool *spool, const char *name);
extern void spool_roll_back_to(ChangeSpool *spool, const char *name);

/* Whether there is anything in it; and anything but plain changes of rows. */
extern bool spool_is_empty(ChangeSpool *spool);
extern bool spool_has_statements(ChangeSpool *spool);

/* Nothing may be added afterwards. */
extern void spool_visit(ChangeSpool *spool, SpoolVisitor visit, void *argument);

/* For XA, inside a transaction.  spool_load returns where they were prepared; 0 if unseen. */
extern void spool_store(ChangeSpool *spool, const char *xid, XLogRecPtr lsn);
extern XLogRecPtr spool_load(ChangeSpool *spool, const char *xid);

#endif
