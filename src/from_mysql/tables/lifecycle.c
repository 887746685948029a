/*
 * lifecycle.c
 *		The stages of a table.
 */
#include "postgres.h"

#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "core/problem.h"
#include "core/query.h"
#include "engine/copy.h"
#include "engine/stream.h"
#include "engine/withheld.h"
#include "from_mysql/apply/binlog_batches.h"
#include "from_mysql/apply/destination.h"
#include "from_mysql/copy/snapshot.h"
#include "from_mysql/source/source.h"
#include "from_mysql/tables/lifecycle.h"
#include "from_mysql/tables/target.h"
#include "from_mysql/tables/withholding.h"

#define TABLES_PER_COMMIT 100

void
table_restart(SourceTable *table, const char *reason)
{
	snapshot_drop_table(table);
	if (!table_is_active(&table->base))
		return;
	target_drop_shadow(table);
	registry_set_text(&table->cursor, NULL);
	table->rows_before_cursor = 0;
	copy_require(&table->base, table->definition->name, reason);
}

void
table_note_values(SourceTable *table, const Row *row)
{
	for (int i = 0; i < row->ncolumns; i++)
	{
		Field *field = table->definition->fields[i];
		uint32 length;
		const char *value = row_field(row, i, &length);

		if (field->needs_collation || !field->mapping.fits_index ||
			!field_needs_collation(field, value, length))
			continue;
		state_transaction_begin();
		field->needs_collation = true;
		table_changed(&table->base);
		state_transaction_commit();
	}
}

/* Without a copy, nothing is known of the values that are there. */
static void
assume_any_values(const Definition *definition)
{
	for (int i = 0; i < definition->nfields; i++)
		definition->fields[i]->needs_collation = field_may_need_collation(definition->fields[i]);
}

void
table_forget(SourceTable *table)
{
	binlog_note_sent(table);
	snapshot_drop_table(table);
	target_drop_shadow(table);
	target_leave(table);
	registry_remove(table);
}

void
table_drop(SourceTable *table)
{
	status_blame_table(table->batching.id);
	if (table->base.stage != TABLE_OUTSIDE)
		stream_event("table_dropped", table->definition->name, "target_table",
					 definition_target(table->definition));
	target_drop(table);
	table_forget(table);
}

/* The statement that took it away may be just ahead in the binlog, and may be a rename. */
void
table_drop_vanished(SourceTable *table)
{
	status_blame_table(table->batching.id);
	if (!OidIsValid(table->target))
		table_forget(table);
	else if (table->absent_at == InvalidXLogRecPtr)
		table->absent_at = source_ask_end();
	else if (pipeline_position()->lsn >= table->absent_at &&
			 introspection_confirms_absence(source_scope, source_control(),
											table->definition->name))
		table_drop(table);
}

SourceTable *
table_join(const Definition *definition, TableStage stage)
{
	SourceTable *table = registry_add(definition, stage);

	table->joined_at = table->defined_at = pipeline_position()->lsn;
	return table;
}

void
table_renew(const char *name, const Introspected *introspected, const char *reason)
{
	SourceTable *table = registry_by_name(name);
	bool is_included;

	if (table != NULL)
		table_restart(table, reason);
	if (introspected == NULL)
		return;
	binlog_judge_table(introspected->definition, table);
	is_included = introspection_includes(source_scope, introspected);
	if (table != NULL && is_included == (table->base.stage == TABLE_OUTSIDE))
		table_forget(table);
	if (!is_included)
		return;
	if (table == NULL || table->base.is_gone)
		table = table_join(introspected->definition, TABLE_PENDING);
	else
		registry_redefine(table, introspected->definition);
	table->base.rows_expected = (double) introspected->inspected->rows;
}

void
table_activate(SourceTable *table, const Introspected *introspected, bool copies)
{
	List *problems = NIL;

	status_blame_table(table->batching.id);
	introspection_check(source_scope, introspected, &problems);
	problems_raise(problems);
	registry_redefine(table, introspected->definition);
	if (!copies)
		assume_any_values(table->definition);
	target_begin(source_scope, table, copies);
	destination_describe(table);
	table->base.resync = scope_resync_count(source_scope, table->definition->name);
	table->defined_at = pipeline_position()->lsn;
	table->has_changes = false;
	table->absent_at = InvalidXLogRecPtr;
	table->base.rows_expected = (double) introspected->inspected->rows;
	if (copies)
	{
		copy_begin(&table->base, table->definition->name);
		return;
	}
	table->read_until = source_end.lsn;
	table_set_stage(&table->base, TABLE_STREAMING);
}

