/*
 * table.c
 *		The tables of the stream, and how far each has got.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "utils/hsearch.h"
#include "utils/memutils.h"

#include "core/json.h"
#include "to_mysql/apply/pipeline.h"
#include "to_mysql/tables/table.h"

typedef struct TableEntry
{
	Oid relid;
	Table *table;
} TableEntry;

List *tables_unsaved;
List *tables_unreported;

static HTAB *by_relid;
static List *all;
static List *busy;
static uint64 last_version;

static void
remember(List **list, Oid relid)
{
	MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);

	*list = lappend_oid(*list, relid);
	MemoryContextSwitchTo(caller);
}

static void
set_membership(List **list, Table *table, bool member)
{
	MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);

	*list = member ? lappend(*list, table) : list_delete_ptr(*list, table);
	MemoryContextSwitchTo(caller);
}

Table *
table_find(Oid relid)
{
	const TableEntry *entry = by_relid ? hash_search(by_relid, &relid, HASH_FIND, NULL) : NULL;

	return entry ? entry->table : NULL;
}

List *
tables_all(void)
{
	return all;
}

List *
tables_busy(void)
{
	return busy;
}

Table *
table_create(Oid relid)
{
	MemoryContext context =
		AllocSetContextCreate(TopMemoryContext, "cdc_bridge table", ALLOCSET_SMALL_SIZES);
	Table *table = MemoryContextAllocZero(context, sizeof(Table));

	if (by_relid == NULL)
	{
		HASHCTL control = {.keysize = sizeof(Oid), .entrysize = sizeof(TableEntry)};

		by_relid = hash_create("cdc_bridge tables", 64, &control, HASH_ELEM | HASH_BLOBS);
	}
	((TableEntry *) hash_search(by_relid, &relid, HASH_ENTER, NULL))->table = table;
	table->relid = relid;
	table->context = context;
	table_new_version(table);
	set_membership(&all, table, true);
	return table;
}

void
table_remove(Table *table)
{
	table_changed(table);
	hash_search(by_relid, &table->relid, HASH_REMOVE, NULL);
	set_membership(&all, table, false);
	set_membership(&busy, table, false);
	pipeline_retire(table->context);
}

void
table_touch(Table *table)
{
	bool is_busy = table->phase != TABLE_STREAMING || table->indexes_due;

	if (is_busy != table->busy)
		set_membership(&busy, table, is_busy);
	table->busy = is_busy;
	if (!table->unreported)
		remember(&tables_unreported, table->relid);
	table->unreported = true;
}

void
table_changed(Table *table)
{
	if (!table->unsaved)
		remember(&tables_unsaved, table->relid);
	table->unsaved = true;
	pipeline_request_state_commit();
	table_touch(table);
}

void
table_set_shape(Table *table, const char *json)
{
	MemoryContext context =
		AllocSetContextCreate(table->context, "cdc_bridge shape", ALLOCSET_SMALL_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);

	table->shape_json = pstrdup(json);
	table->shape = shape_from_json(json_parse(json));
	MemoryContextSwitchTo(caller);

	/* Callers still compare with the old one. */
	if (table->shape_context != NULL)
		MemoryContextSetParent(table->shape_context, caller);
	table->shape_context = context;
	table->columns_unreported = true;
	table_new_version(table);
}

void
table_set_phase(Table *table, TablePhase phase)
{
	table->phase = phase;
	if (table->sink != NULL)
		table->sink->is_filled = phase == TABLE_STREAMING;
	table->changed_batch = batcher_request_commit();
	table->indexes_due |= phase == TABLE_COPIED;
	if (phase == TABLE_PENDING)
		table->copy_not_before = GetFlushRecPtr(NULL);
	table_changed(table);
}

void
table_set_target(Table *table, const char *name)
{
	char *old = table->target;

	table->target = name ? MemoryContextStrdup(table->context, name) : NULL;
	if (old != NULL)
		pfree(old);
	table_changed(table);
}

void
table_new_version(Table *table)
{
	table->version = ++last_version;
}

void
table_reset_leaf(Table *table)
{
	if (table->leaf.cursor != NULL)
		pfree(table->leaf.cursor);
	list_free_deep(table->leaf.keys_to_reread);
	table->leaf = (LeafProgress){0};
	table_new_version(table);
	table_changed(table);
}
