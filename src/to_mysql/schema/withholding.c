/*
 * withholding.c
 *		Gathers the facts by which PostgreSQL's tables and columns are withheld.
 *
 * A table is followed through renames by its OID, and a column by its attnum in the stored shape.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_class.h"
#include "utils/builtins.h"
#include "utils/syscache.h"

#include "model/pattern.h"
#include "to_mysql/schema/selection.h"
#include "to_mysql/schema/type_marks.h"
#include "to_mysql/schema/withholding.h"

static bool
withholds_nothing(const StreamConfig *config)
{
	return config->options.exclude_columns == NIL && config->exclude == NIL &&
		   config->table_rules == NIL;
}

static char *
id_of(Oid relid)
{
	return psprintf("%u", relid);
}

/* Of FormData_pg_attribute. */
static List *
attributes_of(const CatalogTable *table)
{
	List *attributes = NIL;

	for (int attnum = 1; attnum <= table->natts; attnum++)
	{
		HeapTuple tuple = SearchSysCacheCopyAttNum(table->relid, (int16) attnum);

		if (tuple != NULL)
			attributes = lappend(attributes, GETSTRUCT(tuple));
	}
	return attributes;
}

static List *
column_names(const CatalogTable *table)
{
	List *names = attributes_of(table);
	ListCell *cell;

	foreach(cell, names)
		lfirst(cell) = NameStr(((Form_pg_attribute) lfirst(cell))->attname);
	return names;
}

/* The table and all that it inherits from: a pattern for a parent's column is for theirs too. */
static List *
lineage(const StreamConfig *config, const CatalogTable *table)
{
	List *tables = list_make1(unconstify(CatalogTable *, table));
	List *seen = NIL;

	for (int i = 0; config->options.exclude_columns != NIL && i < list_length(tables); i++)
	{
		List *parents = catalog_parents(((CatalogTable *) list_nth(tables, i))->relid);
		ListCell *cell;

		foreach(cell, parents)
		{
			CatalogTable *parent = catalog_table(lfirst_oid(cell));

			if (parent != NULL && !list_member_oid(seen, parent->relid))
				tables = lappend(tables, parent);
			seen = lappend_oid(seen, lfirst_oid(cell));
		}
	}
	return tables;
}

static bool
matches_in_any(const Pattern *pattern, List *tables, const char *column)
{
	ListCell *cell;

	foreach(cell, tables)
	{
		const CatalogTable *table = lfirst(cell);

		if (pattern_matches(pattern, table->schema, table->name, column))
			return true;
	}
	return false;
}

static const char *
matching_pattern(const StreamConfig *config, List *tables, const char *column)
{
	ListCell *cell;

	foreach(cell, config->options.exclude_columns)
		if (matches_in_any(lfirst(cell), tables, column))
			return pattern_text(lfirst(cell));
	return NULL;
}

/* A value of a table's row type holds all that the table does. */
static void
read_row_type(const StreamConfig *config, const CatalogTable *table, ColumnFacts *facts)
{
	const char *name = catalog_qualified_name(table);
	List *tables = lineage(config, table);
	List *attributes = attributes_of(table);
	ListCell *cell;

	if (table->kind != RELKIND_COMPOSITE_TYPE &&
		(selection_excludes(config, table) || is_withheld(withholding_state(config, table->relid))))
		facts->contains = psprintf("rows of %s", name);
	foreach(cell, attributes)
	{
		FormData_pg_attribute *field = lfirst(cell);
		char *column = NameStr(field->attname);

		if (matching_pattern(config, tables, column) != NULL ||
			is_withheld(withheld_column(config, name, column, NULL)))
			facts->contains = psprintf("%s.%s", name, column);
		facts->field_names = lappend(facts->field_names, column);
	}
}

