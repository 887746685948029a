/*
 * registry.c
 *		Keeps, stores and reports the stream's tables.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "utils/hsearch.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "core/query.h"
#include "engine/status.h"
#include "from_mysql/tables/cursor.h"
#include "from_mysql/tables/registry.h"
#include "mysql/inspect.h"

#define NAME_KEY_SIZE (2 * 64 * MAX_MULTIBYTE_CHAR_LEN + 8)

typedef struct NameEntry
{
	char key[NAME_KEY_SIZE];
	SourceTable *table;
} NameEntry;

uint64 registry_version;

static MemoryContext registry_context;
static const char *own_database;
static ServerInfo naming;
static List *tables;
static List *numbered; /* by number less one; NULL for one that is free */
static List *removed; /* not yet both saved and reported */
static HTAB *names;
static uint64 linked_version;

static NameEntry *
name_entry(const char *database, const char *name, HASHACTION action)
{
	char key[NAME_KEY_SIZE];

	database = inspect_table_key(&naming, database != NULL ? database : own_database);
	snprintf(key, sizeof(key), "%zu.%s%s", strlen(database), database,
			 inspect_table_key(&naming, name));
	return hash_search(names, key, action, NULL);
}

bool
registry_same_name(const char *a, const char *b)
{
	return naming.folds_table_names ? inspect_same_column(a, b) : strcmp(a, b) == 0;
}

bool
registry_is_database(const char *database)
{
	return registry_same_name(database, own_database);
}

bool
registry_refers_to(const Reference *reference, const char *database, const char *name)
{
	return registry_same_name(reference->parent, name) &&
		   registry_same_name(reference->parent_database, database);
}

static List *
add_link(List *links, SourceTable *child, int number)
{
	const Reference *reference = list_nth(child->definition->references, number);
	Link *link;

	if (!reference_has_action(reference))
		return links;
	link = palloc(sizeof(Link));
	*link = (Link){child, number, reference};
	return lappend(links, link);
}

List *
registry_links_to(const char *database, const char *name)
{
	List *links = NIL;
	ListCell *cell;

	foreach(cell, tables)
	{
		SourceTable *child = lfirst(cell);

		for (int i = 0; i < list_length(child->definition->references); i++)
			if (registry_refers_to(list_nth(child->definition->references, i), database, name))
				links = add_link(links, child, i);
	}
	return links;
}

static void
link_to_parents(SourceTable *child)
{
	for (int i = 0; i < list_length(child->definition->references); i++)
	{
		SourceTable *parent = registry_parent(list_nth(child->definition->references, i));
		MemoryContext caller;

		if (parent == NULL)
			continue;
		caller = MemoryContextSwitchTo(registry_context);
		parent->children = add_link(parent->children, child, i);
		MemoryContextSwitchTo(caller);
	}
}

List *
registry_children(const SourceTable *parent)
{
	ListCell *cell;

	if (linked_version == registry_version)
		return parent->children;
	foreach(cell, tables)
	{
		list_free_deep(((SourceTable *) lfirst(cell))->children);
		((SourceTable *) lfirst(cell))->children = NIL;
	}
	foreach(cell, tables)
		link_to_parents(lfirst(cell));
	linked_version = registry_version;
	return parent->children;
}

List *
registry_tables(void)
{
	return tables;
}

SourceTable *
registry_by_number(Oid number)
{
	return (int) number <= list_length(numbered) ? list_nth(numbered, (int) number - 1) : NULL;
}

SourceTable *
registry_find(const char *database, const char *name)
{
	const NameEntry *entry = name_entry(database, name, HASH_FIND);

	return entry != NULL ? entry->table : NULL;
}

SourceTable *
registry_by_name(const char *name)
{
	return registry_find(own_database, name);
}

SourceTable *
registry_parent(const Reference *reference)
{
	return registry_find(reference->parent_database, reference->parent);
}

void
registry_touch(SourceTable *table)
{
	table->is_unsaved = table->is_unreported = true;
	registry_version++;
}

void
registry_set_text(char **field, const char *text)
{
	char *copy = text != NULL ? MemoryContextStrdup(registry_context, text) : NULL;

	if (*field != NULL)
		pfree(*field);
	*field = copy;
}

