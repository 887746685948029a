/*
 * leaves.c
 *		Finds the relations that hold a table's rows, and tells their rows apart at the target.
 *
 * A leaf's predicate lets its rows be deleted without touching the others'.  A wrong one would
 * delete the wrong rows, and a missing one only costs a fresh copy, so there is one only where
 * MySQL is sure to compare as PostgreSQL does.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/pg_class.h"
#include "catalog/pg_partitioned_table.h"
#include "catalog/pg_type.h"
#include "commands/defrem.h"
#include "miscadmin.h"
#include "nodes/parsenodes.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "mysql/quote.h"
#include "to_mysql/schema/draft.h"
#include "to_mysql/schema/selection.h"
#include "to_mysql/schema/type_map.h"
#include "to_mysql/schema/withholding.h"
#include "to_mysql/values/encode.h"

/* The columns that one partitioned table is split by; none if MySQL cannot compare them all. */
typedef struct SplitKey
{
	int ncolumns;
	const ShapeColumn *columns[PARTITION_MAX_KEYS];
} SplitKey;

static bool
type_compares_alike(const ShapeColumn *column, bool ordered, Oid collation)
{
	switch (column->type)
	{
		case BOOLOID:
		case INT2OID:
		case INT4OID:
		case INT8OID:
		case DATEOID:
		case TIMEOID:
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
		case UUIDOID:
			return true;
		case NUMERICOID:
			return type_map(column).characters == 0;
		case TEXTOID:
		case VARCHAROID:
			return !ordered && get_collation_isdeterministic(collation);
		default:
			return !ordered && type_is_enum(column->type);
	}
}

static bool
compares_alike(const Draft *draft, const ShapeColumn *column, bool ordered, Oid opclass,
			   Oid collation)
{
	const ColumnRule *rule = config_column_rule(draft->config, draft->shape->relid, column->attnum);
	Oid input = get_opclass_input_type(opclass);

	if (rule != NULL && rule->target_type != NULL)
		return false;
	if (column->unfit_values != UNFIT_STOP && type_map_can_be_unfit(column) &&
		!shape_in_key(draft->shape, (int) (column - draft->shape->columns)))
		return false;
	return opclass < FirstNormalObjectId &&
		   (input == column->type || input == ANYENUMOID || input == TEXTOID) &&
		   type_compares_alike(column, ordered, collation);
}

static const oidvector *
partition_oids(HeapTuple tuple, AttrNumber field)
{
	bool isnull;

	return (oidvector *) DatumGetPointer(SysCacheGetAttr(PARTRELID, tuple, field, &isnull));
}

static SplitKey
read_split_key(const Draft *draft, Oid relid)
{
	HeapTuple tuple = SearchSysCacheCopy1(PARTRELID, ObjectIdGetDatum(relid));
	const FormData_pg_partitioned_table *form;
	SplitKey key = {0};

	if (tuple == NULL)
		return key;
	form = (Form_pg_partitioned_table) GETSTRUCT(tuple);
	for (int i = 0; i < form->partnatts; i++)
	{
		const char *name = get_attname(relid, form->partattrs.values[i], true);

		if (name != NULL)
			key.columns[i] = shape_column(draft->shape, get_attnum(draft->shape->relid, name));
		if (key.columns[i] == NULL || form->partstrat == PARTITION_STRATEGY_HASH ||
			!compares_alike(
				draft, key.columns[i], form->partstrat == PARTITION_STRATEGY_RANGE,
				partition_oids(tuple, Anum_pg_partitioned_table_partclass)->values[i],
				partition_oids(tuple, Anum_pg_partitioned_table_partcollation)->values[i]))
			return key;
	}
	key.ncolumns = form->partnatts;
	return key;
}

static const PartitionBoundSpec *
read_bound(Oid relid)
{
	HeapTuple tuple = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(relid));
	bool isnull = true;
	Datum bound = tuple ? SysCacheGetAttr(RELOID, tuple, Anum_pg_class_relpartbound, &isnull) : 0;

	return isnull ? NULL : stringToNode(TextDatumGetCString(bound));
}

/*
 * That the key's columns, from the given one on, are at or above a lower bound, or below an upper.
 * Like all that follows it gives UTF-8, and NULL if a bound has no literal.
 */
