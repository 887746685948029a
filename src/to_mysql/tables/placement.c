/*
 * placement.c
 *		Makes a place at the target for a table's copy, and puts the finished copy before readers.
 *
 * Where readers already have rows, the copy goes into a shadow table.  That replaces a table of the
 * bridge's by one RENAME, once it has the indexes that the user added there.  A table that the user
 * made, or added more to than a shadow can be given, must stay, so the shadow is poured into it.
 *
 * Secondary indexes are built once the rows are in, on a session of their own and as online DDL, so
 * that the stream goes on meanwhile.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "core/problem.h"
#include "core/text.h"
#include "engine/copy.h"
#include "engine/pipeline.h"
#include "mysql/quote.h"
#include "to_mysql/schema/ddl.h"
#include "to_mysql/schema/wide_rows.h"
#include "to_mysql/tables/own_indexes.h"
#include "to_mysql/tables/own_parts.h"
#include "to_mysql/tables/placement.h"
#include "to_mysql/tables/pour.h"
#include "to_mysql/tables/swappable.h"
#include "to_mysql/tables/table_target.h"
#include "to_mysql/tables/target_record.h"
#include "to_mysql/target/sessions.h"

/* The index build that runs, if relid is valid. */
static struct
{
	Oid relid;
	uint64 version;
	TimestampTz since;
	bool is_users; /* it carries over an index that the user added */
} build;

static bool
made_by_a_bridge(const TargetTable *target)
{
	return target->comment != NULL && starts_with(target->comment, TABLE_COMMENT_PREFIX);
}

static void
refuse_to_overwrite(const Table *table, const TargetTable *occupant)
{
	ereport(
		ERROR, errcode(ERRCODE_DUPLICATE_TABLE),
		errmsg("table \"%s\" at the target, where %s would go, is not the stream's to overwrite",
			   occupant->name, table->shape->name),
		errhint(
			"Choose another name: SELECT cdc_bridge.add_table(%s, %s, target => 'another_name');  "
			"To leave the table out: %s  To overwrite its rows, which are then lost: %s",
			quote_literal_cstr(stream_config->name), quote_literal_cstr(table->shape->name),
			stream_call("remove_table", table->shape->name),
			stream_call("resync", table->shape->name)));
}

/* Decides what becomes of a table that has the name, but that this table has not written to. */
static void
meet_occupant(Table *table, const TargetTable *occupant)
{
	bool may_overwrite = table->may_overwrite || stream_config->options.replace_existing;

	if (OidIsValid(table_made_for(occupant)))
	{
		/* One of this stream's: kept under another name, unless it is known to be just a copy. */
		bool is_copy = strcmp(occupant->comment, table_comment(table->shape)) == 0;

		table->swappable =
			!is_copy || swappable_table(table->shape, target_inspect_fully(occupant->name));
		if (is_copy)
			table_set_target(table, occupant->name);
		return;
	}
	table->in_shadow = target_has_rows(occupant->name);
	if (table->in_shadow && !may_overwrite)
		refuse_to_overwrite(table, occupant);
	table->swappable = made_by_a_bridge(occupant) && may_overwrite;
	table->in_shadow |= table->swappable;
	if (!table->swappable)
		table_set_target(table, occupant->name);
}

static void
allow_wide_rows(const Table *table)
{
	List *problems = NIL;

	wide_rows_allow(session_get(SESSION_CONTROL), table->shape, &problems);
	problems_raise(problems);
}

static void
create_table(const Table *table, const char *name)
{
	allow_wide_rows(table);
	target_query(
		ddl_create_table(table->shape, target_server(), name, table_comment(table->shape)));
}

/*
 * The shadow of a table that stays is made like it.  So the table itself must fit the shape, and is
 * the one that a hint names; and one of ours must say that it fits, or it would be copied again.
 */
static void
create_shadow_like(const Table *table, const TargetTable *live)
{
	const char *comment = table_comment(table->shape);

	(void) pour_bind(table, live);
	if (table_is_ours(table, live) && strcmp(live->comment, comment) != 0)
		target_query(ddl_set_comment(live, comment));
	allow_wide_rows(table);
	target_query(psprintf("CREATE TABLE %s LIKE %s", quoted_name(table_shadow_name(table)),
						  quoted_name(live->name)));
}

