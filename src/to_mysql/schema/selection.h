/*
 * selection.h
 *		Which tables a stream takes.  Reads the catalogs as shape.h does.
 */
#ifndef CDC_SELECTION_H
#define CDC_SELECTION_H

#include "to_mysql/schema/withholding.h"

/*
 * Whether the relation, which may be gone or of any kind, is streamed as a table of its own.  One
 * that is a member already stays through renames and moves, unless exclude then matches it.  A
 * partition is not, if an ancestor is.  While the stream's publication is gone, members stay, and
 * cannot be described.
 */
extern bool selection_includes(const StreamConfig *config, Oid relid, bool member);

/* The OIDs of all tables that would join now. */
extern List *selection_list(const StreamConfig *config);

/* The extension or tool that the table belongs to, in words; or NULL. */
extern const char *selection_tool_of(const CatalogTable *table);

/* Why a table that a wildcard selects does not join; or NULL, as for no table. */
extern const char *selection_held_back(const StreamConfig *config, const CatalogTable *table);

#endif
