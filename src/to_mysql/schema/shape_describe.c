/*
 * shape_describe.c
 *		Reads a table's streamed columns and its key, and leads a draft through the other steps.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_attribute.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "compat.h"
#include "core/problem.h"
#include "to_mysql/schema/draft.h"
#include "to_mysql/schema/type_marks.h"
#include "to_mysql/schema/withholding.h"

void
draft_refuse(Draft *draft, int sqlstate, const char *hint, const char *format, ...)
{
	char reason[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(reason, sizeof(reason), format, arguments);
	va_end(arguments);
	problem_error(&draft->problems, sqlstate, draft->shape->name, hint,
				  "cannot stream table %s: %s", draft->shape->name, reason);
}

char *
draft_set_column_hint(const Draft *draft, const char *column, const char *argument)
{
	return shape_rule_hint(draft->config, "set_column", draft->shape->name,
						   psprintf("%s, %s", quote_literal_cstr(column), argument));
}

char *
draft_exclude_hint(const Draft *draft, const char *remedy)
{
	if (draft->publication != NULL)
		return psprintf("%s, or take the table out of the publication.", remedy);
	return psprintf("%s, or leave the table out with exclude => ARRAY[%s] or "
					"cdc_bridge.remove_table.",
					remedy, quote_literal_cstr(draft->shape->name));
}

char *
shape_rule_hint(const StreamConfig *config, const char *function, const char *table,
				const char *arguments)
{
	return psprintf("%s: SELECT cdc_bridge.%s(%s, %s, %s);",
					config->is_proposal ? "Create the stream with start => false, then run" : "Run",
					function, quote_literal_cstr(config->name), quote_literal_cstr(table),
					arguments);
}

/* The same under any search_path. */
static char *
type_name(Oid type, int32 typmod)
{
	bits16 flags = FORMAT_TYPE_TYPEMOD_GIVEN | FORMAT_TYPE_ALLOW_INVALID;

	return format_type_extended(
		type, typmod, type < FirstGenbkiObjectId ? flags : flags | FORMAT_TYPE_FORCE_QUALIFY);
}

/* Leaves target_type NULL unless the user chose one. */
static void
add_column(Draft *draft, const FormData_pg_attribute *attribute)
{
	Shape *shape = draft->shape;
	ShapeColumn *column = &shape->columns[shape->ncolumns++];
	const ColumnRule *rule = config_column_rule(draft->config, shape->relid, attribute->attnum);

	column->attnum = attribute->attnum;
	column->name = pstrdup(NameStr(attribute->attname));
	column->typmod = attribute->atttypmod;
	column->type = getBaseTypeAndTypmod(attribute->atttypid, &column->typmod);
	column->source_type = type_name(attribute->atttypid, attribute->atttypmod);
	column->type_marks = type_marks_read(column->type);
	column->target_name = pstrdup(rule && rule->target_name ? rule->target_name : column->name);
	column->target_type = rule ? rule->target_type : NULL;
	column->target_not_null =
		attribute->attnotnull && compat_not_null_is_valid(shape->relid, attribute->attnum);
	column->unfit_values = rule && rule->unfit_values != UNFIT_INHERIT
							   ? rule->unfit_values
							   : draft->config->options.unfit_values;
	if (attribute->attgenerated == ATTRIBUTE_GENERATED_VIRTUAL)
		draft_refuse(draft, ERRCODE_FEATURE_NOT_SUPPORTED,
					 psprintf("Add %s.%s to the option exclude_columns.", shape->name,
							  quote_identifier(column->name)),
					 "column \"%s\" is a virtual generated column, whose values are never logged",
					 column->name);
}

