/*
 * registry.c
 *		Finds MySQL's tables by name and by foreign key, and stores them.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "utils/hsearch.h"
#include "utils/memutils.h"

#include "core/query.h"
#include "from_mysql/tables/cursor.h"
#include "from_mysql/tables/registry.h"
#include "mysql/inspect.h"

#define NAME_KEY_SIZE (2 * 64 * MAX_MULTIBYTE_CHAR_LEN + 8)

typedef struct NameEntry
{
	char key[NAME_KEY_SIZE];
	SourceTable *table;
} NameEntry;

typedef struct Registry
{
	MemoryContext context;
	const char *own_database;
	ServerInfo naming;
	HTAB *names;
	uint64 linked_version; /* of the tables when their children were last listed */
} Registry;

static Registry registry;

/* The numbers that stand for the stages in binlog_tables. */
static const TableStage stored_stages[] = {TABLE_OUTSIDE, TABLE_PENDING, TABLE_COPYING,
										   TABLE_STREAMING};

static NameEntry *
name_entry(const char *database, const char *name, HASHACTION action)
{
	char key[NAME_KEY_SIZE];

	database =
		inspect_table_key(&registry.naming, database != NULL ? database : registry.own_database);
	snprintf(key, sizeof(key), "%zu.%s%s", strlen(database), database,
			 inspect_table_key(&registry.naming, name));
	return hash_search(registry.names, key, action, NULL);
}

bool
registry_same_name(const char *a, const char *b)
{
	return registry.naming.folds_table_names ? inspect_same_column(a, b) : strcmp(a, b) == 0;
}

bool
registry_is_database(const char *database)
{
	return registry_same_name(database, registry.own_database);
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

	foreach(cell, tables_all())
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
		caller = MemoryContextSwitchTo(registry.context);
		parent->children = add_link(parent->children, child, i);
		MemoryContextSwitchTo(caller);
	}
}

List *
registry_children(const SourceTable *parent)
{
	ListCell *cell;

	if (registry.linked_version == tables_version())
		return parent->children;
	foreach(cell, tables_all())
	{
		list_free_deep(((SourceTable *) lfirst(cell))->children);
		((SourceTable *) lfirst(cell))->children = NIL;
	}
	foreach(cell, tables_all())
		link_to_parents(lfirst(cell));
	registry.linked_version = tables_version();
	return parent->children;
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
	return registry_find(registry.own_database, name);
}

SourceTable *
registry_parent(const Reference *reference)
{
	return registry_find(reference->parent_database, reference->parent);
}

void
registry_set_text(char **field, const char *text)
{
	char *copy = text != NULL ? MemoryContextStrdup(registry.context, text) : NULL;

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
		AllocSetContextCreate(table->base.context, "cdc_bridge definition", ALLOCSET_SMALL_SIZES);
	MemoryContext caller;

	release_name(table);
	caller = MemoryContextSwitchTo(context);
	table->definition = definition_from_json(json);
	MemoryContextSwitchTo(caller);

	/* The caller may still be looking at the old one. */
	if (table->definition_context != NULL)
		MemoryContextSetParent(table->definition_context, caller);
	table->definition_context = context;
	table->base.has_new_columns = true;
	table->batching.keys = table->definition->keys;
	table->batching.nkeys = table->definition->nkeys;
	name_entry(definition->database, definition->name, HASH_ENTER)->table = table;
	table_changed(&table->base);
}

static SourceTable *
enter(Oid number, const Definition *definition)
{
	SourceTable *table = tables_add(number, sizeof(SourceTable));

	table->batching.id = number;
	registry_redefine(table, definition);
	return table;
}

SourceTable *
registry_add(const Definition *definition, TableStage stage)
{
	SourceTable *table = enter(tables_free_id(), definition);

	table_set_stage(&table->base, stage);
	return table;
}