static char *
range_side(const SplitKey *key, List *bounds, int from, bool lower)
{
	const PartitionRangeDatum *bound = list_nth(bounds, from);
	const char *name = quoted_name(key->columns[from]->target_name);
	const char *literal;
	const char *rest;

	if (bound->kind != PARTITION_RANGE_DATUM_VALUE)
		return pstrdup((bound->kind == PARTITION_RANGE_DATUM_MINVALUE) == lower ? "TRUE" : "FALSE");
	literal = encode_planned(key->columns[from], castNode(Const, bound->value)->constvalue);
	if (literal == NULL)
		return NULL;
	if (from == key->ncolumns - 1)
		return psprintf("%s %s %s", name, lower ? ">=" : "<", literal);
	rest = range_side(key, bounds, from + 1, lower);
	return rest == NULL ? NULL
						: psprintf("(%s %s %s OR (%s = %s AND %s))", name, lower ? ">" : "<",
								   literal, name, literal, rest);
}

static char *
range_condition(const SplitKey *key, const PartitionBoundSpec *bound)
{
	const char *lower = range_side(key, bound->lowerdatums, 0, true);
	const char *upper = range_side(key, bound->upperdatums, 0, false);
	char *condition;

	if (lower == NULL || upper == NULL)
		return NULL;
	condition = psprintf("%s AND %s", lower, upper);
	for (int i = 0; i < key->ncolumns; i++)
		condition =
			psprintf("%s AND %s IS NOT NULL", condition, quoted_name(key->columns[i]->target_name));
	return condition;
}

static char *
list_condition(const ShapeColumn *column, const PartitionBoundSpec *bound)
{
	const char *name = quoted_name(column->target_name);
	StringInfoData values;
	bool takes_null = false;
	ListCell *cell;

	initStringInfo(&values);
	foreach(cell, bound->listdatums)
	{
		const Const *value = lfirst(cell);
		const char *literal = value->constisnull ? "" : encode_planned(column, value->constvalue);

		if (literal == NULL)
			return NULL;
		if (value->constisnull)
			takes_null = true;
		else
			appendStringInfo(&values, "%s%s", values.len > 0 ? ", " : "", literal);
	}
	if (values.len == 0)
		return psprintf("%s IS NULL", name);
	return takes_null ? psprintf("(%s IN (%s) OR %s IS NULL)", name, values.data, name)
					  : psprintf("%s IN (%s)", name, values.data);
}

static char *
bound_condition(const SplitKey *key, const PartitionBoundSpec *bound)
{
	return bound->strategy == PARTITION_STRATEGY_LIST ? list_condition(key->columns[0], bound)
													  : range_condition(key, bound);
}

/* The default partition has the rows that no other takes. */
static char *
default_condition(const SplitKey *key, List *siblings)
{
	StringInfoData others;
	ListCell *cell;

	initStringInfo(&others);
	foreach(cell, siblings)
	{
		const PartitionBoundSpec *bound = read_bound(lfirst_oid(cell));
		const char *condition;

		if (bound == NULL || bound->is_default)
			continue;
		condition = bound_condition(key, bound);
		if (condition == NULL)
			return NULL;
		appendStringInfo(&others, "%s(%s)", others.len > 0 ? " OR " : "", condition);
	}
	return others.len > 0 ? psprintf("(%s) IS NOT TRUE", others.data) : pstrdup("TRUE");
}

/* within is the parent's predicate: empty at the top, and NULL if it has none. */
static char *
partition_predicate(const SplitKey *key, Oid relid, List *siblings, const char *within)
{
	const PartitionBoundSpec *bound = within && key->ncolumns > 0 ? read_bound(relid) : NULL;
	const char *own;

	if (bound == NULL)
		return NULL;
	own = bound->is_default ? default_condition(key, siblings) : bound_condition(key, bound);
	return own != NULL ? psprintf("%s%s%s", within, within[0] != '\0' ? " AND " : "", own) : NULL;
}

