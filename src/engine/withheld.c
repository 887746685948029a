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
 *   attribute  a withheld column by its id, if the source has one that outlasts renames
 *   start      the stream has started, so whatever it has no note on is new
 *
 * For example, with exclude_columns = 'users.ssn' the stream notes the column (users, ssn).  After
 * RENAME ssn TO tax_id the source says that it is the same column, so (users, tax_id) is noted.
 * After CREATE TABLE backup AS TABLE users, the new column backup.tax_id has a withheld name, and
 * is suspected.  A column invoices.tax_id that the stream was sending all along is noted as sent.
 *
 * What is excluded is sent only when the user names it.  What is suspected is also sent when it is
 * put in the place of something that was being sent: it takes the name and columns of a streamed
 * table, or is attached to one.  That is how tables are rebuilt and loaded.
 */
#include "postgres.h"

#include "core/query.h"
#include "core/text.h"
#include "engine/withheld.h"

static void
note_column(const StreamConfig *config, WithheldNote *note)
{
	(void) note_take(config, note_key(config, "column", note->table, note->column), note);
}

static Withholding
state_of(const WithheldNote *note, const char **pattern)
{
	if (pattern != NULL)
		*pattern = note != NULL ? note->pattern : NULL;
	return note != NULL ? note->state : WITHHOLDING_NONE;
}

Withholding
withheld_column(const StreamConfig *config, const char *table, const char *column,
				const char **pattern)
{
	return state_of(note_find(config, note_key(config, "column", table, column)), pattern);
}

Withholding
withheld_column_id(const StreamConfig *config, const char *id, const char **pattern)
{
	return state_of(id ? note_find(config, note_key(config, "attribute", id, NULL)) : NULL,
					pattern);
}

void
withheld_note_part_column(const StreamConfig *config, const char *id, const char *table,
						  const char *column, const char *pattern)
{
	(void) note_take(config, note_key(config, "attribute", id, NULL),
					 note_make(WITHHOLDING_EXCLUDED, table, column, pattern, NULL));
}

void
withheld_note_column(const StreamConfig *config, Withholding state, const char *table,
					 const char *column, const char *pattern, const char *reason)
{
	note_column(config, note_make(state, table, column, pattern, reason));
}

/* The withheld column that this one resembles or is computed from; or NULL. */
static const WithheldNote *
find_relative(const StreamConfig *config, const ColumnFacts *facts, const char **reason)
{
	const WithheldNote *note;
	ListCell *cell;

	foreach(cell, lcons(unconstify(char *, facts->column), list_copy(facts->field_names)))
	{
		if ((note = note_find_name(config, lfirst(cell))) == NULL)
			continue;
		*reason = psprintf("it is named like the withheld column %s.%s", note->table, note->column);
		return note;
	}
	foreach(cell, facts->operands)
	{
		note = note_find(config, note_key(config, "column", facts->table, lfirst(cell)));
		if (note == NULL || !is_withheld(note->state) || note->pattern == NULL)
			continue;
		*reason = psprintf("it is generated from the withheld column %s", note->column);
		return note;
	}
	return NULL;
}

/* What the column's note is to say; NULL for a column that is sent and needs no new note. */
static WithheldNote *
judge(const StreamConfig *config, const ColumnFacts *facts)
{
	const char *table = facts->table;
	const char *column = facts->column;
	const WithheldNote *by_name = note_find(config, note_key(config, "column", table, column));
	Withholding state = state_of(by_name, NULL);
	bool stands = is_withheld(state) && by_name->pattern != NULL;
	const char *own_pattern;
	Withholding own_state = withheld_column_id(config, facts->id, &own_pattern);
	const WithheldNote *relative;
	const char *reason;

	if (facts->matching != NULL)
		return note_make(WITHHOLDING_EXCLUDED, table, column, facts->matching, NULL);
	if (is_withheld(own_state))
		return note_make(own_state, table, column, own_pattern,
						 stands && by_name->reason != NULL ? by_name->reason : WITHHELD_RENAMED);
	if (own_state == WITHHOLDING_RELEASED || state == WITHHOLDING_RELEASED ||
		(stands && facts->was_sent && facts->inherited == NULL))
		return NULL;
	if (stands)
		return note_make(state, table, column, by_name->pattern, by_name->reason);
	if (facts->inherited != NULL)
		return note_make(WITHHOLDING_EXCLUDED, table, column, facts->inherited, WITHHELD_RENAMED);
	if (facts->contains != NULL)
		return note_make(WITHHOLDING_SUSPECTED, table, column, NULL,
						 psprintf("its type holds %s, which is withheld", facts->contains));
	if ((relative = find_relative(config, facts, &reason)) == NULL)
		return is_withheld(state) ? note_make(WITHHOLDING_NONE, table, column, NULL, NULL) : NULL;
	if (state == WITHHOLDING_SENT || facts->was_sent || facts->has_rule ||
		withheld_is_first_start(config))
		return note_make(WITHHOLDING_SENT, table, column, relative->pattern, NULL);
	return note_make(WITHHOLDING_SUSPECTED, table, column, relative->pattern, reason);
}