void
registry_remove(SourceTable *table)
{
	release_name(table);
	list_free_deep(table->children);
	table->children = NIL;
	registry_set_text(&table->cursor, NULL);
	registry_set_text(&table->made_columns, NULL);
	tables_remove(&table->base);
}

static void
load_table(JsonbContainer *row)
{
	JsonbContainer *progress = json_get_object(row, "progress");
	SourceTable *table =
		enter((Oid) json_get_int(row, "id"), definition_from_json(json_get_object(row, "shape")));

	table_set_stage(
		&table->base,
		stored_stages[(uint64) json_get_int(progress, "stage") % lengthof(stored_stages)]);
	table->target = (Oid) json_get_int(progress, "target");
	table->shadow = (Oid) json_get_int(progress, "shadow");
	table->is_ours = json_get_bool(progress, "is_ours");
	registry_set_text(&table->made_columns, json_get_string(progress, "made_columns"));
	table->was_keyless = json_get_bool(progress, "was_keyless");
	registry_set_text(&table->cursor, cursor_if_plain(json_get_string(progress, "cursor")));
	table->base.rows_copied = table->rows_before_cursor = json_get_int(progress, "rows_copied");
	table->base.resync = json_get_int(progress, "resync");
	table->joined_at = json_get_int(progress, "joined_at");
	table->defined_at = json_get_int(progress, "defined_at");
	table->read_until = json_get_int(progress, "read_until");
	table->has_changes = true;
}

static void
describe_table(const StreamTable *base, TableReport *report, bool with_columns)
{
	const Definition *definition = ((const SourceTable *) base)->definition;

	report->name = definition->name;
	report->target = definition_target(definition);
	if (with_columns)
		registry_report_columns(report, definition);
}

void
registry_load(const char *stream_name, const char *database, bool folds_names)
{
	HASHCTL control = {.keysize = NAME_KEY_SIZE, .entrysize = sizeof(NameEntry)};
	List *rows = catalog_query(
		"SELECT * FROM cdc_bridge.binlog_tables WHERE stream = $1 ORDER BY id", stream_name);
	ListCell *cell;

	if (registry.context != NULL)
		MemoryContextDelete(registry.context);
	control.hcxt = registry.context =
		AllocSetContextCreate(TopMemoryContext, "cdc_bridge tables", ALLOCSET_DEFAULT_SIZES);
	registry.names = hash_create("tables", 64, &control, HASH_ELEM | HASH_STRINGS | HASH_CONTEXT);
	registry.own_database = MemoryContextStrdup(registry.context, database);
	registry.naming.folds_table_names = folds_names;
	tables_start(describe_table, false);
	foreach(cell, rows)
		load_table(lfirst(cell));
	list_free(tables_take_unsaved());
}

static void
put_table(StringInfo out, const SourceTable *table, bool with_shape)
{
	json_open(out, NULL, '{');
	json_put_int(out, "id", table->batching.id);
	if (!table->base.is_gone)
	{
		if (with_shape)
			json_put_raw(out, "shape", definition_to_json(table->definition));
		json_open(out, "progress", '{');
		json_put_int(out, "stage", table->base.stage == TABLE_STREAMING ? 3 : table->base.stage);
		json_put_int(out, "target", table->target);
		json_put_int(out, "shadow", table->shadow);
		json_put_bool(out, "is_ours", table->is_ours);
		json_put_string(out, "made_columns", table->made_columns);
		json_put_bool(out, "was_keyless", table->was_keyless);
		json_put_string(out, "cursor", table->cursor);
		json_put_int(out, "rows_copied",
					 table->base.stage == TABLE_COPYING ? table->rows_before_cursor
														: table->base.rows_copied);
		json_put_int(out, "resync", table->base.resync);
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
	ListCell *cell;

	json_open(ending, "tables", '[');
	foreach(cell, tables_take_unsaved())
		put_table(ending, lfirst(cell), true);
	json_close(ending, ']');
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
