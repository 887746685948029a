/*
 * table_target.c
 *		Ties a table of the stream to the table that takes its rows.
 *
 * MySQL commits around DDL, so the bookkeeping cannot say whether a statement ran before a crash.
 * Instead, each table that the bridge makes says in its comment whose copy it is and which layout
 * it has, and every ALTER TABLE sets that comment in the same atomic statement.  So a table is
 * found again after any RENAME, and no ALTER runs twice.  A table without such a comment is the
 * user's.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "core/problem.h"
#include "core/text.h"
#include "engine/copy.h"
#include "engine/pipeline.h"
#include "mysql/quote.h"
#include "to_mysql/schema/ddl.h"
#include "to_mysql/schema/large_objects.h"
#include "to_mysql/tables/min_rows.h"
#include "to_mysql/tables/swappable.h"
#include "to_mysql/tables/table_target.h"
#include "to_mysql/target/bookkeeping.h"
#include "to_mysql/target/sessions.h"

typedef struct Reader
{
	Oid relid;
	uint64 session;
} Reader;

static List *readers; /* in TopMemoryContext */

Oid
table_made_for(const TargetTable *target)
{
	char prefix[64];
	int length = snprintf(prefix, sizeof(prefix), TABLE_COMMENT_PREFIX "%s:", stream_config->id);

	if (target->comment == NULL || strncmp(target->comment, prefix, length) != 0)
		return InvalidOid;
	return atooid(target->comment + length);
}

bool
table_is_ours(const Table *table, const TargetTable *target)
{
	return table_made_for(target) == table->base.id;
}

char *
table_replaced_name(const Table *table)
{
	return psprintf(REPLACED_PREFIX "%s_%u", stream_config->id, table->base.id);
}

char *
table_retirement_name(const TargetTable *target)
{
	char *name = psprintf("_cdc_bridge_dropped_%u_%llx", table_made_for(target),
						  (unsigned long long) pipeline_position()->lsn);

	stream_event("table_set_aside", target->name, "target_table", name);
	return name;
}

const char *
table_write_name(const Table *table)
{
	return table->in_shadow ? table_shadow_name(table) : table->target;
}

const TargetTable *
table_inspect(Table *table)
{
	if (table->inspected == NULL)
	{
		const char *name = table_write_name(table);
		MemoryContext caller;

		table->inspected_context = AllocSetContextCreate(
			table->base.context, "cdc_bridge target table", ALLOCSET_SMALL_SIZES);
		caller = MemoryContextSwitchTo(table->inspected_context);
		table->inspected = target_inspect(name);
		if (table->inspected != NULL && !table_is_ours(table, table->inspected))
			table->inspected = target_inspect_fully(name);
		MemoryContextSwitchTo(caller);
		table->base.has_new_columns = true;
	}
	if (table->inspected == NULL)
	{
		status_blame_table(table->base.id);
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("table \"%s\", the copy of %s, is missing at the target",
					   table_write_name(table), table->shape->name),
				errhint("Copy the table again: %s", stream_call("resync", table->shape->name)));
	}
	return table->inspected;
}

void
table_describe(const StreamTable *base, TableReport *report, bool with_columns)
{
	const Table *table = (const Table *) base;
	bool is_theirs = table->inspected && !table_is_ours(table, table->inspected);

	report->name = table->shape->name;
	report->target = table->target ? table->target : table->shape->target_name;
	for (int i = 0; with_columns && i < table->shape->ncolumns; i++)
	{
		const ShapeColumn *column = &table->shape->columns[i];
		const TargetColumn *found =
			is_theirs ? target_column(table->inspected, column->target_name) : NULL;

		report_add_column(report, column->name, column->source_type, column->target_name,
						  found ? found->type : column->target_type);
	}
}

void
table_unbind(Table *table)
{
	if (table->bound_context != NULL)
		pipeline_retire(table->bound_context);
	if (table->inspected_context != NULL)
		pipeline_retire(table->inspected_context);
	table->bound_context = table->inspected_context = NULL;
	table->bound = NULL;
	table->inspected = NULL;
	table_new_version(table);
}

/*
 * Between tables of the stream, the source has checked what it wants checked, and a cascade here
 * would remove rows that it keeps.  A foreign key to any other table is the user's to enforce.
 */
static bool
checks_foreign_keys(const TargetTable *target)
{
	ListCell *related;
	ListCell *cell;

	foreach(related, target->related_tables)
		foreach(cell, tables_all())
		{
			const Table *other = lfirst(cell);

			if (pg_strcasecmp(lfirst(related), other->shape->target_name) == 0)
				return false;
		}
	return target->related_tables != NIL;
}

