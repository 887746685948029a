/*
 * withholding.h
 *		What the catalogs say about whether a table or column is withheld.
 *
 * engine/withheld.h decides.  Reads the catalogs as shape.h does.
 */
#ifndef CDC_WITHHOLDING_H
#define CDC_WITHHOLDING_H

#include "catalog/pg_attribute.h"

#include "engine/withheld.h"
#include "to_mysql/schema/draft.h"

typedef enum WithholdingNews
{
	NEWS_NONE,
	NEWS_LAYOUT, /* the columns of an excluded table */
	NEWS_COLUMN_NAME
} WithholdingNews;

/* Whether the column is kept back; if so, adds that to the draft's shape.  previous may be NULL. */
extern bool withholding_column(Draft *draft, const FormData_pg_attribute *attribute,
							   const Shape *previous);

/* Refuses the draft if it would send a column that is withheld in one of its partitions. */
extern void withholding_check_partition(Draft *draft, const CatalogTable *partition);

/* Whether the rules exclude the table, now or under an earlier name. */
extern bool withholding_excludes(const StreamConfig *config, const CatalogTable *table);

/* Why a table that is new to the stream is held back until the user names it; or NULL. */
extern const char *withholding_suspicion(const StreamConfig *config, const CatalogTable *table);

/*
 * For the worker, in this order, on all the relations that a transaction has changed or dropped.
 * The first notes what the rules keep back, and returns how other tables may resemble it.  The
 * second notes whether the table is sent, or the reason why it is held back.  streamed_as is the
 * name under which the stream has had the table until now, or NULL.  Without may_be_new, a table
 * that has no note is taken to be as old as the stream.
 */
extern WithholdingNews withholding_note_rules(const StreamConfig *config, Oid relid,
											  const char *streamed_as, bool may_be_new);
extern void withholding_note_outcome(const StreamConfig *config, Oid relid, bool is_streamed,
									 const char *reason);

/* Notes what the rules match now, so that it is followed until the stream starts. */
extern void withholding_note_draft(const StreamConfig *config);

#endif
