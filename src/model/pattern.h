/*
 * pattern.h
 *		Table and column patterns, written as for psql's \dt.
 */
#ifndef CDC_MODEL_PATTERN_H
#define CDC_MODEL_PATTERN_H

typedef struct Pattern Pattern;

/* Parse [schema.]table and [[schema.]table.]column.  Both throw on a malformed pattern. */
extern Pattern *pattern_parse_table(const char *text);
extern Pattern *pattern_parse_column(const char *text);

/*
 * For patterns that keep data back: one that names no schema matches in every schema.  column is
 * NULL for a table pattern.  Reads no catalog.
 */
extern bool pattern_matches(const Pattern *pattern, const char *schema, const char *table,
							const char *column);

/* For patterns that send data: one that names no schema matches in public, unless it is just "*".
 */
extern bool pattern_selects(const Pattern *pattern, const char *schema, const char *table);

extern bool pattern_has_wildcard(const Pattern *pattern);
extern const char *pattern_text(const Pattern *pattern);

#endif
