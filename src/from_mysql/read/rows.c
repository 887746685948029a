/*
 * rows.c
 *		Finds a table map's columns by their names, and reads rows through that.
 *
 * Names make each event describe itself.  So a parent's key can be read without knowing the parent,
 * and a change of definition that was kept out of the binlog is noticed instead of misread.
 */
#include "postgres.h"

#include "nodes/value.h"
#include "utils/memutils.h"

#include "core/origin_filter.h"
#include "engine/stream.h"
#include "from_mysql/apply/binlog_batches.h"
#include "from_mysql/read/rows.h"
#include "from_mysql/read/spool.h"
#include "from_mysql/read/values.h"
#include "from_mysql/source/source.h"
#include "from_mysql/tables/lifecycle.h"
#include "mysql/quote.h"

#define MAX_MISMATCHES 3
#define MAX_READINGS 20000

/* How a parent's row event bears on one foreign key. */
typedef struct Trigger
{
	const Link *link;
	Feed *feeds; /* the parent's values, in the form of the child's columns; NULL if not known */
	int count;
} Trigger;

/* What is done with the rows of one table map.  It holds while tables_version() does. */
typedef struct Reading
{
	SourceTable *table; /* NULL unless it is in the stream */
	Feed *feeds; /* NULL if the map is not of the table's definition */
	Feed *key_feeds; /* the same, but with NULL for all beside the key */
	List *triggers;
	bool is_bookkeeping; /* of a stream in the other direction */
} Reading;

struct RowDecoder
{
	MemoryContext context; /* of the readings */
	List *readings;
	uint64 first_number; /* of the first reading */
	uint64 version; /* the tables_version() for which they hold */
	BinlogRowReader reader;
	RowMaker old_maker;
	RowMaker new_maker;
	List *linked; /* of String: the streams that take_bookkeeping has linked */
};

