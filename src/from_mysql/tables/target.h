/*
 * target.h
 *		Creates, alters, replaces and drops the tables on this server.
 *
 * All of this is called inside a transaction.
 */
#ifndef CDC_FROM_MYSQL_TARGET_H
#define CDC_FROM_MYSQL_TARGET_H

#include "from_mysql/tables/registry.h"
#include "from_mysql/tables/scope.h"

/* Finds or creates the target and, if it holds other rows than the copy will bring, a shadow. */
extern void target_begin(const Scope *scope, SourceTable *table, bool copies);

/* Adds what the stored state of release 0.1.0 does not say of an active table's target. */
extern void target_complete_record(SourceTable *table);

/* False if the target has been replaced, or has got another owner, since its shadow was made. */
extern bool target_takes_shadow(const SourceTable *table);

/* Puts the shadow's rows in place, if there is one, and builds the indexes. */
extern void target_finish_copy(const Scope *scope, SourceTable *table);
extern void target_drop_shadow(SourceTable *table);

/* Whether the bridge may change the target's definition. */
extern bool target_is_alterable(const SourceTable *table);

/* Whether views, privileges or the user's own columns and indexes would stay with this table. */
extern bool target_has_dependents(const SourceTable *table);

/* Runs ALTER TABLE with these words. */
extern void target_alter(const SourceTable *table, const char *action);

/* Renames a column that the bridge made, if it may and the new name is free. */
extern void target_rename_column(SourceTable *table, const char *old, const char *new);

/* For a target that the bridge may not alter: throws until the user has renamed the column. */
extern void target_require_renamed(const SourceTable *table, const char *old, const char *new);

/* After a change of definition: matches the indexes, or throws if a target does not fit. */
extern void target_settle(const Scope *scope, SourceTable *table);

/* Returns false if the name is taken, or the table is not the bridge's to rename. */
extern bool target_rename(const SourceTable *table, const Definition *renamed);

extern void target_delete_rows(const SourceTable *table);
extern void target_drop(SourceTable *table);

/* Before the stream forgets a target: notes on the table which of its columns the bridge made. */
extern void target_leave(const SourceTable *table);

/* Drops every shadow of the stream. */
extern void target_forget(const StreamConfig *config);

#endif
