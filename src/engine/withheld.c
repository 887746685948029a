/*
 * withheld.c
 *		Keeps withheld data withheld when it turns up under another name.
 *
 * Patterns match names, and data outlives its names: tables are renamed, partitions are detached,
 * and CREATE TABLE AS makes copies.  No log says where a new table's rows came from, so the stream
 * goes by resemblance, and errs on the side of sending less.  It remembers these kinds of note:
 *
 *   table      a table that is kept back, whatever it is called later
 *   partition  a partition of an excluded table, which is excluded itself once it is detached
 *   layout     the column names of such a table; a new table with just these is suspected
 *   column     a withheld column, by name; a new column of that name is suspected, in any table
 *   start      the stream has started, so whatever it has no note on is new
 *   attribute  a withheld column by its id, if the source has one that outlasts renames
 *
 * For example, with exclude_columns = 'users.ssn' the stream notes the column (users, ssn).  After
 * RENAME ssn TO tax_id the source says that it is the same column, so (users, tax_id) is noted.
 * After CREATE TABLE backup AS TABLE users, the new column backup.tax_id has a withheld name, and
 * is suspected.  A column invoices.tax_id that the stream was sending all along is noted as sent.
 *
 * What is excluded is sent only when the user names it.  What is suspected is also sent when it is
 * put in the place of something that was being sent: it takes the name and columns of a streamed
 * table, or is attached to one.  That is how tables are rebuilt and loaded.
 *
 * The notes are in the table withholdings on this server.  So they outlast a resync and a new
 * target, and the target learns nothing of what it does not get.  A note on a column counts only
 * while its pattern is in exclude_columns.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "mb/pg_wchar.h"
#include "utils/formatting.h"
#include "utils/hsearch.h"

#include "core/query.h"
#include "core/text.h"
#include "engine/withheld.h"
#include "model/pattern.h"

/* Room for a kind, and for a quoted schema, table and column. */
#define KEY_SIZE (3 * (64 * MAX_MULTIBYTE_CHAR_LEN + 4) + 32)

#define START_KEY "start"
#define RENAMED "it was withheld under an earlier name"

typedef struct Note
{
	char key[KEY_SIZE]; /* the kind, a space, and what the note is about */
	Withholding state;
	char *table;
	char *column;
	char *pattern;
	char *reason;
} Note;

typedef struct Withheld
{
	MemoryContext context;
	HTAB *notes;
	HTAB *names; /* a Note for each withheld column name, in lower case */
	List *unsaved; /* of Note */
	bool folds_names;
	bool is_first_start;
} Withheld;

static const char *const state_names[] = {[WITHHOLDING_NONE] = "none",
										  [WITHHOLDING_EXCLUDED] = "excluded",
										  [WITHHOLDING_SUSPECTED] = "suspected",
										  [WITHHOLDING_SENT] = "sent",
										  [WITHHOLDING_RELEASED] = "released"};

static char *
lowered(const char *name)
{
	return asc_tolower(name, strlen(name));
}