static void
make_place(Table *table)
{
	const char *name = table->target ? table->target : table->shape->target_name;
	const TargetTable *occupant = target_inspect(name);
	const char *shadow = table_shadow_name(table);

	table->in_shadow = occupant != NULL;
	if (occupant == NULL)
	{
		create_table(table, name);
		table_set_target(table, name);
		return;
	}
	if (table->target == NULL)
		meet_occupant(table, occupant);
	else
		table->swappable &= table_is_ours(table, occupant);
	if (!table->in_shadow)
		return;

	target_query(psprintf("DROP TABLE IF EXISTS %s", quoted_name(shadow)));
	if (table->swappable)
		create_table(table, shadow);
	else
		create_shadow_like(table, occupant);
}

void
placement_begin(Table *table)
{
	MemoryContext caller;
	ListCell *cell;

	batcher_drain();
	placement_make_way(table);
	status_blame_table(table->base.id);
	make_place(table);
	status_blame_table(InvalidOid);
	table_unbind(table);

	caller = MemoryContextSwitchTo(table->base.context);
	foreach(cell, table->shape->leaves)
		table->uncopied = lappend_oid(table->uncopied, ((ShapeLeaf *) lfirst(cell))->relid);
	MemoryContextSwitchTo(caller);
	table->whole_copy = true;
	copy_begin(&table->base, table->shape->name);
	if (table->uncopied == NIL)
		table_set_phase(table, TABLE_COPIED);
}

/* Whether the user has added more than indexes to the table since the copy was asked for. */
static bool
has_gained_additions(const Table *table, const TargetTable *live)
{
	ListCell *cell;

	foreach(cell, table->replaced_columns != NIL ? live->columns : NIL)
		if (table_replaced_attnum(table, ((TargetColumn *) lfirst(cell))->name) == 0)
			return true;
	foreach(cell, live->indexes)
	{
		const TargetIndex *index = lfirst(cell);

		if (index->unique && strcmp(index->name, "PRIMARY") != 0)
			return true;
	}
	return live->has_triggers || live->related_tables != NIL || swappable_would_lose_parts(live);
}

/* Returns the tables that are no longer needed.  May leave the table pending instead. */
static List *
swap_in(Table *table)
{
	const char *name = table->target ? table->target : table->shape->target_name;
	const TargetTable *occupant = target_inspect_fully(name);
	const char *aside = table_replaced_name(table);
	bool keep = occupant != NULL && table->target == NULL && OidIsValid(table_made_for(occupant));

	if (occupant != NULL && !made_by_a_bridge(occupant))
		refuse_to_overwrite(table, occupant);
	if (occupant != NULL && table->target != NULL && has_gained_additions(table, occupant))
	{
		table->swappable = false;
		table_require_copy(table, "its target table was added to during the copy");
		return NIL;
	}
	if (occupant != NULL && table->target != NULL)
		own_parts_carry(table, occupant);
	if (keep)
		aside = table_retirement_name(occupant);
	target_query(
		psprintf("RENAME TABLE %s%s TO %s",
				 occupant ? psprintf("%s TO %s, ", quoted_name(name), quoted_name(aside)) : "",
				 quoted_name(table_shadow_name(table)), quoted_name(name)));
	table_set_target(table, name);
	return occupant != NULL && !keep ? list_make1(pstrdup(aside)) : NIL;
}

static void
start_streaming(Table *table)
{
	List *obsolete = NIL;
	bool was_whole = table->whole_copy;
	ListCell *cell;

	if (table->in_shadow)
	{
		batcher_drain();
		target_record_suspend(table);
		status_blame_table(table->base.id);
		if (!table->swappable)
			allow_wide_rows(table);
		obsolete = table->swappable ? swap_in(table) : pour_in(table);
		status_blame_table(InvalidOid);
		if (table->base.stage == TABLE_PENDING)
			return;
		table_unbind(table);
	}
	table->in_shadow = table->whole_copy = table->may_overwrite = false;
	list_free_deep(table->replaced_columns);
	table->replaced_columns = NIL;
	table_set_phase(table, TABLE_STREAMING);
	if (was_whole)
		copy_finish(&table->base, table->shape->name);
	foreach(cell, obsolete)
	{
		batcher_drain();
		target_query(psprintf("DROP TABLE %s", quoted_name(lfirst(cell))));
	}
}

