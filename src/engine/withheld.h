/*
 * withheld.h
 *		Which tables and columns a stream keeps back, under whatever name they turn up.
 */
#ifndef CDC_ENGINE_WITHHELD_H
#define CDC_ENGINE_WITHHELD_H

#include "engine/withheld_notes.h"

#define WITHHELD_RENAMED "it was withheld under an earlier name"

typedef struct ColumnFacts
{
	const char *table;
	const char *column;
	const char *id; /* what the source knows the column by through renames; or NULL */
	const char *matching; /* a pattern of exclude_columns that matches it now; or NULL */
	const char *inherited; /* a pattern that withheld it under an earlier name; or NULL */
	const char *contains; /* a withheld table or column whose values its type holds; or NULL */
	List *field_names; /* of char *: the fields within its type */
	List *operands; /* of char *: the columns of its table from which it is generated */
	bool was_sent;
	bool has_rule; /* set_column has named it */
} ColumnFacts;

/* Decides, and takes a note.  Sets *pattern to the pattern at the root of it, or NULL. */
extern bool withheld_judge_column(const StreamConfig *config, const ColumnFacts *facts,
								  const char **pattern);

/* What is on record.  Sets *pattern likewise, unless that is NULL. */
extern Withholding withheld_column(const StreamConfig *config, const char *table,
								   const char *column, const char **pattern);
extern void withheld_note_column(const StreamConfig *config, Withholding state, const char *table,
								 const char *column, const char *pattern, const char *reason);

/* The same by the column's id, under whatever name. */
extern Withholding withheld_column_id(const StreamConfig *config, const char *id,
									  const char **pattern);

/* Notes a partition's column by its id alone.  It is released together with the table's column. */
extern void withheld_note_part_column(const StreamConfig *config, const char *id, const char *table,
									  const char *column, const char *pattern);

/* Of char *: the names under which columns of the table have been withheld. */
extern List *withheld_column_names(const StreamConfig *config, const char *table);

/* Gives a table's new name all that is on record for the columns under its old one. */
extern void withheld_copy_columns(const StreamConfig *config, const char *from, const char *to);

/*
 * A table's id is what the source knows it by: an OID, or else its name.  reason is NULL where a
 * rule matches the table, and otherwise goes into an event.  WITHHOLDING_NONE forgets the table.
 */
extern Withholding withheld_table(const StreamConfig *config, const char *id);
extern void withheld_note_table(const StreamConfig *config, const char *id, const char *table,
								Withholding state, const char *reason);

/* The id of the table whose partition this one was, under an excluded table; or NULL. */
extern const char *withheld_parent(const StreamConfig *config, const char *id);
extern void withheld_note_parent(const StreamConfig *config, const char *id, const char *parent);

/* Remembers the column names of a table that is kept back.  Returns whether they are news. */
extern bool withheld_note_layout(const StreamConfig *config, const char *table, List *columns);

/* Why a new table with these columns is suspected; or NULL. */
extern char *withheld_suspicion(const StreamConfig *config, List *columns);

/* A table that is streamed is not suspected when it is made anew, with that name and those columns.
 */
extern void withheld_note_sent(const StreamConfig *config, const char *table, List *columns);
extern bool withheld_was_sent(const StreamConfig *config, const char *table, List *columns);

/*
 * A streamed table has been renamed to a name that is excluded.  It may come back, and another with
 * its columns may take its place.
 */
extern void withheld_note_departure(const StreamConfig *config, const char *id, const char *from,
									const char *to, List *columns);

/* For add_table and set_column, which name what was withheld.  They change only the catalog. */
extern void withheld_release_table(const StreamConfig *config, const char *id, const char *table);
extern void withheld_release_column(const StreamConfig *config, const char *table,
									const char *column);

/* Of ColumnFacts: what rules have matched by name.  column is NULL for a whole table. */
extern List *withheld_matched(const StreamConfig *config);

#endif
