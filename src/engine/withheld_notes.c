/*
 * withheld_notes.c
 *		Loads, finds and saves the notes that withheld.c explains.
 *
 * The notes are in the table withholdings on this server.  So they outlast a resync and a new
 * target, and the target learns nothing of what it does not get.  A note on a column counts only
 * while its pattern is in exclude_columns.
 */
#include "postgres.h"

#include "utils/hsearch.h"

#include "core/query.h"
#include "core/text.h"
#include "engine/withheld_notes.h"
#include "model/pattern.h"

#define START_KEY "start"

typedef struct Withheld
{
	MemoryContext context;
	HTAB *notes;
	HTAB *names; /* a WithheldNote for each withheld column name, in lower case */
	List *unsaved; /* of WithheldNote */
	bool folds_names;
	bool is_first_start;
} Withheld;

static const char *const state_names[] = {[WITHHOLDING_NONE] = "none",
										  [WITHHOLDING_EXCLUDED] = "excluded",
										  [WITHHOLDING_SUSPECTED] = "suspected",
										  [WITHHOLDING_SENT] = "sent",
										  [WITHHOLDING_RELEASED] = "released"};

const char *
note_key(const StreamConfig *config, const char *kind, const char *first, const char *second)
{
	const char *key = second ? psprintf("%s %zu %s %s", kind, strlen(first), first, second)
							 : psprintf("%s %s", kind, first);

	return config->withheld != NULL && config->withheld->folds_names ? lower_text(key) : key;
}

static bool
pattern_stands(const StreamConfig *config, const char *text)
{
	ListCell *cell;

	foreach(cell, config->options.exclude_columns)
		if (strcmp(pattern_text(lfirst(cell)), text) == 0)
			return true;
	return false;
}

const WithheldNote *
note_find(const StreamConfig *config, const char *key)
{
	const WithheldNote *note = config->withheld != NULL
								   ? hash_search(config->withheld->notes, key, HASH_FIND, NULL)
								   : NULL;

	return note != NULL && note->state != WITHHOLDING_NONE ? note : NULL;
}

static void
set_text(const Withheld *withheld, char **field, const char *text)
{
	if (!same_text(*field, text))
		*field = text != NULL ? MemoryContextStrdup(withheld->context, text) : NULL;
}

static WithheldNote *
enter(const Withheld *withheld, HTAB *notes, const char *key, const WithheldNote *content)
{
	bool found;
	WithheldNote *note = hash_search(notes, key, HASH_ENTER, &found);

	if (!found)
		note->table = note->column = note->pattern = note->reason = NULL;
	note->state = content->state;
	set_text(withheld, &note->table, content->table);
	set_text(withheld, &note->column, content->column);
	set_text(withheld, &note->pattern, content->pattern);
	set_text(withheld, &note->reason, content->reason);
	return note;
}

const WithheldNote *
note_find_name(const StreamConfig *config, const char *column)
{
	return config->withheld != NULL
			   ? hash_search(config->withheld->names, lower_text(column), HASH_FIND, NULL)
			   : NULL;
}

static WithheldNote *
remember(const Withheld *withheld, const char *key, const WithheldNote *content)
{
	const char *name = content->column != NULL ? lower_text(content->column) : NULL;

	if (name != NULL && content->pattern != NULL && is_withheld(content->state) &&
		starts_with(key, "column ") && hash_search(withheld->names, name, HASH_FIND, NULL) == NULL)
		enter(withheld, withheld->names, name, content);
	return enter(withheld, withheld->notes, key, content);
}

bool
note_take(const StreamConfig *config, const char *key, WithheldNote *content)
{
	Withheld *withheld = config->withheld;
	const WithheldNote *old = note_find(config, key);
	MemoryContext caller;
	WithheldNote *note;

	if (withheld == NULL || (old == NULL && content->state == WITHHOLDING_NONE) ||
		(old != NULL && old->state == content->state && same_text(old->table, content->table) &&
		 same_text(old->column, content->column) && same_text(old->pattern, content->pattern) &&
		 (old->reason == NULL) == (content->reason == NULL)))
		return false;
	note = remember(withheld, key, content);
	caller = MemoryContextSwitchTo(withheld->context);
	withheld->unsaved = lappend(withheld->unsaved, note);
	MemoryContextSwitchTo(caller);
	return true;
}

WithheldNote *
note_make(Withholding state, const char *table, const char *column, const char *pattern,
		  const char *reason)
{
	WithheldNote *note = palloc(sizeof(WithheldNote));

	note->state = state;
	note->table = unconstify(char *, table);
	note->column = unconstify(char *, column);
	note->pattern = unconstify(char *, pattern);
	note->reason = unconstify(char *, reason);
	return note;
}

