/*
 * withholding.c
 *		Gathers the facts by which PostgreSQL's tables and columns are withheld.
 *
 * A table is followed through renames by its OID, and a column by its attnum.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/sysattr.h"
#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "model/pattern.h"
#include "to_mysql/schema/table_choice.h"
#include "to_mysql/schema/type_marks.h"
#include "to_mysql/schema/withholding.h"

static char *
id_of(Oid relid)
{
	return psprintf("%u", relid);
}

static char *
column_id(Oid relid, AttrNumber attnum)
{
	return psprintf("%u %d", relid, attnum);
}

static bool
has_left_excluded_table(const StreamConfig *config, Oid relid)
{
	const char *parent = withheld_parent(config, id_of(relid));

	return parent != NULL && strcmp(parent, id_of(catalog_parent(relid))) != 0;
}

static Withholding
withholding_state(const StreamConfig *config, Oid relid)
{
	if (!withheld_is_in_use(config))
		return WITHHOLDING_NONE;
	return has_left_excluded_table(config, relid) ? WITHHOLDING_EXCLUDED
												  : withheld_table(config, id_of(relid));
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
	const Bitmapset *published =
		publication_table(publication_find(config->publication), table).columns;
	ListCell *cell;

	if (table->kind != RELKIND_COMPOSITE_TYPE &&
		(withholding_excludes(config, table) ||
		 is_withheld(withholding_state(config, table->relid))))
		facts->contains = psprintf("rows of %s", name);
	foreach(cell, attributes)
	{
		FormData_pg_attribute *field = lfirst(cell);
		char *column = NameStr(field->attname);

		if (matching_pattern(config, tables, column) != NULL ||
			is_withheld(withheld_column(config, name, column, NULL)) ||
			is_withheld(withheld_column_id(config, column_id(table->relid, field->attnum), NULL)) ||
			(published != NULL && !bms_is_member(field->attnum, published)))
			facts->contains = psprintf("%s.%s", name, column);
		facts->field_names = lappend(facts->field_names, column);
	}
}

/* Of char *: the columns from which a generated one is computed. */
static List *
operands_of(const FormData_pg_attribute *attribute)
{
	Oid relid = attribute->attrelid;
	Bitmapset *used = NULL;
	List *names = NIL;

	if (attribute->attgenerated != '\0')
		pull_varattnos(catalog_default(relid, attribute->attnum), 1, &used);
	for (int i = bms_next_member(used, -FirstLowInvalidHeapAttributeNumber); i >= 0;
		 i = bms_next_member(used, i))
	{
		char *name =
			get_attname(relid, (AttrNumber) (i + FirstLowInvalidHeapAttributeNumber), true);

		if (name != NULL)
			names = lappend(names, name);
	}
	return names;
}

static ColumnFacts
facts_of(const StreamConfig *config, List *tables, const FormData_pg_attribute *attribute)
{
	const CatalogTable *table = linitial(tables);
	ColumnFacts facts = {.table = catalog_qualified_name(table),
						 .column = NameStr(attribute->attname),
						 .id = column_id(table->relid, attribute->attnum),
						 .operands = operands_of(attribute),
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

	if (!withheld_is_in_use(config))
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
		const char *id = column_id(partition->relid, get_attnum(partition->relid, column));
		const char *root_id = column_id(draft->shape->relid, draft->shape->columns[i].attnum);

		if (matching_pattern(config, alone, column) != NULL ||
			withheld_column(config, name, column, NULL) == WITHHOLDING_EXCLUDED ||
			(withheld_column_id(config, id, NULL) == WITHHOLDING_EXCLUDED &&
			 withheld_column_id(config, root_id, NULL) != WITHHOLDING_RELEASED))
			draft_refuse(
				draft, ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
				psprintf("Add %s.%s to the option exclude_columns, or take out the pattern "
						 "for the partition.",
						 draft->shape->name, quote_identifier(column)),
				"column \"%s\" is withheld only in its partition %s", column, name);
	}
}

bool
withholding_excludes(const StreamConfig *config, const CatalogTable *table)
{
	return choice_excludes(config, table) ||
		   (withholding_state(config, table->relid) == WITHHOLDING_EXCLUDED &&
			!choice_names(config, publication_find(config->publication), table));
}

