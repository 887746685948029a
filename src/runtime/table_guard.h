/*
 * table_guard.h
 *		Keeps the extension's tables from other roles' writes, and from logical replication.
 */
#ifndef CDC_TABLE_GUARD_H
#define CDC_TABLE_GUARD_H

/* Inside a transaction.  Writes nothing, unless pg_upgrade has made the tables anew. */
extern void table_guard_unpublish(void);

#endif
