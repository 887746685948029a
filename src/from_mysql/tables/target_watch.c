/*
 * target_watch.c
 *		Has a table copied afresh whose target has been truncated, or has had a narrower column.
 *
 * A column that is still narrow fails the stream instead, as it does at the next write, because a
 * fresh copy would undo the user's change.  That verdict waits until the stream has caught up: the
 * user may have done by hand what a statement further on in the binlog does.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "core/query.h"
#include "engine/stream.h"
#include "from_mysql/apply/binlog_batches.h"
#include "from_mysql/source/source.h"
#include "from_mysql/tables/fitness.h"
#include "from_mysql/tables/lifecycle.h"
#include "from_mysql/tables/target_type.h"
#include "from_mysql/tables/target_watch.h"

#define LOOK_INTERVAL_MS 1000

typedef struct TargetWatch
{
	TimestampTz looked_at;
	bool awaits_catch_up; /* a verdict has been put off */
} TargetWatch;

static TargetWatch watch;

static bool
has_caught_up(void)
{
	return pipeline_position()->lsn >= source_end.lsn;
}

/* A copy that is yet to begin, or that fills a shadow, replaces the target's rows anyway. */
static SourceTable *
table_written_to(Oid relid)
{
	ListCell *cell;

	foreach(cell, tables_all())
	{
		SourceTable *table = lfirst(cell);

		if (table_is_active(&table->base) && table_destination(table) == relid)
			return table;
	}
	return NULL;
}

/* Returns false if the note is to stay. */
static bool
judge_column(SourceTable *table, AttrNumber attnum, TargetType type)
{
	for (int i = 0; i < table->definition->nfields; i++)
	{
		const Field *field = table->definition->fields[i];

		if (field->bound_attnum != attnum || !fitness_narrows(field, type))
			continue;
		status_blame_table(table->batching.id);
		if (has_caught_up() && get_rel_name(table->target) != NULL)
			fitness_require_types(table);
		if (fitness_narrows(field, target_type_at(table->target, field->target_name)))
			return false;
		table_restart(table, "a column of its target has had a type that may have changed values");
	}
	return true;
}

static bool
judge(JsonbContainer *note)
{
	SourceTable *table = table_written_to((Oid) json_get_int(note, "relid"));
	AttrNumber attnum = (AttrNumber) json_get_int(note, "attnum");

	if (table == NULL)
		return true;
	if (attnum != 0)
		return judge_column(
			table, attnum,
			(TargetType){(Oid) json_get_int(note, "type"), (int32) json_get_int(note, "typmod")});
	table_restart(table, "its target has been truncated");
	return true;
}

static List *
read_notes(void)
{
	return catalog_query("SELECT ctid, relid::bigint, attnum, type::bigint, typmod"
						 " FROM cdc_bridge.target_log WHERE stream_id = $1",
						 stream_config->id);
}

/* Unlike a state transaction, this lets the batches go on. */
static bool
has_notes(void)
{
	MemoryContext caller = CurrentMemoryContext;
	bool is_nested = IsTransactionState(); /* within a batch that the worker applies itself */
	bool found;

	if (!is_nested)
		StartTransactionCommand();
	found = read_notes() != NIL;
	if (!is_nested)
		CommitTransactionCommand();
	MemoryContextSwitchTo(caller);
	return found;
}

void
target_watch_step(bool at_once)
{
	TimestampTz now = GetCurrentTimestamp();
	ListCell *cell;

	if (!at_once && !(watch.awaits_catch_up && has_caught_up()) &&
		!TimestampDifferenceExceeds(watch.looked_at, now, LOOK_INTERVAL_MS))
		return;
	watch = (TargetWatch){.looked_at = now};
	if (!has_notes())
		return;
	state_transaction_begin();
	foreach(cell, read_notes())
	{
		if (judge(lfirst(cell)))
			catalog_query("DELETE FROM cdc_bridge.target_log WHERE ctid = $1::tid",
						  json_get_string(lfirst(cell), "ctid"));
		else
			watch.awaits_catch_up = true;
	}
	state_transaction_commit();
	tables_report(true);
}
