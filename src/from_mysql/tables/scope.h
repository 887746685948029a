/*
 * scope.h
 *		Which of MySQL's tables and columns a stream takes, and under what names and types.
 */
#ifndef CDC_FROM_MYSQL_SCOPE_H
#define CDC_FROM_MYSQL_SCOPE_H

#include "from_mysql/tables/definition.h"
#include "mysql/url.h"

typedef struct Scope
{
	const StreamConfig *config;
	const MysqlUrl *url;
	char *database; /* in this database's encoding */
	List *table_rules; /* rows of binlog_table_rules */
	List *column_rules; /* rows of binlog_column_rules */
} Scope;

/* Inside a transaction; into the current memory context.  The rest need no transaction. */
extern Scope *scope_load(const StreamConfig *config);

/* column is NULL for patterns of tables. */
extern bool scope_matches(const Scope *scope, List *patterns, const char *table,
						  const char *column);
extern bool scope_includes(const Scope *scope, const char *table);

/* Rises with each resync of the table, and when it is added again. */
extern int64 scope_resync_count(const Scope *scope, const char *table);

/* Sets the names and types at the target. */
extern void scope_map(const Scope *scope, Definition *definition);

/* Appends a Problem for each thing that keeps a mapped table from being streamed. */
extern void scope_check(const Scope *scope, const Definition *definition, List **problems);

/* "SELECT cdc_bridge.function('stream', 'table'<more>);" for a hint. */
extern char *scope_call(const Scope *scope, const char *function, const char *table,
						const char *more);

#endif
