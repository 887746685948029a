/*
 * table_choice.h
 *		What the user's patterns and rules say of a table under its present name.
 */
#ifndef CDC_TABLE_CHOICE_H
#define CDC_TABLE_CHOICE_H

#include "model/config.h"
#include "to_mysql/schema/publication.h"

/* Whether remove_table named the table, or exclude matches it and add_table has not named it. */
extern bool choice_excludes(const StreamConfig *config, const CatalogTable *table);

extern bool choice_matches(const StreamConfig *config, const CatalogTable *table,
						   bool with_wildcards);

/* Whether the user has asked for this very table. */
extern bool choice_names(const StreamConfig *config, const Publication *publication,
						 const CatalogTable *table);

#endif