void
rows_raise(const BinlogError *error, XLogRecPtr start, Oid table)
{
	const char *position = position_text(start);
	const char *remedy = psprintf("Copy all tables again: %s", stream_call("resync", NULL));

	stream_prepare_failure(table, start);
	if (error->cause != BINLOG_CORRUPT)
		remedy = psprintf("%s  Or lose this transaction: %s", remedy,
						  stream_call("skip_transaction", position));
	ereport(ERROR,
			errcode(error->cause == BINLOG_CORRUPT ? ERRCODE_DATA_CORRUPTED
												   : ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot apply the binlog at %s exactly: %s", position, error->message),
			error->setting
				? errhint("Every MySQL session that writes needs %s. %s", error->setting, remedy)
				: errhint("%s", remedy));
}

static bool
feed_from(Feed *feed, const Field *field, const char *name, const BinlogTable *map, List *names)
{
	int index = names_position(names, name);

	if (index < 0 || !value_type_matches(field, &map->columns[index]))
		return false;
	*feed = (Feed){field, charset_numbered(map->columns[index].collation), index};
	return true;
}

/* The servers add these by themselves, and information_schema need not show them. */
static bool
is_hidden(const char *name)
{
	return strncmp(name, "DB_ROW_HASH_", 12) == 0 || strncmp(name, "!hidden!", 8) == 0 ||
		   strcmp(name, "my_row_id") == 0;
}

static void
plan_table(Reading *reading, const BinlogTable *map, List *names)
{
	const Definition *definition = reading->table->definition;
	Feed *feeds = palloc(definition->nfields * sizeof(Feed));
	ListCell *cell;

	foreach(cell, names)
		if (definition_field(definition, lfirst(cell)) == NULL && !is_hidden(lfirst(cell)))
			return;
	for (int i = 0; i < definition->nfields; i++)
		if (!feed_from(&feeds[i], definition->fields[i], definition->fields[i]->name, map, names))
			return;
	reading->feeds = reading->key_feeds = feeds;
	if (definition->nkeys == 0)
		return;
	reading->key_feeds = palloc(definition->nfields * sizeof(Feed));
	for (int i = 0; i < definition->nfields; i++)
		reading->key_feeds[i].index = -1;
	for (int i = 0; i < definition->nkeys; i++)
		reading->key_feeds[definition->keys[i]] = feeds[definition->keys[i]];
}

static Trigger *
plan_trigger(const Link *link, const BinlogTable *map, List *names)
{
	const Reference *reference = link->reference;
	Trigger *trigger = palloc(sizeof(Trigger));
	int count = list_length(reference->columns);

	*trigger = (Trigger){link, palloc(count * sizeof(Feed)), count};
	for (int i = 0; i < count && trigger->feeds != NULL; i++)
	{
		const Field *field =
			definition_field(link->child->definition, list_nth(reference->columns, i));

		if (field == NULL || !feed_from(&trigger->feeds[i], field,
										list_nth(reference->parent_columns, i), map, names))
			trigger->feeds = NULL;
	}
	return trigger;
}

static Reading *
plan_reading(const BinlogTable *map)
{
	Reading *reading = palloc0(sizeof(Reading));
	const char *database = string_from_utf8(map->database);
	const char *name = string_from_utf8(map->name);
	List *links = registry_links_to(database, name);
	List *names = NIL;
	ListCell *cell;

	if (registry_is_database(database))
	{
		reading->table = registry_by_name(name);
		reading->is_bookkeeping = strcmp(name, ORIGIN_TABLE) == 0;
	}
	if (reading->table != NULL && reading->table->base.stage == TABLE_OUTSIDE)
		reading->table = NULL;
	for (int i = 0; map->has_names && map->unreadable.cause == 0 && i < map->ncolumns; i++)
		names = lappend(
			names, text_from_utf8(map->columns[i].name.data, (int) map->columns[i].name.length));
	if (reading->table != NULL && table_is_active(&reading->table->base))
		plan_table(reading, map, names);
	foreach(cell, links)
		reading->triggers = lappend(reading->triggers, plan_trigger(lfirst(cell), map, names));
	return reading;
}

void
rows_forget_maps(RowDecoder *decoder)
{
	decoder->first_number += list_length(decoder->readings);
	decoder->readings = NIL;
	decoder->version = tables_version();
	MemoryContextReset(decoder->context);
}

/* The parser frees maps as it sees fit, so a map holds only a number for its reading. */
static const Reading *
reading_of(RowDecoder *decoder, BinlogTable *map)
{
	MemoryContext caller;

	if (decoder->version != tables_version() || list_length(decoder->readings) >= MAX_READINGS)
		rows_forget_maps(decoder);
	if ((uintptr_t) map->user >= decoder->first_number)
		return list_nth(decoder->readings, (int) ((uintptr_t) map->user - decoder->first_number));
	caller = MemoryContextSwitchTo(decoder->context);
	map->user =
		(void *) (uintptr_t) (decoder->first_number + list_length(decoder->readings)); /* NOLINT */
	decoder->readings = lappend(decoder->readings, plan_reading(map));
	MemoryContextSwitchTo(caller);
	return llast(decoder->readings);
}

static void
record_skipped(RowDecoder *decoder, const EventGroup *group, const Reading *reading,
			   const BinlogTable *map)
{
	const Definition *definition = reading->table->definition;
	const Row *row =
		row_from_binlog(&decoder->new_maker, reading->feeds, definition->nfields, map,
						decoder->reader.after ? decoder->reader.after : decoder->reader.before);

	spool_add_record(group->spool, reading->table,
					 rejected_record(definition->name, position_text(group->start), group->ordinal,
									 "skipped", row_describe(definition, row, false),
									 "skip_transaction named its transaction"));
}

static void
take_change(RowDecoder *decoder, const EventGroup *group, const Reading *reading,
			const BinlogRows *rows)
{
	SourceTable *table = reading->table;
	int count = table->definition->nfields;
	Change change = {.table = &table->batching, .lsn = group->start, .ordinal = group->ordinal};

	change.kind = !decoder->reader.before ? CHANGE_INSERT
				  : decoder->reader.after ? CHANGE_UPDATE
										  : CHANGE_DELETE;
	if (decoder->reader.after != NULL)
	{
		change.new = row_from_binlog(&decoder->new_maker, reading->feeds, count, rows->table,
									 decoder->reader.after);
		table_note_values(table, change.new);
		if (decoder->new_maker.unfit != NULL)
			spool_add_record(
				group->spool, table,
				row_admit_unfit(&decoder->new_maker, table, group->start, group->ordinal, false));
	}
	if (decoder->reader.before != NULL)
	{
		change.old = row_from_binlog(&decoder->old_maker, reading->key_feeds, count, rows->table,
									 decoder->reader.before);

		/* A key that does not fit was never here, and its nearest value is another row's. */
		if (decoder->old_maker.unfit != NULL && decoder->old_maker.unfit->unfit == UNFIT_STOP)
			change.old = NULL;
	}
	if (change.old && change.new && table->batching.nkeys > 0 &&
		row_keys_equal(change.old, change.new, table->batching.keys, table->batching.nkeys))
		change.old = NULL;
	if (change.old != NULL || change.new != NULL)
		spool_add(group->spool, &change);
}

static void
fire(RowDecoder *decoder, const EventGroup *group, const Trigger *trigger, const BinlogTable *map)
{
	const Reference *reference = trigger->link->reference;
	Change change = {.table = &trigger->link->child->batching,
					 .kind = CHANGE_STATEMENT,
					 .lsn = group->start,
					 .mark = MARK_CASCADE,
					 .reference = (int16) trigger->link->number};
	bool is_exact = true;
	uint32 length;

	if ((decoder->reader.after != NULL ? reference->on_update : reference->on_delete) ==
		ACTION_NONE)
		return;
	if (trigger->feeds == NULL)
	{
		spool_add_mark(group->spool, trigger->link->child, MARK_DOUBT);
		return;
	}
	change.old = row_from_binlog(&decoder->old_maker, trigger->feeds, trigger->count, map,
								 decoder->reader.before);
	for (int i = 0; i < trigger->count; i++)
	{
		const char *value = row_field(change.old, i, &length);

		if (value == NULL)
			return;
		is_exact &= !field_needs_collation(trigger->feeds[i].field, value, length);
	}
	if (decoder->reader.after != NULL)
		change.new = row_from_binlog(&decoder->new_maker, trigger->feeds, trigger->count, map,
									 decoder->reader.after);
	if (change.new != NULL && row_keys_equal(change.old, change.new, NULL, 0))
		return;
	if (is_exact)
		spool_add(group->spool, &change);
	else
		spool_add_mark(group->spool, trigger->link->child, MARK_DOUBT);
}

/* The worker's start links the streams that had written by then, and this links later ones. */
static void
take_bookkeeping(RowDecoder *decoder, EventGroup *group, char *stream_id)
{
	MemoryContext caller;

	if (!origin_is_own_stream(stream_id))
		return;
	group->is_loopback = true;
	if (list_member(decoder->linked, makeString(stream_id)))
		return;
	state_transaction_begin();
	origin_link(stream_config->id, stream_id);
	state_transaction_commit();
	caller = MemoryContextSwitchTo(TopMemoryContext);
	decoder->linked = lappend(decoder->linked, makeString(pstrdup(stream_id)));
	MemoryContextSwitchTo(caller);
}

static void
take_row(RowDecoder *decoder, EventGroup *group, const Reading *reading, const BinlogRows *rows,
		 bool cascades)
{
	ListCell *cell;

	group->ordinal++;
	if (reading->is_bookkeeping && decoder->reader.after != NULL &&
		!decoder->reader.after[0].is_null)
		take_bookkeeping(
			decoder, group,
			pnstrdup(decoder->reader.after[0].bytes.data, decoder->reader.after[0].bytes.length));
	else if (reading->feeds != NULL && group->is_skipped)
		record_skipped(decoder, group, reading, rows->table);
	else if (reading->feeds != NULL)
		take_change(decoder, group, reading, rows);
	foreach(cell, cascades ? reading->triggers : NIL)
		fire(decoder, group, lfirst(cell), rows->table);
}

static void
note_mismatch(const EventGroup *group, SourceTable *table)
{
	BinlogError error;

	if (table->mismatched_at != group->start && ++table->mismatches > MAX_MISMATCHES)
	{
		binlog_fail(&error, BINLOG_UNSUPPORTED, NULL,
					"a table's columns are not those that information_schema shows");
		rows_raise(&error, group->start, table->batching.id);
	}
	table->mismatched_at = group->start;
	spool_add_mark(group->spool, table, MARK_DOUBT);
}

RowDecoder *
rows_create_decoder(void)
{
	MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);
	RowDecoder *decoder = palloc0(sizeof(RowDecoder));

	decoder->first_number = 1;
	decoder->context =
		AllocSetContextCreate(TopMemoryContext, "cdc_bridge readings", ALLOCSET_DEFAULT_SIZES);
	initStringInfo(&decoder->old_maker.buffer);
	initStringInfo(&decoder->new_maker.buffer);
	MemoryContextSwitchTo(caller);
	return decoder;
}

