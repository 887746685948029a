/*
 * selection.c
 *		Which tables a stream takes.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "miscadmin.h"

#include "core/pattern.h"
#include "to_mysql/schema/publication.h"
#include "to_mysql/schema/selection.h"

static CatalogTable *
parent_table(const CatalogTable *table)
{
	List *parents = table->is_partition ? catalog_parents(table->relid) : NIL;

	return parents != NIL ? catalog_table(linitial_oid(parents)) : NULL;
}

Oid
selection_parent(Oid relid)
{
	const CatalogTable *table = catalog_table(relid);
	const CatalogTable *parent = table != NULL ? parent_table(table) : NULL;

	return parent != NULL ? parent->relid : InvalidOid;
}

bool
selection_excludes(const StreamConfig *config, const CatalogTable *table)
{
	const TableRule *rule = config_table_rule(config, table->relid);
	ListCell *cell;

	if (config->publication != NULL || (rule != NULL && rule->added && !rule->removed))
		return false;
	foreach(cell, config->exclude)
		if (pattern_matches(lfirst(cell), table->schema, table->name, NULL))
			return true;
	return false;
}

static bool
is_streamable(const StreamConfig *config, const CatalogTable *table)
{
	return catalog_is_user_relation(table) && table->relid != config->heartbeat_relid &&
		   (table->kind == RELKIND_RELATION || table->kind == RELKIND_PARTITIONED_TABLE) &&
		   table->persistence == RELPERSISTENCE_PERMANENT;
}

static bool
is_published_by_itself(const Publication *publication, const CatalogTable *table)
{
	if (!publication_covers(publication, table) || (publication->alltables && table->is_partition))
		return false;
	while ((table = parent_table(table)) != NULL)
		if (publication_covers(publication, table))
			return false;
	return true;
}

static bool
is_named(const StreamConfig *config, const CatalogTable *table)
{
	ListCell *cell;

	foreach(cell, config->tables)
		if (!(table->is_partition && pattern_has_wildcard(lfirst(cell))) &&
			pattern_selects(lfirst(cell), table->schema, table->name))
			return true;
	return false;
}

/* Whether the stream wants the table, whatever it does with the table's ancestors. */
static bool
is_wanted(const StreamConfig *config, const Publication *publication, const CatalogTable *table,
		  bool member)
{
	const TableRule *rule = config_table_rule(config, table->relid);

	if (!is_streamable(config, table))
		return false;
	if (rule != NULL && (rule->added || rule->removed))
		return !rule->removed;
	if (selection_excludes(config, table))
		return false;
	if (config->publication != NULL)
		return publication != NULL ? is_published_by_itself(publication, table) : member;
	return member || is_named(config, table);
}

static bool
includes(const StreamConfig *config, const Publication *publication, const CatalogTable *table,
		 bool member)
{
	if (!is_wanted(config, publication, table, member))
		return false;
	while ((table = parent_table(table)) != NULL)
		if (is_wanted(config, publication, table, false))
			return false;
	return true;
}

bool
selection_includes(const StreamConfig *config, Oid relid, bool member)
{
	const Publication *publication = publication_find(config->publication);
	const CatalogTable *table = catalog_table(relid);

	return table != NULL && includes(config, publication, table, member);
}

List *
selection_list(const StreamConfig *config)
{
	const Publication *publication = publication_find(config->publication);
	List *tables = catalog_user_relations();
	List *relids = NIL;
	ListCell *cell;

	foreach(cell, tables)
	{
		const CatalogTable *table = lfirst(cell);

		CHECK_FOR_INTERRUPTS();
		if (includes(config, publication, table, false))
			relids = lappend_oid(relids, table->relid);
	}
	return relids;
}
