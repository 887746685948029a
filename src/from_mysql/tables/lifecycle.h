/*
 * lifecycle.h
 *		Takes tables into the stream, from stage to stage, and out of it.
 *
 * Unless they say otherwise, these run between state_transaction_begin and
 * state_transaction_commit.
 */
#ifndef CDC_FROM_MYSQL_LIFECYCLE_H
#define CDC_FROM_MYSQL_LIFECYCLE_H

#include "from_mysql/tables/introspection.h"
#include "from_mysql/tables/registry.h"

/*
 * The first is for the worker's start: it follows the rules as they are now, and finds the tables
 * that are new to them.  The second only finds new tables.  Both bracket themselves.
 */
extern void tables_reconcile(bool is_new_generation);
extern void tables_add_missed(void);

/* Commits now and then, as a transaction can lock only so many tables.  count begins at 1. */
extern void tables_pause_after(int count);

/* Adds it to the registry, pending or outside. */
extern SourceTable *table_join(const Definition *definition, TableStage stage);

/* Has the table copied afresh.  The reason goes into an event if it had rows. */
extern void table_restart(SourceTable *table, const char *reason);

/* The same by what MySQL has under that name now, which the caller has looked up; or NULL. */
extern void table_renew(const char *name, const Introspected *introspected, const char *reason);

/* From pending to copying, or without a copy to streaming; and from copying to streaming. */
extern void table_activate(SourceTable *table, const Introspected *introspected, bool copies);
extern void table_finish_copy(SourceTable *table);

/* Call with each new row, outside that bracket, before it is added to a batch. */
extern void table_note_values(SourceTable *table, const Row *row);

/* Leaves its target as it is. */
extern void table_forget(SourceTable *table);

/* Drops its target too, if the bridge made that. */
extern void table_drop(SourceTable *table);

/* The same for a pending table that introspection did not find.  It stays until that is certain. */
extern void table_drop_vanished(SourceTable *table);

#endif