/* In a swap of names, another table may have taken it already. */
static void
release_name(const SourceTable *table)
{
	const Definition *definition = table->definition;

	if (definition != NULL && registry_find(definition->database, definition->name) == table)
		name_entry(definition->database, definition->name, HASH_REMOVE);
}

void
registry_redefine(SourceTable *table, const Definition *definition)
{
	JsonbContainer *json = json_parse(definition_to_json(definition));
	MemoryContext context =
		AllocSetContextCreate(registry_context, "cdc_bridge table", ALLOCSET_SMALL_SIZES);
	MemoryContext caller;

	release_name(table);
	caller = MemoryContextSwitchTo(context);
	table->definition = definition_from_json(json);
	MemoryContextSwitchTo(caller);

	/* The caller may still be looking at the old one. */
	if (table->context != NULL)
		MemoryContextSetParent(table->context, caller);
	table->context = context;
	table->are_columns_reported = false;
	table->sink.keys = table->definition->keys;
	table->sink.nkeys = table->definition->nkeys;
	name_entry(definition->database, definition->name, HASH_ENTER)->table = table;
	registry_touch(table);
}

static SourceTable *
enter(Oid number, const Definition *definition)
{
	MemoryContext caller = MemoryContextSwitchTo(registry_context);
	SourceTable *table = palloc0(sizeof(SourceTable));

	while (list_length(numbered) < (int) number)
		numbered = lappend(numbered, NULL);
	lfirst(list_nth_cell(numbered, (int) number - 1)) = table;
	tables = lappend(tables, table);
	MemoryContextSwitchTo(caller);
	table->sink.relid = number;
	registry_redefine(table, definition);
	return table;
}

SourceTable *
registry_add(const Definition *definition, Stage stage)
{
	Oid number = 1;
	SourceTable *table;

	while (registry_by_number(number) != NULL)
		number++;
	table = enter(number, definition);
	table->stage = stage;
	return table;
}

void
registry_remove(SourceTable *table)
{
	MemoryContext caller;

	release_name(table);
	table->is_gone = true;
	registry_touch(table);
	caller = MemoryContextSwitchTo(registry_context);
	tables = list_delete_ptr(tables, table);
	removed = lappend(removed, table);
	MemoryContextSwitchTo(caller);
}

static void
load_table(JsonbContainer *row)
{
	JsonbContainer *progress = json_get_object(row, "progress");
	SourceTable *table =
		enter((Oid) json_get_int(row, "id"), definition_from_json(json_get_object(row, "shape")));

	table->stage = (Stage) json_get_int(progress, "stage");
	table->target = (Oid) json_get_int(progress, "target");
	table->shadow = (Oid) json_get_int(progress, "shadow");
	table->is_ours = json_get_bool(progress, "is_ours");
	registry_set_text(&table->made_columns, json_get_string(progress, "made_columns"));
	table->was_keyless = json_get_bool(progress, "was_keyless");
	registry_set_text(&table->cursor, cursor_if_plain(json_get_string(progress, "cursor")));
	table->rows_copied = json_get_int(progress, "rows_copied");
	table->resync = json_get_int(progress, "resync");
	table->joined_at = json_get_int(progress, "joined_at");
	table->defined_at = json_get_int(progress, "defined_at");
	table->read_until = json_get_int(progress, "read_until");
	table->has_changes = true;
	table->is_unsaved = false;
}

void
registry_load(const char *stream_name, const char *database, bool folds_names)
{
	HASHCTL control = {.keysize = NAME_KEY_SIZE, .entrysize = sizeof(NameEntry)};
	List *rows = catalog_query(
		"SELECT * FROM cdc_bridge.binlog_tables WHERE stream = $1 ORDER BY id", stream_name);
	ListCell *cell;

	if (registry_context != NULL)
		MemoryContextDelete(registry_context);
	control.hcxt = registry_context =
		AllocSetContextCreate(TopMemoryContext, "cdc_bridge tables", ALLOCSET_DEFAULT_SIZES);
	names = hash_create("tables", 64, &control, HASH_ELEM | HASH_STRINGS | HASH_CONTEXT);
	own_database = MemoryContextStrdup(registry_context, database);
	naming.folds_table_names = folds_names;
	tables = numbered = removed = NIL;
	foreach(cell, rows)
		load_table(lfirst(cell));
}

