/*
 * table_choice.c
 *		What the user's patterns and rules say of a table under its present name.
 */
#include "postgres.h"

#include "model/pattern.h"
#include "to_mysql/schema/table_choice.h"

bool
choice_excludes(const StreamConfig *config, const CatalogTable *table)
{
	const TableRule *rule = config_table_rule(config, table->relid);
	ListCell *cell;

	if (rule != NULL && (rule->added || rule->removed))
		return rule->removed;
	foreach(cell, config->publication == NULL ? config->exclude : NIL)
		if (pattern_matches(lfirst(cell), table->schema, table->name, NULL))
			return true;
	return false;
}

bool
choice_matches(const StreamConfig *config, const CatalogTable *table, bool with_wildcards)
{
	ListCell *cell;

	foreach(cell, config->tables)
		if ((with_wildcards || !pattern_has_wildcard(lfirst(cell))) &&
			pattern_selects(lfirst(cell), table->schema, table->name))
			return true;
	return false;
}

/* With a publication, add_table sets no flag. */
bool
choice_names(const StreamConfig *config, const Publication *publication, const CatalogTable *table)
{
	const TableRule *rule = config_table_rule(config, table->relid);

	if (config->publication == NULL)
		return (rule != NULL && rule->added) || choice_matches(config, table, false);
	return rule != NULL || (publication != NULL && publication_names(publication, table));
}
