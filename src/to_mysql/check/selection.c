/*
 * selection.c
 *		Checks that the patterns and the publication choose what their author meant.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "nodes/value.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "core/problem.h"
#include "model/pattern.h"
#include "to_mysql/check/check.h"
#include "to_mysql/schema/publication.h"
#include "to_mysql/schema/selection.h"

static bool
is_table(const CatalogTable *relation)
{
	return relation->kind == RELKIND_RELATION || relation->kind == RELKIND_PARTITIONED_TABLE;
}

/* Offers the table that the pattern misses only by letter case, quoting or schema. */
static const char *
spelling_hint(const Pattern *pattern, List *relations)
{
	ListCell *cell;

	foreach(cell, relations)
	{
		const CatalogTable *table = lfirst(cell);
		const char *dot = strrchr(pattern_text(pattern), '.');

		if (is_table(table) &&
			(pattern_matches(pattern, table->schema, table->name, NULL) ||
			 pg_strcasecmp(dot != NULL ? dot + 1 : pattern_text(pattern), table->name) == 0))
			return psprintf("Did you mean ARRAY[%s]?",
							quote_literal_cstr(catalog_qualified_name(table)));
	}
	return "Write it as for psql's \\dt: orders, sales.* or \"Mixed Case\".";
}

static void
refuse_named(const CatalogTable *relation, List **problems)
{
	const char *name = catalog_qualified_name(relation);

	if (!is_table(relation))
		problem_error(problems, ERRCODE_WRONG_OBJECT_TYPE, name, "Stream the tables that it reads.",
					  "%s is not a table, so its changes are not logged", name);
	else if (relation->persistence != RELPERSISTENCE_PERMANENT)
		problem_error(problems, ERRCODE_WRONG_OBJECT_TYPE, name,
					  psprintf("Run ALTER TABLE %s SET LOGGED;", name),
					  "table %s is unlogged, so it cannot be streamed", name);
}

static void
check_table_pattern(const Pattern *pattern, List *relations, List **problems)
{
	const char *text = pattern_text(pattern);
	bool exact = !pattern_has_wildcard(pattern);
	ListCell *cell;

	CHECK_FOR_INTERRUPTS();
	foreach(cell, relations)
	{
		const CatalogTable *relation = lfirst(cell);

		if (!pattern_selects(pattern, relation->schema, relation->name))
			continue;
		if (exact)
			refuse_named(relation, problems);
		if (exact || (is_table(relation) && !relation->is_partition))
			return;
	}
	if (exact)
		problem_error(problems, ERRCODE_UNDEFINED_TABLE, text, spelling_hint(pattern, relations),
					  "there is no user table %s", text);

	/* What selects even a table without a name is "*", which an empty database does not disappoint.
	 */
	else if (!pattern_selects(pattern, "", ""))
		problem_warning(problems, text, spelling_hint(pattern, relations),
						"pattern %s matches no table yet", text);
}

static void
check_exclude_pattern(const Pattern *pattern, List *relations, List **problems)
{
	ListCell *cell;

	CHECK_FOR_INTERRUPTS();
	foreach(cell, relations)
	{
		const CatalogTable *relation = lfirst(cell);

		if (pattern_matches(pattern, relation->schema, relation->name, NULL))
			return;
	}
	problem_warning(problems, pattern_text(pattern), spelling_hint(pattern, relations),
					"exclude pattern %s matches no table", pattern_text(pattern));
}

/* Takes out of the list the patterns that match a column of the table. */
static List *
without_matching(List *patterns, const CatalogTable *table)
{
	for (int attnum = 1; attnum <= table->natts && patterns != NIL; attnum++)
	{
		const char *column = get_attname(table->relid, (AttrNumber) attnum, true);
		ListCell *cell;

		CHECK_FOR_INTERRUPTS();
		foreach(cell, patterns)
			if (column != NULL && pattern_matches(lfirst(cell), table->schema, table->name, column))
				patterns = foreach_delete_current(patterns, cell);
	}
	return patterns;
}