bool
withheld_judge_column(const StreamConfig *config, const ColumnFacts *facts, const char **pattern)
{
	WithheldNote *note = judge(config, facts);
	bool withholds = note != NULL && is_withheld(note->state);

	*pattern = withholds ? note->pattern : NULL;
	if (note != NULL)
		note_column(config, note);
	if (*pattern != NULL && facts->id != NULL)
		(void) note_take(config, note_key(config, "attribute", facts->id, NULL),
						 note_make(note->state, note->table, note->column, note->pattern, NULL));
	return withholds;
}

static List *
column_notes(const StreamConfig *config, const char *table)
{
	return notes_with_prefix(config, note_key(config, "column", table, ""));
}

List *
withheld_matched(const StreamConfig *config)
{
	List *matched = NIL;
	ListCell *cell;

	foreach(cell,
			list_concat(notes_with_prefix(config, "table "), notes_with_prefix(config, "column ")))
	{
		const WithheldNote *note = lfirst(cell);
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
		if (is_withheld(((WithheldNote *) lfirst(cell))->state))
			names = lappend(names, ((WithheldNote *) lfirst(cell))->column);
	return names;
}

void
withheld_copy_columns(const StreamConfig *config, const char *from, const char *to)
{
	ListCell *cell;

	foreach(cell, column_notes(config, from))
	{
		const WithheldNote *note = lfirst(cell);

		if (is_withheld(note->state) ||
			withheld_column(config, to, note->column, NULL) != WITHHOLDING_EXCLUDED)
			note_column(config, note_make(note->state, to, note->column, note->pattern,
										  is_withheld(note->state) ? WITHHELD_RENAMED : NULL));
	}
}

Withholding
withheld_table(const StreamConfig *config, const char *id)
{
	return state_of(note_find(config, note_key(config, "table", id, NULL)), NULL);
}

void
withheld_note_table(const StreamConfig *config, const char *id, const char *table,
					Withholding state, const char *reason)
{
	(void) note_take(config, note_key(config, "table", id, NULL),
					 note_make(state, table, NULL, NULL, reason));
}

const char *
withheld_parent(const StreamConfig *config, const char *id)
{
	const WithheldNote *note = note_find(config, note_key(config, "partition", id, NULL));

	return note != NULL ? note->table : NULL;
}

void
withheld_note_parent(const StreamConfig *config, const char *id, const char *parent)
{
	(void) note_take(config, note_key(config, "partition", id, NULL),
					 note_make(parent != NULL ? WITHHOLDING_EXCLUDED : WITHHOLDING_NONE,
							   parent != NULL ? parent : "", NULL, NULL, NULL));
}

/* The same in any order and letter case. */
static const char *
layout_of(List *columns)
{
	uint64 sum = 0;
	ListCell *cell;

	foreach(cell, columns)
		sum += hash_text(lower_text(lfirst(cell)));
	return psprintf(UINT64_FORMAT, sum);
}

bool
withheld_note_layout(const StreamConfig *config, const char *table, List *columns)
{
	const char *key = note_key(config, "layout", layout_of(columns), NULL);

	/* A lone column called id is no resemblance. */
	if (columns == NIL ||
		(list_length(columns) == 1 && pg_strcasecmp(linitial(columns), "id") == 0))
		return false;
	return note_find(config, key) == NULL &&
		   note_take(config, key, note_make(WITHHOLDING_EXCLUDED, table, NULL, NULL, NULL));
}

char *
withheld_suspicion(const StreamConfig *config, List *columns)
{
	const WithheldNote *original =
		note_find(config, note_key(config, "layout", layout_of(columns), NULL));

	return original ? psprintf("it has the columns of the withheld table %s", original->table)
					: NULL;
}

bool
withheld_was_sent(const StreamConfig *config, const char *table, List *columns)
{
	return note_find(config, note_key(config, "layout", layout_of(columns), table)) != NULL;
}

void
withheld_note_sent(const StreamConfig *config, const char *table, List *columns)
{
	const char *layout = layout_of(columns);

	if (note_find(config, note_key(config, "layout", layout, NULL)) != NULL)
		(void) note_take(config, note_key(config, "layout", layout, table),
						 note_make(WITHHOLDING_SENT, table, NULL, NULL, NULL));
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
				  config->name, note_key(config, "table", id, NULL), table);
}

void
withheld_release_column(const StreamConfig *config, const char *table, const char *column)
{
	catalog_query("UPDATE cdc_bridge.withholdings SET state = 'released' WHERE stream = $1"
				  " AND (key = $2 AND state <> 'sent' AND reason IS NOT NULL"
				  " OR starts_with(key, 'attribute ') AND table_name = $3 AND column_name = $4)",
				  config->name, note_key(config, "column", table, column), table, column);
}
