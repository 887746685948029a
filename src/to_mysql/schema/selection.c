/*
 * selection.c
 *		Which tables a stream takes.
 *
 * A wildcard, and a publication of a schema or of all tables, pass over the tables of extensions
 * and maintenance tools, and over new ones that resemble withheld data.  Naming a table takes it.
 */
#include "postgres.h"

#include "catalog/dependency.h"
#include "catalog/pg_class.h"
#include "commands/extension.h"
#include "miscadmin.h"

#include "core/text.h"
#include "to_mysql/schema/selection.h"
#include "to_mysql/schema/table_choice.h"

/* pg_repack's copy and log of a table, and pg-osc's. */
static bool
is_work_table(const CatalogTable *table)
{
	if (strcmp(table->schema, "repack") == 0)
		return starts_with(table->name, "table_") || starts_with(table->name, "log_");
	return starts_with(table->name, "pgosc_st_") || starts_with(table->name, "pgosc_at_");
}

const char *
selection_tool_of(const CatalogTable *table)
{
	Oid extension = getExtensionOfObject(RelationRelationId, table->relid);

	if (OidIsValid(extension))
		return psprintf("extension %s", get_extension_name(extension));
	return is_work_table(table) ? "a maintenance tool" : NULL;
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
	while ((table = catalog_parent_table(table)) != NULL)
		if (publication_covers(publication, table))
			return false;
	return true;
}

/* Whether a pattern or the publication takes the table, if nothing holds it back. */
static bool
is_selected(const StreamConfig *config, const Publication *publication, const CatalogTable *table,
			bool member)
{
	const TableRule *rule = config_table_rule(config, table->relid);

	if (!is_streamable(config, table) || withholding_excludes(config, table))
		return false;
	if (rule != NULL && rule->added)
		return true;
	if (config->publication != NULL)
		return publication != NULL ? is_published_by_itself(publication, table) : member;
	return member || choice_matches(config, table, !table->is_partition);
}

/* Whether the stream wants the table, whatever it does with the table's ancestors. */
static bool
is_wanted(const StreamConfig *config, const Publication *publication, const CatalogTable *table,
		  bool member)
{
	return is_selected(config, publication, table, member) &&
		   (member || choice_names(config, publication, table) ||
			(selection_tool_of(table) == NULL && withholding_suspicion(config, table) == NULL));
}

const char *
selection_held_back(const StreamConfig *config, const CatalogTable *table)
{
	const Publication *publication;

	if (table == NULL || !withheld_is_in_use(config))
		return NULL;
	publication = publication_find(config->publication);
	if (!is_selected(config, publication, table, false) ||
		choice_names(config, publication, table) || selection_tool_of(table) != NULL)
		return NULL;
	return withholding_suspicion(config, table);
}

static bool
includes(const StreamConfig *config, const Publication *publication, const CatalogTable *table,
		 bool member)
{
	if (!is_wanted(config, publication, table, member))
		return false;
	while ((table = catalog_parent_table(table)) != NULL)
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