/* A column that is added or given another type does not get its values back by that. */
static void
advise_copy(const Table *table, List *problems)
{
	ListCell *cell;

	foreach(cell, problems)
	{
		Problem *problem = lfirst(cell);

		if (problem->sqlstate == ERRCODE_UNDEFINED_COLUMN ||
			problem->sqlstate == ERRCODE_DATATYPE_MISMATCH)
			problem->hint = psprintf("%s  After changing the target, copy the table again: %s",
									 problem->hint, stream_call("resync", table->shape->name));
	}
}

BoundTable *
table_bind(Table *table)
{
	const TargetTable *target = table_inspect(table);
	List *problems = NIL;
	Binding *binding;
	MemoryContext caller;

	if (table_is_ours(table, target) && (table->swappable || !table->in_shadow) &&
		strcmp(target->comment, table_comment(table->shape)) != 0)
	{
		table_require_copy(table, "its layout at the target is not the one on record");
		return NULL;
	}

	target_read_attributes(target);
	table->bound_context =
		AllocSetContextCreate(table->base.context, "cdc_bridge binding", ALLOCSET_SMALL_SIZES);
	caller = MemoryContextSwitchTo(table->bound_context);
	binding = binding_create(stream_config->name, table->shape, target, target_server(), &problems);
	if (binding == NULL)
	{
		stream_prepare_failure(table->base.id, pipeline_position()->ordinal > 0
												   ? pipeline_position()->lsn
												   : InvalidXLogRecPtr);
		advise_copy(table, problems);
		problems_raise(problems);
		pg_unreachable();
	}
	if (table->in_shadow && !table->swappable)
		binding->name_in_hints = pstrdup(table->target);
	table->bound = run_bind_table(binding, checks_foreign_keys(target));
	table->bound->is_filled = table->base.stage == TABLE_STREAMING;
	for (int i = 0; i < table->shape->ncolumns; i++)
		if (large_objects_possible(&table->shape->columns[i]))
			table->bound->oid_columns = lappend_int(table->bound->oid_columns, i);
	MemoryContextSwitchTo(caller);
	return table->bound;
}

void
table_add_statement(Table *table, const char *verb, const char *rest)
{
	BoundTable *target = table_bound(table);

	if (target != NULL)
		pipeline_add(
			&(Change){.table = &target->batching,
					  .kind = CHANGE_STATEMENT,
					  .statement = psprintf("%s %s %s", verb, target->binding->sql_name, rest),
					  .lsn = pipeline_position()->lsn});
}

/* Decides whether a shadow may replace the target table, whose columns the shape describes. */
static void
consider_swap(Table *table, const TargetTable *target)
{
	MemoryContext caller;

	table->swappable =
		target == NULL || (table_is_ours(table, target) && swappable_table(table->shape, target));
	list_free_deep(table->replaced_columns);
	table->replaced_columns = NIL;
	caller = MemoryContextSwitchTo(table->base.context);
	for (int i = 0; table->swappable && i < table->shape->ncolumns; i++)
	{
		const ShapeColumn *column = &table->shape->columns[i];

		while (list_length(table->replaced_columns) < column->attnum - 1)
			table->replaced_columns = lappend(table->replaced_columns, pstrdup(""));
		table->replaced_columns = lappend(table->replaced_columns, pstrdup(column->target_name));
	}
	MemoryContextSwitchTo(caller);
}

void
table_reconsider_swap(Table *table)
{
	if (table->base.stage == TABLE_PENDING && table->target != NULL && !table->swappable)
		consider_swap(table, target_inspect_fully(table->target));
}

void
table_require_copy(Table *table, const char *why)
{
	/* Only now can the old shape still tell what the user has added to the table. */
	if (table->base.stage != TABLE_PENDING && !table->in_shadow)
	{
		bool just_inspected = stream_status.commits == 0 && table->inspected_context == NULL;
		const TargetTable *target =
			just_inspected ? table->inspected : target_inspect_fully(table->target);

		consider_swap(table, target);
	}
	copy_require(&table->base, table->shape->name, why);
	list_free(table->uncopied);
	table->uncopied = NIL;
	table->in_shadow = table->base.has_work = false;
	table->base.rows_expected = 0;
	table->doubts = 0;
	min_rows_reset(table);
	table_reset_leaf(table);
	table_unbind(table);
	table_set_phase(table, TABLE_PENDING);
}

