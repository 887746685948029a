/*
 * survey.h
 *		Reads the definitions that MySQL's tables have now.
 */
#ifndef CDC_FROM_MYSQL_SURVEY_H
#define CDC_FROM_MYSQL_SURVEY_H

#include "from_mysql/tables/scope.h"
#include "mysql/inspect.h"

typedef struct Surveyed
{
	Definition *definition; /* mapped */
	const TargetTable *inspected;
} Surveyed;

/* Of Surveyed: every table of the database, in the stream or not, but no view or sequence. */
extern List *survey_tables(const Scope *scope, Connection *connection);

/* NULL if there is no such table. */
extern Surveyed *survey_table(const Scope *scope, Connection *connection, const char *name);

/* The same for a table that the binlog has just named in DDL. */
extern Surveyed *survey_after_ddl(const Scope *scope, Connection *connection, const char *name);

/* Whether the table is gone.  Throws if it may only be hidden from the account. */
extern bool survey_confirms_absence(const Scope *scope, Connection *connection, const char *name);

/* The same as survey_table for a parent, in any database.  Throws if its cascades could not be
 * seen. */
extern Surveyed *survey_parent(const Scope *scope, Connection *connection,
							   const Reference *reference);

extern bool survey_includes(const Scope *scope, const Surveyed *table);

/* scope_check, and what only MySQL's own description shows. */
extern void survey_check(const Scope *scope, const Surveyed *table, List **problems);

#endif