/* Returns false for rows that a skipped transaction may do without. */
static bool
open_rows(RowDecoder *decoder, const EventGroup *group, const Reading *reading,
		  const BinlogRows *rows)
{
	BinlogError error;

	if (binlog_rows_open(&decoder->reader, rows, &error) &&
		(rows->table->has_names || reading->is_bookkeeping ||
		 binlog_fail(&error, BINLOG_INEXACT, "binlog_row_metadata = FULL",
					 "it does not name the columns")))
		return true;
	if (!group->is_skipped)
		rows_raise(&error, group->start, reading->table ? reading->table->batching.id : InvalidOid);
	return false;
}

void
rows_take(RowDecoder *decoder, EventGroup *group, const BinlogRows *rows)
{
	const Reading *reading;
	BinlogError error;
	BinlogStep step;
	bool cascades;
	bool is_active;

	reading = reading_of(decoder, rows->table);
	is_active = reading->table != NULL && table_is_active(&reading->table->base);
	cascades = reading->triggers != NIL && rows->change != BINLOG_INSERT &&
			   rows->foreign_key_checks && !rows->cascades_logged && !group->is_skipped;
	if (reading->table != NULL && !is_active && group->may_be_prepared)
		spool_add_mark(group->spool, reading->table, MARK_PASSED_OVER);
	if (!(is_active || cascades || reading->is_bookkeeping) ||
		!open_rows(decoder, group, reading, rows))
		return;
	if (is_active && reading->feeds == NULL)
		note_mismatch(group, reading->table);
	else if (is_active)
		reading->table->mismatches = 0;
	while ((step = binlog_rows_next(&decoder->reader, &error)) == BINLOG_FOUND)
		take_row(decoder, group, reading, rows, cascades);
	if (step == BINLOG_FAILED)
		rows_raise(&error, group->start, is_active ? reading->table->batching.id : InvalidOid);
}