/* A table that the stream used to send has no secrets, even under an excluded name. */
static const CatalogTable *
excluded_ancestor(const StreamConfig *config, Oid relid)
{
	const CatalogTable *found = NULL;
	ListCell *cell;

	check_stack_depth();
	foreach(cell, catalog_parents(relid))
	{
		const CatalogTable *parent = catalog_table(lfirst_oid(cell));

		if (found != NULL || parent == NULL)
			continue;
		found = withholding_excludes(config, parent) &&
						withholding_state(config, parent->relid) != WITHHOLDING_SENT
					? parent
					: excluded_ancestor(config, parent->relid);
	}
	return found;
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
	const CatalogTable *ancestor;
	List *columns;

	if (!withheld_is_in_use(config) || withheld_is_first_start(config))
		return NULL;
	name = catalog_qualified_name(table);
	columns = column_names(table);
	if (withheld_was_sent(config, name, columns))
		return NULL;
	if ((reason = withheld_suspicion(config, columns)) != NULL)
		return reason;
	if ((ancestor = excluded_ancestor(config, table->relid)) != NULL)
		return psprintf("it inherits from the withheld table %s", catalog_qualified_name(ancestor));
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

/* Notes a partition's column if that is withheld in a table above it, and returns whether it is. */
static bool
note_part_column(const StreamConfig *config, CatalogTable *root, const ColumnFacts *facts)
{
	const char *pattern = matching_pattern(config, list_make1(root), facts->column);
	const char *id = column_id(root->relid, get_attnum(root->relid, facts->column));

	if (pattern == NULL && !is_withheld(withheld_column_id(config, id, &pattern)))
		return false;
	withheld_note_part_column(config, facts->id, catalog_qualified_name(root), facts->column,
							  pattern);
	return true;
}

/* Follows the columns that a pattern matches or has matched, also in a table that is not sent. */
static void
note_columns(const StreamConfig *config, const CatalogTable *table)
{
	List *tables = lineage(config, table);
	ListCell *cell;

	foreach(cell, attributes_of(table))
	{
		const FormData_pg_attribute *attribute = lfirst(cell);
		ColumnFacts facts = {.table = catalog_qualified_name(table),
							 .column = NameStr(attribute->attname),
							 .id = column_id(table->relid, attribute->attnum),
							 .matching =
								 matching_pattern(config, tables, NameStr(attribute->attname))};
		const char *pattern;

		if (table->is_partition && note_part_column(config, llast(tables), &facts))
			continue;
		if (facts.matching != NULL || is_withheld(withheld_column_id(config, facts.id, NULL)))
			(void) withheld_judge_column(config, &facts, &pattern);
	}
}

static void
note_excluded(const StreamConfig *config, const CatalogTable *table, const char *streamed_as,
			  bool may_be_new)
{
	const char *id = id_of(table->relid);
	const char *name = catalog_qualified_name(table);
	const TableRule *rule = config_table_rule(config, table->relid);
	bool is_removed = rule != NULL && rule->removed;
	Withholding state = withholding_state(config, table->relid);
	const char *reason = NULL;

	if (streamed_as != NULL && !is_removed)
	{
		withheld_note_departure(config, id, streamed_as, name, column_names(table));
		return;
	}
	if (!choice_excludes(config, table))
		reason = has_left_excluded_table(config, table->relid)
					 ? "it was a partition of an excluded table"
					 : "it was excluded under an earlier name";
	if (is_removed || table->is_partition)
		state = WITHHOLDING_EXCLUDED;
	else if (state == WITHHOLDING_NONE)
		state = may_be_new ? WITHHOLDING_SUSPECTED : WITHHOLDING_EXCLUDED;
	withheld_note_table(config, id, name, state, reason);
}

WithholdingNews
withholding_note_rules(const StreamConfig *config, Oid relid, const char *streamed_as,
					   bool may_be_new)
{
	const CatalogTable *table = !withheld_is_in_use(config) ? NULL : user_table(relid);
	int64 names = withheld_name_count(config);
	bool is_news = false;

	if (table == NULL)
	{
		withheld_note_table(config, id_of(relid), "", WITHHOLDING_NONE, NULL);
		withheld_note_parent(config, id_of(relid), NULL);
		return NEWS_NONE;
	}
	if (config->options.exclude_columns != NIL)
		note_columns(config, table);
	if (withholding_excludes(config, table))
	{
		note_excluded(config, table, streamed_as, may_be_new);
		is_news = withheld_note_layout(config, catalog_qualified_name(table), column_names(table));
	}
	withheld_note_parent(config, id_of(relid),
						 table->is_partition && streamed_as == NULL &&
								 excluded_ancestor(config, relid) != NULL
							 ? id_of(catalog_parent(relid))
							 : NULL);
	if (withheld_name_count(config) > names)
		return NEWS_COLUMN_NAME;
	return is_news ? NEWS_LAYOUT : NEWS_NONE;
}

void
withholding_note_outcome(const StreamConfig *config, Oid relid, bool is_streamed,
						 const char *reason)
{
	const CatalogTable *table = !withheld_is_in_use(config) ? NULL : user_table(relid);
	const char *name;

	if (table == NULL || withholding_excludes(config, table))
		return;
	name = catalog_qualified_name(table);
	if (is_streamed)
		withheld_note_sent(config, name, column_names(table));
	else if (reason != NULL)
		(void) withheld_note_layout(config, name, column_names(table));

	/* One that is unlogged for a time, say, stays suspected. */
	if (is_streamed || reason != NULL || table->is_partition)
		withheld_note_table(config, id_of(relid), name,
							reason != NULL ? WITHHOLDING_SUSPECTED : WITHHOLDING_NONE, reason);
}

void
withholding_note_draft(const StreamConfig *config)
{
	ListCell *cell;

	foreach(cell, !withheld_is_in_use(config) ? NIL : catalog_user_relations())
		(void) withholding_note_rules(config, ((CatalogTable *) lfirst(cell))->relid, NULL, false);
}
