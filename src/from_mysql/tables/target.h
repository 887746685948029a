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

/* Puts the shadow's rows in place, if there is one, and builds the indexes. */
extern void target_finish_copy(SourceTable *table);
extern void target_drop_shadow(SourceTable *table);

/* Whether the bridge may change the target's definition. */
extern bool target_is_alterable(const SourceTable *table);

/* Whether views, privileges and the like would stay behind if another table took its name. */
extern bool target_has_dependents(const SourceTable *table);

/* Runs ALTER TABLE with these words. */
extern void target_alter(const SourceTable *table, const char *action);

/* After a change of definition: matches the indexes, or throws if a target does not fit. */
extern void target_settle(const Scope *scope, SourceTable *table);

/* Returns false if the name is taken, or the table is not the bridge's to rename. */
extern bool target_rename(const SourceTable *table, const Definition *renamed);

extern void target_delete_rows(const SourceTable *table);
extern void target_drop(SourceTable *table);

/* Drops every shadow of the stream. */
extern void target_forget(const StreamConfig *config);

/* An expression of the column that is equal where MySQL's collation takes values for equal. */
extern char *target_comparable(const Field *field, const char *operand);

#endif