static void
read_columns(Draft *draft, const Bitmapset *published, const Shape *previous)
{
	draft->shape->columns = palloc0(draft->table->natts * sizeof(ShapeColumn));
	for (int attnum = 1; attnum <= draft->table->natts; attnum++)
	{
		HeapTuple tuple = SearchSysCacheCopyAttNum(draft->table->relid, (int16) attnum);
		const FormData_pg_attribute *attribute;

		if (tuple == NULL)
			continue;
		attribute = (Form_pg_attribute) GETSTRUCT(tuple);
		if (!withholding_column(draft, attribute, previous) &&
			(published == NULL || bms_is_member(attnum, published)))
			add_column(draft, attribute);
		heap_freetuple(tuple);
	}
	if (draft->shape->ncolumns == 0)
		draft_refuse(draft, ERRCODE_INVALID_TABLE_DEFINITION,
					 draft_exclude_hint(draft, "Stream at least one column"),
					 "it has no column to stream");
}

static void
add_key_column(Draft *draft, const ShapeColumn *column)
{
	Shape *shape = draft->shape;

	shape->keys[shape->nkeys++] = (int) (column - shape->columns);
	if (!type_reads_back(column->type))
		shape->key_cursor = KEY_CURSOR_UNREADABLE;
	if (!compat_not_null_is_valid(shape->relid, column->attnum))
		draft_refuse(draft, ERRCODE_NOT_NULL_VIOLATION,
					 psprintf("Run ALTER TABLE %s ALTER %s SET NOT NULL;", shape->name,
							  quote_identifier(column->name)),
					 "key column \"%s\" may hold NULLs, because its NOT NULL is NOT VALID",
					 column->name);
}

static void
read_key(Draft *draft)
{
	const CatalogIndex *key = catalog_key(draft->table, draft->source_indexes);
	Shape *shape = draft->shape;

	shape->keys = palloc0(INDEX_MAX_KEYS * sizeof(int));
	for (int i = 0; key != NULL && i < key->ncolumns; i++)
	{
		const ShapeColumn *column = shape_column(shape, key->columns[i]);
		const char *name = get_attname(shape->relid, key->columns[i], true);

		if (column != NULL)
			add_key_column(draft, column);
		else if (name != NULL &&
				 withheld_column(draft->config, shape->name, name, NULL) == WITHHOLDING_SUSPECTED)
			draft_refuse(
				draft, ERRCODE_INVALID_COLUMN_REFERENCE,
				draft_set_column_hint(draft, quote_identifier(name),
									  psprintf("target_name => %s", quote_literal_cstr(name))),
				"key column \"%s\" resembles a withheld column", name);
		else
			draft_refuse(draft, ERRCODE_INVALID_COLUMN_REFERENCE,
						 draft_exclude_hint(draft, "Keep the key's columns out of exclude_columns "
												   "and in the publication's column list"),
						 "key column \"%s\" is not streamed", name != NULL ? name : "?");
	}
	if (key != NULL && !key->btree)
		shape->key_cursor = KEY_CURSOR_UNORDERED;
}

static Shape *
describe(const StreamConfig *config, Oid relid, const Shape *previous, List **problems)
{
	Draft draft = {.config = config,
				   .publication = publication_find(config->publication),
				   .table = catalog_table(relid),
				   .shape = palloc0(sizeof(Shape))};
	PublishedTable published;

	CHECK_FOR_INTERRUPTS();
	if (publication_report_missing(config->publication, problems))
		return NULL;
	if (draft.table == NULL)
	{
		problem_error(problems, ERRCODE_UNDEFINED_TABLE, psprintf("%u", relid), NULL,
					  "the table with OID %u no longer exists", relid);
		return NULL;
	}
	published = publication_table(draft.publication, draft.table);
	draft.source_indexes = catalog_indexes(relid);
	draft.shape->relid = relid;
	draft.shape->name = catalog_qualified_name(draft.table);
	draft.shape->row_filter = published.row_filter;
	read_columns(&draft, published.columns, previous);
	read_key(&draft);
	draft_names(&draft);
	draft_layout(&draft);
	draft_leaves(&draft);
	if (draft.problems != NIL)
	{
		*problems = list_concat(*problems, draft.problems);
		return NULL;
	}
	draft_indexes(&draft);
	return draft.shape;
}

Shape *
shape_describe(const StreamConfig *config, Oid relid, List **problems)
{
	return describe(config, relid, NULL, problems);
}

Shape *
shape_describe_again(const StreamConfig *config, const Shape *previous, List **problems)
{
	return describe(config, previous->relid, previous, problems);
}