static Withholding
state_named(const char *name)
{
	for (size_t state = 0; state < lengthof(state_names); state++)
		if (strcmp(state_names[state], name) == 0)
			return (Withholding) state;
	elog(ERROR, "unknown state \"%s\" in cdc_bridge.withholdings", name);
}

Withheld *
withheld_load(const StreamConfig *config, bool folds_names)
{
	HASHCTL control = {
		.keysize = NOTE_KEY_SIZE, .entrysize = sizeof(WithheldNote), .hcxt = CurrentMemoryContext};
	int flags = HASH_ELEM | HASH_STRINGS | HASH_CONTEXT;
	Withheld *withheld = palloc(sizeof(Withheld));
	List *rows = catalog_query_with(
		CATALOG_LATEST,
		"SELECT * FROM cdc_bridge.withholdings WHERE stream = $1 ORDER BY state, key",
		config->name);
	ListCell *cell;

	*withheld = (Withheld){.context = CurrentMemoryContext,
						   .notes = hash_create("cdc_bridge withheld", 8, &control, flags),
						   .names = hash_create("cdc_bridge withheld names", 8, &control, flags),
						   .folds_names = folds_names,
						   .is_first_start = config->generation == 1 && !config->generation_begun};
	foreach(cell, rows)
	{
		JsonbContainer *row = lfirst(cell);
		WithheldNote note = {.state = state_named(json_get_string(row, "state")),
							 .table = json_get_string(row, "table_name"),
							 .column = json_get_string(row, "column_name"),
							 .pattern = json_get_string(row, "pattern"),
							 .reason = json_get_string(row, "reason")};

		if (note.pattern == NULL || pattern_stands(config, note.pattern))
			remember(withheld, json_get_string(row, "key"), &note);
	}
	withheld->is_first_start &= hash_search(withheld->notes, START_KEY, HASH_FIND, NULL) == NULL;
	return withheld;
}

bool
withheld_is_first_start(const StreamConfig *config)
{
	return config->withheld == NULL || config->withheld->is_first_start;
}

void
withheld_end_first_start(const StreamConfig *config)
{
	config->withheld->is_first_start = false;
	if (hash_get_num_entries(config->withheld->notes) > 0)
		(void) note_take(config, START_KEY, note_make(WITHHOLDING_SENT, "", NULL, NULL, NULL));
}

bool
withheld_is_in_use(const StreamConfig *config)
{
	return config->options.exclude_columns != NIL || config->exclude != NIL ||
		   config->table_rules != NIL || config->publication != NULL ||
		   (config->withheld != NULL && hash_get_num_entries(config->withheld->notes) > 0);
}

int64
withheld_name_count(const StreamConfig *config)
{
	return hash_get_num_entries(config->withheld->names);
}

List *
notes_with_prefix(const StreamConfig *config, const char *prefix)
{
	List *notes = NIL;
	HASH_SEQ_STATUS scan;
	WithheldNote *note;

	hash_seq_init(&scan, config->withheld->notes);
	while ((note = hash_seq_search(&scan)) != NULL)
		if (note->state != WITHHOLDING_NONE && starts_with(note->key, prefix))
			notes = lappend(notes, note);
	return notes;
}

char *
withheld_take_notes(const StreamConfig *config)
{
	Withheld *withheld = config->withheld;
	StringInfoData out;
	ListCell *cell;

	if (withheld->unsaved == NIL)
		return NULL;
	initStringInfo(&out);
	json_open(&out, NULL, '[');
	foreach(cell, withheld->unsaved)
	{
		const WithheldNote *note = lfirst(cell);

		json_open(&out, NULL, '{');
		json_put_string(&out, "key", note->key);
		json_put_string(&out, "state", state_names[note->state]);
		json_put_string(&out, "table_name", note->table);
		json_put_string(&out, "column_name", note->column);
		json_put_string(&out, "pattern", note->pattern);
		json_put_string(&out, "reason", note->reason);
		json_close(&out, '}');
	}
	json_close(&out, ']');
	list_free(withheld->unsaved);
	withheld->unsaved = NIL;
	return out.data;
}

void
withheld_save(const StreamConfig *config)
{
	const char *notes = withheld_take_notes(config);

	if (notes != NULL)
		catalog_query("SELECT cdc_bridge.record_withheld($1, $2::jsonb)", config->name, notes);
}
