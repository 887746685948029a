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
	struct ScopeRules *rules; /* of add_table, remove_table, resync and set_column */
} Scope;

/* Inside a transaction; into the current memory context.  The rest need no transaction. */
extern Scope *scope_load(const StreamConfig *config);
extern void scope_reload_rules(const Scope *scope);

/* column is NULL for patterns of tables. */
extern bool scope_matches(const Scope *scope, List *patterns, const char *table,
						  const char *column);

/* The table that an online schema change is building this one for, or has replaced; else table. */
extern const char *scope_original(const char *table);

/* Whether add_table, or a pattern without a wildcard, asks for this very table. */
extern bool scope_names(const Scope *scope, const char *table);

/* Whether remove_table named the table, or exclude matches it and add_table has not named it. */
extern bool scope_rule_excludes(const Scope *scope, const char *table);

/* Whether the stream takes the table.  scope_selects disregards that it may be held back. */
extern bool scope_includes(const Scope *scope, const char *table);
extern bool scope_selects(const Scope *scope, const char *table);

/*
 * Both return a pattern of exclude_columns, or NULL: one that matches the column, and one that
 * withholds it, be it under an earlier name or by resemblance.
 */
extern const char *scope_column_pattern(const Scope *scope, const char *table, const char *column);
extern const char *scope_withholds(const Scope *scope, const char *table, const char *column);

/* Whether set_column has named the column; and in which spelling, for this very table. */
extern bool scope_has_column_rule(const Scope *scope, const char *table, const char *column);
extern const char *scope_column_rule_name(const Scope *scope, const char *table,
										  const char *column);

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