static void
put_table(StringInfo out, const SourceTable *table, bool with_shape)
{
	json_open(out, NULL, '{');
	json_put_int(out, "id", table->sink.relid);
	if (!table->is_gone)
	{
		if (with_shape)
			json_put_raw(out, "shape", definition_to_json(table->definition));
		json_open(out, "progress", '{');
		json_put_int(out, "stage", table->stage);
		json_put_int(out, "target", table->target);
		json_put_int(out, "shadow", table->shadow);
		json_put_bool(out, "is_ours", table->is_ours);
		json_put_string(out, "made_columns", table->made_columns);
		json_put_bool(out, "was_keyless", table->was_keyless);
		json_put_string(out, "cursor", table->cursor);
		json_put_int(out, "rows_copied", table->rows_copied);
		json_put_int(out, "resync", table->resync);
		json_put_int(out, "joined_at", (int64) table->joined_at);
		json_put_int(out, "defined_at", (int64) table->defined_at);
		json_put_int(out, "read_until", (int64) table->read_until);
		json_close(out, '}');
	}
	json_close(out, '}');
}

void
registry_put_changes(StringInfo ending)
{
	List *all = list_concat_copy(tables, removed);
	ListCell *cell;

	json_open(ending, "tables", '[');
	foreach(cell, all)
	{
		SourceTable *table = lfirst(cell);

		if (table->is_unsaved)
			put_table(ending, table, true);
		table->is_unsaved = false;
	}
	json_close(ending, ']');
	list_free(all);
}

void
registry_put_progress(StringInfo ending, const SourceTable *table)
{
	json_open(ending, "tables", '[');
	put_table(ending, table, false);
	json_close(ending, ']');
}

void
registry_report_columns(TableReport *report, const Definition *definition)
{
	for (int i = 0; i < definition->nfields; i++)
	{
		const Field *field = definition->fields[i];

		report_add_column(report, field->name, field->source_type, field->target_name,
						  field->target_type);
	}
}

static TableReport *
take_report(SourceTable *table)
{
	static const ReportedState states[] = {[STAGE_OUTSIDE] = REPORTED_GONE,
										   [STAGE_PENDING] = REPORTED_PENDING,
										   [STAGE_COPYING] = REPORTED_COPYING,
										   [STAGE_STREAMING] = REPORTED_STREAMING};
	TableReport *report = palloc(sizeof(TableReport));

	*report = table->report;
	report->relid = table->sink.relid;
	report->state = table->is_gone ? REPORTED_GONE : states[table->stage];
	report->name = pstrdup(table->definition->name);
	report->target = definition_target(table->definition);
	report->rows_copied = table->rows_copied;
	if (!table->are_columns_reported)
		registry_report_columns(report, table->definition);
	table->are_columns_reported = true;
	table->is_unreported = false;
	memset(table->report.counts, 0, sizeof(table->report.counts));
	return report;
}

static void
free_table(SourceTable *table)
{
	lfirst(list_nth_cell(numbered, (int) table->sink.relid - 1)) = NULL;
	MemoryContextDelete(table->context);
	list_free_deep(table->children);
	registry_set_text(&table->cursor, NULL);
	registry_set_text(&table->made_columns, NULL);
	pfree(table);
}

void
registry_report(bool force)
{
	static TimestampTz last_sent;
	TimestampTz now = GetCurrentTimestamp();
	List *reports = NIL;
	ListCell *cell;

	if (!force && !(TimestampDifferenceExceeds(last_sent, now, TABLE_REPORT_MS) &&
					status_flush_reports() == 0))
		return;
	foreach(cell, tables)
		if (((SourceTable *) lfirst(cell))->is_unreported)
			reports = lappend(reports, take_report(lfirst(cell)));
	foreach(cell, removed)
	{
		reports = lappend(reports, take_report(lfirst(cell)));
		free_table(lfirst(cell));
	}
	list_free(removed);
	removed = NIL;
	if (reports != NIL || last_sent == 0)
		report_tables(reports, last_sent == 0);
	last_sent = now;
}
