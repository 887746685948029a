/*
 * withheld_notes.h
 *		What a stream remembers of the tables and columns that it keeps back.
 *
 * Any process may ask and take notes.  Once a stream has started, only its worker saves them, and
 * it must do so before it commits a position past the change that they are about.  A stream that is
 * only proposed has no memory, and all questions get the answers of a first start.
 */
#ifndef CDC_ENGINE_WITHHELD_NOTES_H
#define CDC_ENGINE_WITHHELD_NOTES_H

#include "mb/pg_wchar.h"

#include "model/config.h"

/* Room for a kind, and for a quoted schema, table and column. */
#define NOTE_KEY_SIZE (3 * (64 * MAX_MULTIBYTE_CHAR_LEN + 4) + 32)

typedef enum Withholding
{
	WITHHOLDING_NONE,
	WITHHOLDING_EXCLUDED, /* a rule of the user's matches it, or did under an earlier name */
	WITHHOLDING_SUSPECTED, /* it resembles something excluded, or was made under an excluded name */
	WITHHOLDING_SENT, /* it resembles something too, but the stream was sending it before */
	WITHHOLDING_RELEASED /* the user has named the column since it was withheld */
} Withholding;

typedef struct WithheldNote
{
	char key[NOTE_KEY_SIZE]; /* the kind, a space, and what the note is about */
	Withholding state;
	char *table;
	char *column;
	char *pattern;
	char *reason;
} WithheldNote;

/* Inside a transaction; into the current memory context. */
extern struct Withheld *withheld_load(const StreamConfig *config, bool folds_names);

/* At its first start a stream takes the tables as the user saw them, and suspects none. */
extern bool withheld_is_first_start(const StreamConfig *config);
extern void withheld_end_first_start(const StreamConfig *config);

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

/* The rest is for withheld.c. */

/* second may be NULL. */
extern const char *note_key(const StreamConfig *config, const char *kind, const char *first,
							const char *second);

/* These give NULL if there is none.  The second finds a withheld column of any table by its name.
 */
extern const WithheldNote *note_find(const StreamConfig *config, const char *key);
extern const WithheldNote *note_find_name(const StreamConfig *config, const char *column);

/* Returns whether the note says anything new.  A note keeps its first reason. */
extern bool note_take(const StreamConfig *config, const char *key, WithheldNote *content);
extern WithheldNote *note_make(Withholding state, const char *table, const char *column,
							   const char *pattern, const char *reason);
extern List *notes_with_prefix(const StreamConfig *config, const char *prefix);

#endif
