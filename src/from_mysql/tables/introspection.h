/*
 * introspection.h
 *		Reads the definitions that MySQL's tables have now.
 */
#ifndef CDC_FROM_MYSQL_TABLES_INTROSPECTION_H
#define CDC_FROM_MYSQL_TABLES_INTROSPECTION_H

#include "from_mysql/tables/scope.h"
#include "mysql/binlog/syntax.h"
#include "mysql/inspect.h"

typedef struct Introspected
{
	Definition *definition; /* mapped */
	const TargetTable *inspected;
} Introspected;

/* Of Introspected: every table of the database, in the stream or not, but no view or sequence. */
extern List *introspect_tables(const Scope *scope, Connection *connection);

/* NULL if there is no such table. */
extern Introspected *introspect_table(const Scope *scope, Connection *connection, const char *name);

/* The same for a table that the binlog has just named in DDL. */
extern Introspected *introspect_after_ddl(const Scope *scope, Connection *connection,
										  const char *name);

/* Whether the table is gone.  Throws if it may only be hidden from the account. */
extern bool introspection_confirms_absence(const Scope *scope, Connection *connection,
										   const char *name);

/* The same as introspect_table for a parent, in any database.  Throws if its cascades could not be
 * seen. */
extern Introspected *introspect_parent(const Scope *scope, Connection *connection,
									   const Reference *reference);

/* Of char *; NIL if a part is a prefix or an expression. */
extern List *key_part_names(const SqlKeyPart *parts, int count);
extern Reference *reference_from_action(const SqlAction *action);

extern bool introspection_includes(const Scope *scope, const Introspected *table);

/* scope_check, and what only MySQL's own description shows. */
extern void introspection_check(const Scope *scope, const Introspected *table, List **problems);

#endif