static const char *
key_of(const StreamConfig *config, const char *kind, const char *first, const char *second)
{
	const char *key = second ? psprintf("%s %zu %s %s", kind, strlen(first), first, second)
							 : psprintf("%s %s", kind, first);

	return config->withheld != NULL && config->withheld->folds_names ? lowered(key) : key;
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

static const Note *
find_note(const StreamConfig *config, const char *key)
{
	const Note *note = config->withheld != NULL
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

static Note *
enter(const Withheld *withheld, HTAB *notes, const char *key, const Note *content)
{
	bool found;
	Note *note = hash_search(notes, key, HASH_ENTER, &found);

	if (!found)
		note->table = note->column = note->pattern = note->reason = NULL;
	note->state = content->state;
	set_text(withheld, &note->table, content->table);
	set_text(withheld, &note->column, content->column);
	set_text(withheld, &note->pattern, content->pattern);
	set_text(withheld, &note->reason, content->reason);
	return note;
}

static const Note *
find_name(const StreamConfig *config, const char *column)
{
	return config->withheld != NULL
			   ? hash_search(config->withheld->names, lowered(column), HASH_FIND, NULL)
			   : NULL;
}

static Note *
remember(const Withheld *withheld, const char *key, const Note *content)
{
	const char *name = content->column != NULL ? lowered(content->column) : NULL;

	if (name != NULL && content->pattern != NULL && is_withheld(content->state) &&
		starts_with(key, "column ") && hash_search(withheld->names, name, HASH_FIND, NULL) == NULL)
		enter(withheld, withheld->names, name, content);
	return enter(withheld, withheld->notes, key, content);
}

/* Returns whether the note says anything new.  A note keeps its first reason. */
static bool
take_note(const StreamConfig *config, const char *key, Note *content)
{
	Withheld *withheld = config->withheld;
	const Note *old = find_note(config, key);
	MemoryContext caller;
	Note *note;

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

static Note *
make_note(Withholding state, const char *table, const char *column, const char *pattern,
		  const char *reason)
{
	Note *note = palloc(sizeof(Note));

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
		.keysize = KEY_SIZE, .entrysize = sizeof(Note), .hcxt = CurrentMemoryContext};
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
		Note note = {.state = state_named(json_get_string(row, "state")),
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
		(void) take_note(config, START_KEY, make_note(WITHHOLDING_SENT, "", NULL, NULL, NULL));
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

static void
note_column(const StreamConfig *config, Note *note)
{
	(void) take_note(config, key_of(config, "column", note->table, note->column), note);
}

static Withholding
state_of(const Note *note, const char **pattern)
{
	if (pattern != NULL)
		*pattern = note != NULL ? note->pattern : NULL;
	return note != NULL ? note->state : WITHHOLDING_NONE;
}

Withholding
withheld_column(const StreamConfig *config, const char *table, const char *column,
				const char **pattern)
{
	return state_of(find_note(config, key_of(config, "column", table, column)), pattern);
}

Withholding
withheld_column_id(const StreamConfig *config, const char *id, const char **pattern)
{
	return state_of(id ? find_note(config, key_of(config, "attribute", id, NULL)) : NULL, pattern);
}

void
withheld_note_part_column(const StreamConfig *config, const char *id, const char *table,
						  const char *column, const char *pattern)
{
	(void) take_note(config, key_of(config, "attribute", id, NULL),
					 make_note(WITHHOLDING_EXCLUDED, table, column, pattern, NULL));
}

void
withheld_note_column(const StreamConfig *config, Withholding state, const char *table,
					 const char *column, const char *pattern, const char *reason)
{
	note_column(config, make_note(state, table, column, pattern, reason));
}

/* The withheld column that this one resembles or is computed from; or NULL. */
static const Note *
find_relative(const StreamConfig *config, const ColumnFacts *facts, const char **reason)
{
	const Note *note;
	ListCell *cell;

	foreach(cell, lcons(unconstify(char *, facts->column), list_copy(facts->field_names)))
	{
		if ((note = find_name(config, lfirst(cell))) == NULL)
			continue;
		*reason = psprintf("it is named like the withheld column %s.%s", note->table, note->column);
		return note;
	}
	foreach(cell, facts->operands)
	{
		note = find_note(config, key_of(config, "column", facts->table, lfirst(cell)));
		if (note == NULL || !is_withheld(note->state) || note->pattern == NULL)
			continue;
		*reason = psprintf("it is generated from the withheld column %s", note->column);
		return note;
	}
	return NULL;
}

/* What the column's note is to say; NULL for a column that is sent and needs no new note. */
static Note *
judge(const StreamConfig *config, const ColumnFacts *facts)
{
	const char *table = facts->table;
	const char *column = facts->column;
	const Note *by_name = find_note(config, key_of(config, "column", table, column));
	Withholding state = state_of(by_name, NULL);
	bool stands = is_withheld(state) && by_name->pattern != NULL;
	const char *own_pattern;
	Withholding own_state = withheld_column_id(config, facts->id, &own_pattern);
	const Note *relative;
	const char *reason;

	if (facts->matching != NULL)
		return make_note(WITHHOLDING_EXCLUDED, table, column, facts->matching, NULL);
	if (is_withheld(own_state))
		return make_note(own_state, table, column, own_pattern,
						 stands && by_name->reason != NULL ? by_name->reason : RENAMED);
	if (own_state == WITHHOLDING_RELEASED || state == WITHHOLDING_RELEASED ||
		(stands && facts->was_sent && facts->inherited == NULL))
		return NULL;
	if (stands)
		return make_note(state, table, column, by_name->pattern, by_name->reason);
	if (facts->inherited != NULL)
		return make_note(WITHHOLDING_EXCLUDED, table, column, facts->inherited, RENAMED);
	if (facts->contains != NULL)
		return make_note(WITHHOLDING_SUSPECTED, table, column, NULL,
						 psprintf("its type holds %s, which is withheld", facts->contains));
	if ((relative = find_relative(config, facts, &reason)) == NULL)
		return is_withheld(state) ? make_note(WITHHOLDING_NONE, table, column, NULL, NULL) : NULL;
	if (state == WITHHOLDING_SENT || facts->was_sent || facts->has_rule ||
		withheld_is_first_start(config))
		return make_note(WITHHOLDING_SENT, table, column, relative->pattern, NULL);
	return make_note(WITHHOLDING_SUSPECTED, table, column, relative->pattern, reason);
}

bool
withheld_judge_column(const StreamConfig *config, const ColumnFacts *facts, const char **pattern)
{
	Note *note = judge(config, facts);
	bool withholds = note != NULL && is_withheld(note->state);

	*pattern = withholds ? note->pattern : NULL;
	if (note != NULL)
		note_column(config, note);
	if (*pattern != NULL && facts->id != NULL)
		(void) take_note(config, key_of(config, "attribute", facts->id, NULL),
						 make_note(note->state, note->table, note->column, note->pattern, NULL));
	return withholds;
}

static List *
notes_with_prefix(const StreamConfig *config, const char *prefix)
{
	List *notes = NIL;
	HASH_SEQ_STATUS scan;
	Note *note;

	hash_seq_init(&scan, config->withheld->notes);
	while ((note = hash_seq_search(&scan)) != NULL)
		if (note->state != WITHHOLDING_NONE && starts_with(note->key, prefix))
			notes = lappend(notes, note);
	return notes;
}

static List *
column_notes(const StreamConfig *config, const char *table)
{
	return notes_with_prefix(config, key_of(config, "column", table, ""));
}

List *
withheld_matched(const StreamConfig *config)
{
	List *matched = NIL;
	ListCell *cell;

	foreach(cell,
			list_concat(notes_with_prefix(config, "table "), notes_with_prefix(config, "column ")))
	{
		const Note *note = lfirst(cell);
		ColumnFacts *facts = palloc(sizeof(ColumnFacts));

		*facts =
			(ColumnFacts){.table = note->table, .column = note->column, .matching = note->pattern};
		if (note->state == WITHHOLDING_EXCLUDED && note->reason == NULL)
			matched = lappend(matched, facts);
	}
	return matched;
}

List *
withheld_column_names(const StreamConfig *config, const char *table)
{
	List *names = NIL;
	ListCell *cell;

	foreach(cell, column_notes(config, table))
		if (is_withheld(((Note *) lfirst(cell))->state))
			names = lappend(names, ((Note *) lfirst(cell))->column);
	return names;
}

void
withheld_copy_columns(const StreamConfig *config, const char *from, const char *to)
{
	ListCell *cell;

	foreach(cell, column_notes(config, from))
	{
		const Note *note = lfirst(cell);

		if (is_withheld(note->state) ||
			withheld_column(config, to, note->column, NULL) != WITHHOLDING_EXCLUDED)
			note_column(config, make_note(note->state, to, note->column, note->pattern,
										  is_withheld(note->state) ? RENAMED : NULL));
	}
}

Withholding
withheld_table(const StreamConfig *config, const char *id)
{
	return state_of(find_note(config, key_of(config, "table", id, NULL)), NULL);
}

void
withheld_note_table(const StreamConfig *config, const char *id, const char *table,
					Withholding state, const char *reason)
{
	(void) take_note(config, key_of(config, "table", id, NULL),
					 make_note(state, table, NULL, NULL, reason));
}

const char *
withheld_parent(const StreamConfig *config, const char *id)
{
	const Note *note = find_note(config, key_of(config, "partition", id, NULL));

	return note != NULL ? note->table : NULL;
}

void
withheld_note_parent(const StreamConfig *config, const char *id, const char *parent)
{
	(void) take_note(config, key_of(config, "partition", id, NULL),
					 make_note(parent != NULL ? WITHHOLDING_EXCLUDED : WITHHOLDING_NONE,
							   parent != NULL ? parent : "", NULL, NULL, NULL));
}

/* The same in any order and letter case. */
static const char *
layout_of(List *columns)
{
	uint64 sum = 0;
	ListCell *cell;

	foreach(cell, columns)
		sum += hash_bytes_extended((const unsigned char *) lowered(lfirst(cell)),
								   (int) strlen(lfirst(cell)), 0);
	return psprintf(UINT64_FORMAT, sum);
}

bool
withheld_note_layout(const StreamConfig *config, const char *table, List *columns)
{
	const char *key = key_of(config, "layout", layout_of(columns), NULL);

	/* A lone column called id is no resemblance. */
	if (columns == NIL ||
		(list_length(columns) == 1 && pg_strcasecmp(linitial(columns), "id") == 0))
		return false;
	return find_note(config, key) == NULL &&
		   take_note(config, key, make_note(WITHHOLDING_EXCLUDED, table, NULL, NULL, NULL));
}

char *
withheld_suspicion(const StreamConfig *config, List *columns)
{
	const Note *original = find_note(config, key_of(config, "layout", layout_of(columns), NULL));

	return original ? psprintf("it has the columns of the withheld table %s", original->table)
					: NULL;
}

bool
withheld_was_sent(const StreamConfig *config, const char *table, List *columns)
{
	return find_note(config, key_of(config, "layout", layout_of(columns), table)) != NULL;
}

void
withheld_note_sent(const StreamConfig *config, const char *table, List *columns)
{
	const char *layout = layout_of(columns);

	if (find_note(config, key_of(config, "layout", layout, NULL)) != NULL)
		(void) take_note(config, key_of(config, "layout", layout, table),
						 make_note(WITHHOLDING_SENT, table, NULL, NULL, NULL));
}

void
withheld_note_departure(const StreamConfig *config, const char *id, const char *from,
						const char *to, List *columns)
{
	withheld_note_table(config, id, to, WITHHOLDING_SENT, NULL);
	(void) withheld_note_layout(config, to, columns);
	withheld_note_sent(config, from, columns);
}

void
withheld_release_table(const StreamConfig *config, const char *id, const char *table)
{
	catalog_query("DELETE FROM cdc_bridge.withholdings WHERE stream = $1 AND (key = $2"
				  " OR table_name = $3 AND state = 'excluded' AND starts_with(key, 'layout '))",
				  config->name, key_of(config, "table", id, NULL), table);
}

void
withheld_release_column(const StreamConfig *config, const char *table, const char *column)
{
	catalog_query("UPDATE cdc_bridge.withholdings SET state = 'released' WHERE stream = $1"
				  " AND (key = $2 AND state <> 'sent' AND reason IS NOT NULL"
				  " OR starts_with(key, 'attribute ') AND table_name = $3 AND column_name = $4)",
				  config->name, key_of(config, "column", table, column), table, column);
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
		const Note *note = lfirst(cell);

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