static void
check_partition(Draft *draft, const CatalogTable *partition)
{
	const char *name = catalog_qualified_name(partition);
	const char *leave_out =
		draft->publication != NULL
			? "publish the other partitions by themselves"
			: psprintf("leave it out with exclude => ARRAY[%s]", quote_literal_cstr(name));
	PublishedTable published = publication_table(draft->publication, partition);

	if (partition->kind == RELKIND_FOREIGN_TABLE)
		draft_refuse(draft, ERRCODE_FEATURE_NOT_SUPPORTED, psprintf("Detach it, or %s.", leave_out),
					 "partition %s is a foreign table, whose changes are not logged", name);
	else if (partition->persistence != RELPERSISTENCE_PERMANENT)
		draft_refuse(draft, ERRCODE_FEATURE_NOT_SUPPORTED,
					 psprintf("Run ALTER TABLE %s SET LOGGED; or %s.", name, leave_out),
					 "partition %s is unlogged", name);
	if (draft->publication != NULL && !draft->publication->pubviaroot &&
		(published.row_filter != NULL || published.columns != NULL))
		draft_refuse(
			draft, ERRCODE_FEATURE_NOT_SUPPORTED,
			psprintf("Run ALTER PUBLICATION %s SET (publish_via_partition_root = true); and "
					 "give the row filter or column list to %s.",
					 quote_identifier(draft->publication->name), draft->shape->name),
			"partition %s has a row filter or column list of its own", name);
}

static void
check_access_method(Draft *draft, const CatalogTable *leaf)
{
	const char *name = catalog_qualified_name(leaf);
	const char *method;

	if (leaf->kind != RELKIND_RELATION || catalog_am_writes_heap(leaf->access_method))
		return;
	method = get_am_name(leaf->access_method);
	draft_refuse(
		draft, ERRCODE_FEATURE_NOT_SUPPORTED,
		draft_exclude_hint(draft, psprintf("Run ALTER TABLE %s SET ACCESS METHOD heap", name)),
		"%s uses access method \"%s\", whose changes cannot be decoded",
		leaf->relid == draft->table->relid ? "it" : psprintf("partition %s", name),
		method != NULL ? method : "?");
}

static void
add_leaf(Draft *draft, const CatalogTable *table, const char *predicate)
{
	ShapeLeaf *leaf = palloc0(sizeof(ShapeLeaf));

	check_access_method(draft, table);
	leaf->relid = table->relid;
	leaf->filenode = table->filenode;
	leaf->attachment = catalog_attachment(table->relid, draft->table->relid);
	if (predicate != NULL)
		leaf->predicate = string_from_utf8(predicate);
	draft->shape->leaves = lappend(draft->shape->leaves, leaf);
	draft->logs_whole_rows |= table->identity == REPLICA_IDENTITY_FULL;
}

static void
add_partitions(Draft *draft, Oid parent, const char *within)
{
	SplitKey key = within != NULL ? read_split_key(draft, parent) : (SplitKey){0};
	List *children = catalog_children(parent);
	ListCell *cell;

	check_stack_depth();
	foreach(cell, children)
	{
		const CatalogTable *child = catalog_table(lfirst_oid(cell));
		const char *predicate;

		CHECK_FOR_INTERRUPTS();
		if (child == NULL || withholding_excludes(draft->config, child))
			continue;
		withholding_check_partition(draft, child);
		predicate = partition_predicate(&key, child->relid, children, within);
		if (child->kind == RELKIND_PARTITIONED_TABLE)
			add_partitions(draft, child->relid, predicate);
		else
		{
			check_partition(draft, child);
			add_leaf(draft, child, predicate);
			if (predicate != NULL && key.columns[0] != NULL)
				draft->partition_columns =
					bms_add_member(draft->partition_columns, key.columns[0]->attnum);
		}
	}
}

static int
compare_leaves(const ListCell *a, const ListCell *b)
{
	return oid_cmp(&((ShapeLeaf *) lfirst(a))->relid, &((ShapeLeaf *) lfirst(b))->relid);
}

void
draft_leaves(Draft *draft)
{
	if (draft->table->kind != RELKIND_PARTITIONED_TABLE)
	{
		add_leaf(draft, draft->table, NULL);
		return;
	}

	/* Predicates need sound names and types. */
	add_partitions(draft, draft->table->relid, draft->problems == NIL ? "" : NULL);
	list_sort(draft->shape->leaves, compare_leaves);
}