static void
check_column_patterns(const StreamConfig *config, List *relations, List **problems)
{
	List *unmatched = list_copy(config->options.exclude_columns);
	ListCell *cell;

	foreach(cell, relations)
	{
		const CatalogTable *table = lfirst(cell);

		/* The name of a partition means nothing while its rows go as its parent's. */
		if (is_table(table) &&
			(!table->is_partition || selection_includes(config, table->relid, false)))
			unmatched = without_matching(unmatched, table);
	}
	foreach(cell, unmatched)
		problem_warning(problems, pattern_text(lfirst(cell)),
						"Write it as *.ssn, users.ssn or hr.users.\"Mixed Case\".",
						"exclude_columns pattern %s matches no column", pattern_text(lfirst(cell)));
}

static bool
wildcard_selects(const StreamConfig *config, const Publication *publication,
				 const CatalogTable *table)
{
	ListCell *cell;

	if (publication != NULL)
		return publication_covers(publication, table);
	foreach(cell, config->tables)
		if (pattern_has_wildcard(lfirst(cell)) &&
			pattern_selects(lfirst(cell), table->schema, table->name))
			return true;
	return false;
}

static void
check_unlogged(const StreamConfig *config, const Publication *publication, List *relations,
			   List **problems)
{
	ListCell *cell;

	foreach(cell, relations)
	{
		const CatalogTable *table = lfirst(cell);
		const char *name;

		if (!is_table(table) || table->persistence != RELPERSISTENCE_UNLOGGED ||
			table->is_partition || !wildcard_selects(config, publication, table) ||
			withholding_excludes(config, table))
			continue;
		name = catalog_qualified_name(table);
		problem_warning(problems, name,
						psprintf("To stream it, run ALTER TABLE %s SET LOGGED;", name),
						"table %s is unlogged, and is not streamed", name);
	}
}

/* One warning for each extension or tool. */
static void
check_tools(const StreamConfig *config, const Publication *publication, List *relations,
			List **problems)
{
	List *tools = NIL;
	ListCell *cell;

	foreach(cell, relations)
	{
		const CatalogTable *table = lfirst(cell);
		const char *tool =
			is_table(table) && !table->is_partition ? selection_tool_of(table) : NULL;
		const char *name = catalog_qualified_name(table);

		if (tool == NULL || list_member(tools, makeString(pstrdup(tool))) ||
			!wildcard_selects(config, publication, table) || withholding_excludes(config, table) ||
			selection_includes(config, table->relid, false))
			continue;
		tools = lappend(tools, makeString(pstrdup(tool)));
		problem_warning(problems, name,
						"To stream such a table, name it in tables or with add_table.",
						"the tables of %s, such as %s, are not streamed", tool, name);
	}
}

static void
check_actions(const Publication *publication, List **problems)
{
	const PublicationActions *actions = &publication->pubactions;
	const char *hint =
		psprintf("Run ALTER PUBLICATION %s SET (publish = 'insert, update, delete, truncate');",
				 quote_identifier(publication->name));

	if (!actions->pubinsert || !actions->pubupdate || !actions->pubdelete)
		problem_error(problems, ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, publication->name, hint,
					  "publication \"%s\" does not publish all of insert, update and delete, which "
					  "an exact copy needs",
					  publication->name);
	else if (!actions->pubtruncate)
		problem_warning(problems, publication->name, hint,
						"publication \"%s\" does not publish truncate, but the stream applies it",
						publication->name);
}

bool
check_selection(const StreamConfig *config, List **problems)
{
	const Publication *publication = publication_find(config->publication);
	List *relations = catalog_user_relations();
	ListCell *cell;

	if (publication_report_missing(config->publication, problems))
		return false;
	if (publication != NULL)
		check_actions(publication, problems);
	else
	{
		foreach(cell, config->tables)
			check_table_pattern(lfirst(cell), relations, problems);
		foreach(cell, config->exclude)
			check_exclude_pattern(lfirst(cell), relations, problems);
	}
	check_column_patterns(config, relations, problems);
	check_unlogged(config, publication, relations, problems);
	check_tools(config, publication, relations, problems);
	return true;
}