static ColumnFacts
facts_of(const StreamConfig *config, List *tables, const FormData_pg_attribute *attribute)
{
	const CatalogTable *table = linitial(tables);
	ColumnFacts facts = {.table = catalog_qualified_name(table),
						 .column = NameStr(attribute->attname),
						 .matching = matching_pattern(config, tables, NameStr(attribute->attname)),
						 .has_rule =
							 config_column_rule(config, table->relid, attribute->attnum) != NULL};
	List *row_types = type_relations(attribute->atttypid);
	ListCell *cell;

	foreach(cell, row_types)
		if ((table = catalog_table(lfirst_oid(cell))) != NULL)
			read_row_type(config, table, &facts);
	return facts;
}

static bool
was_withheld_by(const Shape *previous, AttrNumber attnum, const char *pattern)
{
	ListCell *cell;

	foreach(cell, previous != NULL ? previous->withheld : NIL)
	{
		const ShapeWithheld *before = lfirst(cell);

		if (before->attnum == attnum && strcmp(before->pattern, pattern) == 0)
			return true;
	}
	return false;
}

static void
add_to_shape(Shape *shape, AttrNumber attnum, const char *pattern)
{
	ShapeWithheld *withheld = palloc(sizeof(ShapeWithheld));

	*withheld = (ShapeWithheld){attnum, pstrdup(pattern)};
	shape->withheld = lappend(shape->withheld, withheld);
}

bool
withholding_column(Draft *draft, const FormData_pg_attribute *attribute, const Shape *previous)
{
	const StreamConfig *config = draft->config;
	AttrNumber attnum = attribute->attnum;
	const char *root;
	ColumnFacts facts;
	ListCell *cell;

	if (withholds_nothing(config))
		return false;
	if (draft->lineage == NIL)
		draft->lineage = lineage(config, draft->table);
	facts = facts_of(config, draft->lineage, attribute);
	facts.was_sent = previous != NULL && shape_column(previous, attnum) != NULL;
	foreach(cell, config->options.exclude_columns)
		if (facts.inherited == NULL &&
			was_withheld_by(previous, attnum, pattern_text(lfirst(cell))))
			facts.inherited = pattern_text(lfirst(cell));
	if (!withheld_judge_column(config, &facts, &root))
		return false;

	/* The column stays withheld under later names while any of these patterns stands. */
	foreach(cell, config->options.exclude_columns)
	{
		const char *pattern = pattern_text(lfirst(cell));

		if ((root != NULL && strcmp(root, pattern) == 0) ||
			matches_in_any(lfirst(cell), draft->lineage, facts.column) ||
			was_withheld_by(previous, attnum, pattern))
			add_to_shape(draft->shape, attnum, pattern);
	}
	return true;
}

void
withholding_check_partition(Draft *draft, const CatalogTable *partition)
{
	const StreamConfig *config = draft->config;
	const char *name = catalog_qualified_name(partition);
	List *alone = list_make1(unconstify(CatalogTable *, partition));

	for (int i = 0; config->options.exclude_columns != NIL && i < draft->shape->ncolumns; i++)
	{
		const char *column = draft->shape->columns[i].name;

		if (matching_pattern(config, alone, column) != NULL ||
			withheld_column(config, name, column, NULL) == WITHHOLDING_EXCLUDED)
			draft_refuse(
				draft, ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
				psprintf("Add %s.%s to the option exclude_columns, or take out the pattern "
						 "for the partition.",
						 draft->shape->name, quote_identifier(column)),
				"column \"%s\" is withheld only in its partition %s", column, name);
	}
}

Withholding
withholding_state(const StreamConfig *config, Oid relid)
{
	return withheld_table(config, id_of(relid));
}

/* Such a table cannot be streamed, but the user has made no rule that should stop the stream. */
static const char *
suspect_key(const StreamConfig *config, const CatalogTable *table)
{
	const CatalogIndex *key = catalog_key(table, catalog_indexes(table->relid));
	List *tables = lineage(config, table);
	List *attributes = attributes_of(table);
	int nsuspected = 0;
	int nwithheld = 0;
	ListCell *cell;

	foreach(cell, attributes)
	{
		const FormData_pg_attribute *attribute = lfirst(cell);
		ColumnFacts facts = facts_of(config, tables, attribute);
		const char *pattern;

		if (!withheld_judge_column(config, &facts, &pattern))
			continue;
		nwithheld++;
		if (facts.matching != NULL)
			continue;
		nsuspected++;
		for (int i = 0; key != NULL && i < key->ncolumns; i++)
			if (key->columns[i] == attribute->attnum)
				return psprintf("its key column %s is withheld", facts.column);
	}
	return nsuspected > 0 && nwithheld == list_length(attributes) ? "all its columns are withheld"
																  : NULL;
}