static void
submit_index_build(Table *table, const char *statement, bool is_users)
{
	table_dismiss_readers(table);
	target_record_suspend(table);
	connection_submit_query(session_get(SESSION_INDEXES), statement);
	build.relid = table->base.id;
	build.version = table->version;
	build.since = GetCurrentTimestamp();
	build.is_users = is_users;
	table->base.has_work = true;
}

static void
start_index_build(Table *table)
{
	const TargetTable *target = NULL;
	const char *statement = NULL;

	/* A table that is just made has none to lose. */
	if (table->shape->indexes != NIL || !table->whole_copy)
		target = target_inspect(table_write_name(table));
	if (target != NULL && table_is_ours(table, target))
		statement = ddl_sync_indexes(table->shape, target);
	if (statement != NULL)
		submit_index_build(table, statement, false);
	else
	{
		table->base.has_work = false;
		table_touch(&table->base);
	}
}

/* Returns false while the shadow lacks an index that the user added to the table it replaces. */
static bool
carry_own_indexes(Table *table)
{
	const TargetTable *live = NULL;
	const char *statement = NULL;

	if (table->in_shadow && table->swappable && table->target != NULL)
		live = target_inspect(table->target);
	if (live != NULL)
		statement = own_indexes_next(table, live);
	if (statement != NULL && OidIsValid(build.relid))
		table->base.has_work = true;
	else if (statement != NULL)
		submit_index_build(table, statement, true);
	return statement == NULL;
}

static void
refuse_own_index(const Table *table, const Failure *failure)
{
	ereport(
		ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
		errmsg(
			"an index that was added to table \"%s\" at the target does not fit the fresh copy of %s",
			table->target, table->shape->name),
		errdetail("%s", string_from_utf8(failure->message)),
		errhint("Change or drop that index at the target, then: %s",
				stream_call("start_stream", NULL)));
}

static void
collect_index_build(void)
{
	Connection *connection = session_get(SESSION_INDEXES);
	const Failure *failure = connection_wait(connection);
	Table *table = table_find(build.relid);
	bool current = table != NULL && table->version == build.version;

	build.relid = InvalidOid;
	stream_set_waiting(WAIT_FOR_INDEXES, NULL);
	if (failure != NULL && (current || failure->kind == FAILURE_CONNECTION))
	{
		status_blame_table(table ? table->base.id : InvalidOid);
		if (current && build.is_users && failure->kind != FAILURE_CONNECTION &&
			failure->kind != FAILURE_CONFLICT)
			refuse_own_index(table, failure);
		connection_raise(connection, failure, "build indexes at the target");
	}
	if (current)
	{
		table->base.has_work = false;
		table_touch(&table->base);
	}
}

void
placement_make_way(Table *table)
{
	table_dismiss_readers(table);
	if (build.relid == table->base.id)
		collect_index_build();
	target_record_suspend(table);
}

void
placement_abandon(Table *table)
{
	target_record_forget(table);
	if (!table->in_shadow)
		return;
	pipeline_store();
	placement_make_way(table);
	target_query(psprintf("DROP TABLE IF EXISTS %s", quoted_name(table_shadow_name(table))));
}

void
placement_step(void)
{
	ListCell *cell;

	if (OidIsValid(build.relid) && connection_busy(session_get(SESSION_INDEXES)))
		session_watch(session_get(SESSION_INDEXES), WAIT_FOR_INDEXES, build.since,
					  "target DDL: building indexes");
	else if (OidIsValid(build.relid))
		collect_index_build();

	foreach(cell, list_copy(tables_busy()))
	{
		Table *table = lfirst(cell);

		if (table->base.stage < TABLE_COPIED || !batcher_has_committed(table->base.stage_batch))
			continue;
		if (table->base.has_work && !OidIsValid(build.relid))
			start_index_build(table);
		if (table->base.stage == TABLE_COPIED && !table->base.has_work && carry_own_indexes(table))
			start_streaming(table);
	}
}