/* Notices the RENAME that a crash has kept from being recorded. */
static void
adopt_if_renamed(List *targets, const TargetTable *target)
{
	Table *table = table_find(table_made_for(target));
	const TargetTable *recorded;

	if (table == NULL || starts_with(target->name, "_cdc_bridge_"))
		return;
	recorded = target_tables_find(targets, table->target);
	if (table->target != NULL &&
		(recorded == NULL || (table_made_for(recorded) && !table_is_ours(table, recorded))))
		table_set_target(table, target->name);
}

/* A shadow is gone once it is swapped in, and otherwise only if someone dropped it. */
static void
settle_missing_shadow(List *targets, Table *table)
{
	const char *name = table->target ? table->target : table->shape->target_name;
	const TargetTable *live = target_tables_find(targets, name);
	const char *replaced = table_replaced_name(table);
	bool swapped = table->target == NULL || target_tables_find(targets, replaced) != NULL;

	if (table->base.stage == TABLE_COPIED && table->swappable && swapped && live != NULL &&
		table_is_ours(table, live))
	{
		table->in_shadow = false;
		table_set_target(table, live->name);
	}
	else
		table_require_copy(table, "its unfinished copy is gone from the target");
}

bool
table_shadow_is_alike(const Shape *shape, const TargetTable *live, const TargetTable *shadow)
{
	for (int i = 0; i < shape->ncolumns; i++)
	{
		const TargetColumn *a = target_column(live, shape->columns[i].target_name);
		const TargetColumn *b = target_column(shadow, shape->columns[i].target_name);

		if (a == NULL || b == NULL || strcmp(a->type, b->type) != 0 || a->nullable != b->nullable ||
			(a->collation && b->collation && strcmp(a->collation, b->collation) != 0))
			return false;
	}
	return true;
}

/* The user may have followed a hint, and widened the table that the shadow is to be poured into. */
static void
check_shadow(List *targets, Table *table)
{
	const TargetTable *shadow = target_tables_find(targets, table_shadow_name(table));
	const TargetTable *live = target_tables_find(targets, table->target);

	if (shadow == NULL)
		settle_missing_shadow(targets, table);
	else if (!table->swappable && live != NULL &&
			 !table_shadow_is_alike(table->shape, live, shadow))
		table_require_copy(table, "its target table was altered during the copy");
}

static void
drop_leftovers(List *targets)
{
	ListCell *cell;

	foreach(cell, targets)
	{
		const TargetTable *target = lfirst(cell);
		const Table *table;

		if (!bookkeeping_is_scratch(stream_config->id, target->name))
			continue;
		table = table_find(atooid(strrchr(target->name, '_') + 1));
		if (table == NULL || !table->in_shadow ||
			strcmp(target->name, table_shadow_name(table)) != 0)
			target_query(psprintf("DROP TABLE %s", quoted_name(target->name)));
	}
}

void
tables_locate(void)
{
	MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);
	List *targets = target_inspect_all();
	ListCell *cell;

	MemoryContextSwitchTo(caller);
	target_tables_sort(targets);
	foreach(cell, targets)
		adopt_if_renamed(targets, lfirst(cell));
	foreach(cell, tables_all())
	{
		Table *table = lfirst(cell);

		if (table->in_shadow)
			check_shadow(targets, table);
		if (table->base.stage != TABLE_PENDING)
			table->inspected = target_tables_find(targets, table_write_name(table));
		if (table->inspected != NULL && table_is_ours(table, table->inspected) &&
			(table->base.stage == TABLE_COPIED || !stream_config->options.stop_on_ddl))
			table->base.has_work = ddl_sync_indexes(table->shape, table->inspected) != NULL;
		table_touch(&table->base);
	}
	drop_leftovers(targets);
}

void
table_add_reader(const Table *table, uint64 session)
{
	MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);
	Reader *reader = palloc(sizeof(Reader));

	*reader = (Reader){table->base.id, session};
	readers = lappend(readers, reader);
	MemoryContextSwitchTo(caller);
}

void
table_remove_reader(uint64 session)
{
	ListCell *cell;

	foreach(cell, readers)
	{
		Reader *reader = lfirst(cell);

		if (reader->session != session)
			continue;
		readers = foreach_delete_current(readers, cell);
		pfree(reader);
	}
}

void
table_dismiss_readers(const Table *table)
{
	ListCell *cell;

	foreach(cell, readers)
		if (((Reader *) lfirst(cell))->relid == table->base.id)
			session_kill(((Reader *) lfirst(cell))->session);
}
