/*
 * catalog.h
 *		Reads streams' definitions from the extension's own tables.
 */
#ifndef CDC_CATALOG_H
#define CDC_CATALOG_H

#include "core/query.h"
#include "engine/direction.h"

/* Whether this database has the extension.  Throws if its tables are not where they belong. */
extern bool catalog_is_installed(void);

/* The extension's version if that is not the library's, or NULL; and what to say about it. */
extern char *catalog_other_version(void);
extern char *catalog_version_message(const char *installed);
extern char *catalog_version_hint(const char *installed);
extern void catalog_require_version(void); /* throws if the versions differ */

/* The table of this qualified name, or InvalidOid.  Takes no lock on it. */
extern Oid catalog_find_table(const char *name);

/* The direction that a stored stream names.  Throws if its library is not loaded. */
extern const Direction *catalog_direction(const char *name);

/* From a row with the columns direction, options as text, and default_max_retained_wal. */
extern void catalog_read_options(JsonbContainer *row, StreamOptions *options);

extern void catalog_refuse_unknown(const char *name) __attribute__((noreturn));

/* Inside a transaction, but as committed by now; into the current memory context. */
extern StreamConfig *catalog_load_config(const char *stream_name);

#endif
