/*
 * withheld.h
 *		What a stream remembers of the tables and columns that it keeps back, and what it concludes
 *		about new ones.
 *
 * Any process may ask and take notes.  Once a stream has started, only its worker saves them, and
 * it must do so before it commits a position past the change that they are about.  A stream that is
 * only proposed has no memory, and all questions get the answers of a first start.
 */
#ifndef CDC_ENGINE_WITHHELD_H
#define CDC_ENGINE_WITHHELD_H

#include "model/config.h"

typedef enum Withholding
{
	WITHHOLDING_NONE,
	WITHHOLDING_EXCLUDED, /* a rule of the user's matches it, or did under an earlier name */
	WITHHOLDING_SUSPECTED, /* it resembles something excluded, or was made under an excluded name */
	WITHHOLDING_SENT, /* it resembles something too, but the stream was sending it before */
	WITHHOLDING_RELEASED /* the user has named the column since it was withheld */
} Withholding;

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

/* Inside a transaction; into the current memory context. */
extern struct Withheld *withheld_load(const StreamConfig *config, bool folds_names);

/* At its first start a stream takes the tables as the user saw them, and suspects none. */
extern bool withheld_is_first_start(const StreamConfig *config);
extern void withheld_end_first_start(const StreamConfig *config);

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

/* Whether the stream has any rule or note by which something could be withheld. */
extern bool withheld_is_in_use(const StreamConfig *config);

/* Rises whenever a further column name is withheld. */
extern int64 withheld_name_count(const StreamConfig *config);

/* The notes since the last call, as the JSON array that record_withheld takes; or NULL. */
extern char *withheld_take_notes(const StreamConfig *config);

/* Saves them in the caller's transaction. */
extern void withheld_save(const StreamConfig *config);

static inline bool
is_withheld(Withholding state)
{
	return state == WITHHOLDING_EXCLUDED || state == WITHHOLDING_SUSPECTED;
}

#endif
