/*
 * selection.h
 *		Which tables a stream takes.  Reads the catalogs as shape.h does.
 */
#ifndef CDC_SELECTION_H
#define CDC_SELECTION_H

#include "core/config.h"
#include "to_mysql/schema/catalog.h"

/*
 * Whether the relation, which may be gone or of any kind, is streamed as a table of its own.  One
 * that is a member already stays through renames and moves, unless exclude then matches it.  A
 * partition is not, if an ancestor is.  While the stream's publication is gone, members stay, and
 * cannot be described.
 */
extern bool selection_includes(const StreamConfig *config, Oid relid, bool member);

/* The OIDs of all tables that would join now. */
extern List *selection_list(const StreamConfig *config);

/* Whether exclude matches the table, and neither add_table nor a publication overrules that. */
extern bool selection_excludes(const StreamConfig *config, const CatalogTable *table);

/* The relation's parent if it is a partition and is not being detached, else InvalidOid. */
extern Oid selection_parent(Oid relid);

#endif