void
table_finish_copy(SourceTable *table)
{
	status_blame_table(table->batching.id);
	if (!target_takes_shadow(table))
	{
		table_restart(table, "its target was replaced, or got another owner, during its copy");
		return;
	}
	origin_mark_rows(true);
	target_finish_copy(source_scope, table);
	origin_mark_rows(false);
	destination_describe(table);
	table->copy_at_once = false;
	table->spoiled_snapshots = 0;
	registry_set_text(&table->cursor, NULL);
	copy_finish(&table->base, table->definition->name);
}

static const char *
reason_to_restart(const SourceTable *table, const Definition *remapped, bool is_new_generation)
{
	if (is_new_generation || table->base.resync != scope_resync_count(source_scope, remapped->name))
		return "resync asked for it";
	if (!definitions_have_same_fields(table->definition, remapped) ||
		strcmp(definition_target(table->definition), definition_target(remapped)) != 0)
		return "its columns or its target are mapped differently now";
	if (table->base.stage == TABLE_COPYING && table->batching.nkeys == 0)
		return "its copy was interrupted, and it has no key to resume at";
	return NULL;
}

static void
reconcile_stored(SourceTable *table, bool is_new_generation)
{
	Definition *remapped;
	const char *reason;

	if (table->base.stage == TABLE_OUTSIDE && is_new_generation)
	{
		table_forget(table);
		return;
	}
	if (table_is_active(&table->base))
		target_complete_record(table);
	remapped = definition_copy(table->definition);
	scope_map(source_scope, remapped);
	reason = reason_to_restart(table, remapped, is_new_generation);
	status_blame_table(table->batching.id);
	if (table->base.stage != TABLE_OUTSIDE && !scope_includes(source_scope, remapped->name))
	{
		stream_event("table_removed", remapped->name, "target_table",
					 definition_target(table->definition));
		table_forget(table);
		return;
	}
	if (reason != NULL)
		table_restart(table, reason);
	registry_redefine(table, remapped);
	if (table_is_active(&table->base))
		destination_describe(table);
}

void
tables_pause_after(int count)
{
	if (count % TABLES_PER_COMMIT != 0)
		return;
	state_transaction_commit();
	state_transaction_begin();
}

static void
reconcile_found(const Introspected *introspected, bool copies)
{
	const char *name = introspected->definition->name;
	SourceTable *table = registry_by_name(name);

	if (table != NULL && table_is_active(&table->base))
	{
		table->base.rows_expected = (double) introspected->inspected->rows;
		return;
	}
	table_renew(name, introspected, NULL);
	if (!copies && (table = registry_by_name(name)) != NULL && table->base.stage == TABLE_PENDING)
		table_activate(table, introspected, false);
}

/* All that is withheld must be known before any table is judged, and must commit together. */
static void
note_withheld(List *stored, List *found, bool is_new_generation)
{
	List *definitions = NIL;
	ListCell *cell;

	foreach(cell, found)
		definitions = lappend(definitions, ((Introspected *) lfirst(cell))->definition);
	if (!is_new_generation)
		withheld_end_first_start(stream_config);
	if (withheld_is_first_start(stream_config))
		binlog_check_draft(definitions);
	foreach(cell, stored)
		binlog_note_rules(source_scope, ((SourceTable *) lfirst(cell))->definition);
	foreach(cell, definitions)
		binlog_note_rules(source_scope, lfirst(cell));
	foreach(cell, withheld_is_first_start(stream_config) ? definitions : NIL)
		binlog_judge_table(lfirst(cell), NULL);
	withheld_end_first_start(stream_config);
}

void
tables_reconcile(bool is_new_generation)
{
	List *found = introspect_tables(source_scope, source_control());
	List *stored = list_copy(tables_all());
	bool copies =
		stream_config->options.copy || stream_config->generation > 1 || !is_new_generation;
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "cdc_bridge reconcile", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	int nstored = list_length(stored);

	source_ask_end();
	state_transaction_begin();
	note_withheld(stored, found, is_new_generation);
	for (int i = 0; i < nstored + list_length(found); i++)
	{
		if (i < nstored)
			reconcile_stored(list_nth(stored, i), is_new_generation && copies);
		else
			reconcile_found(list_nth(found, i - nstored), copies);
		tables_pause_after(i + 1);
		MemoryContextReset(scratch);
	}
	binlog_state()->generation = stream_config->generation;
	state_transaction_commit();
	MemoryContextSwitchTo(caller);
}

void
tables_add_missed(void)
{
	List *found = introspect_tables(source_scope, source_control());
	ListCell *cell;

	state_transaction_begin();
	foreach(cell, found)
	{
		const Introspected *introspected = lfirst(cell);

		if (registry_by_name(introspected->definition->name) == NULL)
			table_renew(introspected->definition->name, introspected, NULL);
	}
	state_transaction_commit();
}
