/*
 * withholding.h
 *		Has rules follow MySQL's tables through renames, and keeps back look-alikes.
 *
 * For the worker.  What these change commits with the next state_transaction_commit.
 */
#ifndef CDC_FROM_MYSQL_WITHHOLDING_H
#define CDC_FROM_MYSQL_WITHHOLDING_H

#include "from_mysql/tables/registry.h"
#include "from_mysql/tables/scope.h"
#include "mysql/binlog/statement.h"

/* The name under which notes know a table: outside the stream's database, a qualified one. */
extern const char *binlog_noted_name(const SqlTable *table);
extern bool binlog_has_notes(const SqlTable *table);

/* Notes what the rules keep back of a table, whether or not it is streamed. */
extern void binlog_note_rules(const Scope *scope, const Definition *definition);

/*
 * A draft reads no binlog.  The first notes what its rules match.  The second, at its start, has
 * the stream suspect look-alikes if any of that has gone from among the definitions.
 */
extern void binlog_note_draft(const Scope *scope, const Definition *definition);
extern void binlog_check_draft(List *definitions);

/*
 * Call before a definition replaces that of table, which may be NULL.  Withholds the columns that
 * are suspected, and maps the definition again.  scope_includes then tells if the table is held
 * back.
 */
extern void binlog_judge_table(Definition *definition, const SourceTable *table);

/* The same for the columns alone, where a statement has said exactly what became of each. */
extern void binlog_judge_columns(Definition *definition, const SourceTable *table);

/*
 * Judges the table and the columns that a CREATE or ALTER TABLE makes, by the statement.  The
 * definition that MySQL shows by now may have lost the resemblance.
 */
extern void binlog_judge_statement(const SqlStatement *statement);

/* Call before a table leaves the registry, so that it is not suspected when it is made anew. */
extern void binlog_note_sent(const SourceTable *table);

/* With is_replaced, the same statement gives the old name to another table. */
extern void binlog_rules_follow_table(const SqlTable *old, const SqlTable *new, bool is_replaced);

/* old and new are lists of names, of the same length. */
extern void binlog_rules_follow_columns(const char *table, List *old, List *new);

#endif
