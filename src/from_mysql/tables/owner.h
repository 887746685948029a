/*
 * owner.h
 *		Acts on a table as its owner, whose triggers, constraints and index expressions may run.
 */
#ifndef CDC_FROM_MYSQL_OWNER_H
#define CDC_FROM_MYSQL_OWNER_H

#include "nodes/pg_list.h"

#include "core/user_code.h"

/* As catalog_query. */
extern List *owner_query(Oid relid, const char *sql);

/* The same for a statement that the table may refuse.  That error gets its name and a hint. */
extern void owner_change(Oid relid, const char *sql);

/* These throw if the table has been dropped.  relation_rows leaves out inheriting tables. */
extern Oid relation_owner(Oid relid);
extern char *relation_name(Oid relid);
extern char *relation_rows(Oid relid);
extern void relation_raise_dropped(void) __attribute__((noreturn));

/* Both lock the table first, so that its name cannot come to mean another.  It may be gone. */
extern void relation_drop(Oid relid);
extern void relation_alter(Oid relid, const char *action);

#endif