const char *
withholding_suspicion(const StreamConfig *config, const CatalogTable *table)
{
	const char *name;
	const char *reason;
	List *columns;

	if (withholds_nothing(config) || withheld_is_first_start(config))
		return NULL;
	name = catalog_qualified_name(table);
	columns = column_names(table);
	if (withheld_was_sent(config, name, columns))
		return NULL;
	if ((reason = withheld_suspicion(config, columns)) != NULL)
		return reason;
	if (withholding_state(config, table->relid) == WITHHOLDING_SUSPECTED)
		return "it resembled something that is withheld";
	return suspect_key(config, table);
}

static const CatalogTable *
user_table(Oid relid)
{
	const CatalogTable *table = catalog_table(relid);

	return table != NULL && catalog_is_user_relation(table) ? table : NULL;
}

/* A partition's columns are noted with its table's, unless a pattern names the partition. */
static void
note_matching_columns(const StreamConfig *config, const CatalogTable *table)
{
	List *tables = table->is_partition ? list_make1(unconstify(CatalogTable *, table))
									   : lineage(config, table);
	List *columns = column_names(table);
	const CatalogTable *parent = catalog_table(selection_parent(table->relid));
	ListCell *cell;

	foreach(cell, columns)
	{
		ColumnFacts facts = {.table = catalog_qualified_name(table),
							 .column = lfirst(cell),
							 .matching = matching_pattern(config, tables, lfirst(cell))};
		const char *pattern;

		if (facts.matching != NULL &&
			(parent == NULL ||
			 matching_pattern(config, lineage(config, parent), facts.column) == NULL))
			(void) withheld_judge_column(config, &facts, &pattern);
	}
}

bool
withholding_note_rules(const StreamConfig *config, Oid relid, const char *streamed_as)
{
	const CatalogTable *table = withholds_nothing(config) ? NULL : user_table(relid);
	int64 names = withheld_name_count(config);
	bool is_news = false;

	if (table == NULL)
	{
		withheld_note_table(config, id_of(relid), "", WITHHOLDING_NONE, NULL);
		return false;
	}
	if (config->options.exclude_columns != NIL)
		note_matching_columns(config, table);
	if (selection_excludes(config, table))
	{
		const char *name = catalog_qualified_name(table);
		const TableRule *rule = config_table_rule(config, relid);

		if (streamed_as != NULL && (rule == NULL || !rule->removed))
			withheld_note_departure(config, id_of(relid), streamed_as, name, column_names(table));
		withheld_note_table(config, id_of(relid), name, WITHHOLDING_EXCLUDED,
							selection_rule_excludes(config, table)
								? NULL
								: "it was excluded under an earlier name");
		is_news = withheld_note_layout(config, name, column_names(table));
	}
	return is_news || withheld_name_count(config) > names;
}

void
withholding_note_outcome(const StreamConfig *config, Oid relid, bool is_streamed)
{
	const CatalogTable *table = withholds_nothing(config) ? NULL : user_table(relid);
	const char *name;
	const char *reason;

	if (table == NULL || selection_excludes(config, table))
		return;
	name = catalog_qualified_name(table);
	reason = is_streamed ? NULL : selection_held_back(config, table);
	if (is_streamed)
		withheld_note_sent(config, name, column_names(table));
	else if (reason != NULL)
		(void) withheld_note_layout(config, name, column_names(table));

	/* One that is unlogged for a time, say, stays suspected. */
	if (is_streamed || reason != NULL || table->is_partition)
		withheld_note_table(config, id_of(relid), name,
							reason != NULL ? WITHHOLDING_SUSPECTED : WITHHOLDING_NONE, reason);
}
