/*
 * shape.c
 *		Looks into a shape, stores it and loads it.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "common/hashfn.h"
#include "utils/builtins.h"

#include "core/json.h"
#include "core/signature.h"
#include "core/sorted_list.h"
#include "mysql/column_type.h"
#include "to_mysql/schema/shape.h"

static int
compare_attnum(const void *attnum, const void *column)
{
	return *(const AttrNumber *) attnum - ((const ShapeColumn *) column)->attnum;
}

const ShapeColumn *
shape_column(const Shape *shape, AttrNumber attnum)
{
	return bsearch(&attnum, shape->columns, shape->ncolumns, sizeof(ShapeColumn), compare_attnum);
}

static int
compare_relid(const void *relid, const void *cell)
{
	return oid_cmp(relid, &((ShapeLeaf *) lfirst((const ListCell *) cell))->relid);
}

const ShapeLeaf *
shape_leaf(const Shape *shape, Oid relid)
{
	return sorted_list_find(shape->leaves, &relid, compare_relid);
}

bool
shape_in_key(const Shape *shape, int position)
{
	for (int i = 0; i < shape->nkeys; i++)
		if (shape->keys[i] == position)
			return true;
	return false;
}

uint64
shape_layout_hash(const Shape *shape)
{
	StringInfoData text;
	uint64 hash;

	initStringInfo(&text);
	for (int i = 0; i < shape->ncolumns; i++)
	{
		const ShapeColumn *column = &shape->columns[i];

		json_put_int(&text, NULL, column->attnum);
		json_put_string(&text, NULL, column->target_name);
		json_put_string(&text, NULL, column->target_type);
		json_put_bool(&text, NULL, column->target_not_null);
	}
	for (int i = 0; i < shape->nkeys; i++)
		json_put_int(&text, NULL, shape->keys[i]);
	hash = hash_bytes_extended((const unsigned char *) text.data, text.len, 0);
	pfree(text.data);
	return hash;
}

static void
column_to_json(StringInfo out, const ShapeColumn *column)
{
	json_put_int(out, "attnum", column->attnum);
	json_put_string(out, "name", column->name);
	json_put_int(out, "type", column->type);
	json_put_int(out, "typmod", column->typmod);
	json_put_string(out, "source_type", column->source_type);
	json_put_strings(out, "marks", column->type_marks);
	json_put_string(out, "target_name", column->target_name);
	json_put_string(out, "target_type", column->target_type);
	json_put_bool(out, "not_null", column->target_not_null);
	json_put_int(out, "unfit_values", column->unfit_values);
}

static void
index_to_json(StringInfo out, const void *item)
{
	const ShapeIndex *index = item;

	json_put_string(out, "name", index->name);
	json_put_string(out, "columns", index->columns);
	json_put_bool(out, "finds_rows", index->finds_rows);
}

static void
leaf_to_json(StringInfo out, const void *item)
{
	const ShapeLeaf *leaf = item;

	json_put_int(out, "relid", leaf->relid);
	json_put_int(out, "filenode", leaf->filenode);
	json_put_int(out, "attachment", leaf->attachment);
	json_put_string(out, "predicate", leaf->predicate);
}

static void
withheld_to_json(StringInfo out, const void *item)
{
	const ShapeWithheld *withheld = item;

	json_put_int(out, "attnum", withheld->attnum);
	json_put_string(out, "pattern", withheld->pattern);
}

static void
list_to_json(StringInfo out, const char *key, List *items, void (*put)(StringInfo, const void *))
{
	ListCell *cell;

	json_open(out, key, '[');
	foreach(cell, items)
	{
		json_open(out, NULL, '{');
		put(out, lfirst(cell));
		json_close(out, '}');
	}
	json_close(out, ']');
}

void
shape_to_json(StringInfo out, const char *key, const Shape *shape)
{
	json_open(out, key, '{');
	json_put_int(out, "relid", shape->relid);
	json_put_string(out, "name", shape->name);
	json_put_string(out, "target_name", shape->target_name);
	json_open(out, "columns", '[');
	for (int i = 0; i < shape->ncolumns; i++)
	{
		json_open(out, NULL, '{');
		column_to_json(out, &shape->columns[i]);
		json_close(out, '}');
	}
	json_close(out, ']');
	json_open(out, "key", '[');
	for (int i = 0; i < shape->nkeys; i++)
	{
		json_open(out, NULL, '{');
		json_put_int(out, "position", shape->keys[i]);
		json_close(out, '}');
	}
	json_close(out, ']');
	if (shape->key_cursor != KEY_CURSOR_USABLE)
		json_put_int(out, "key_cursor", shape->key_cursor);
	list_to_json(out, "indexes", shape->indexes, index_to_json);
	list_to_json(out, "leaves", shape->leaves, leaf_to_json);
	list_to_json(out, "withheld", shape->withheld, withheld_to_json);
	json_put_string(out, "row_filter", shape->row_filter);
	json_close(out, '}');
}

static void
require(bool holds, const char *key)
{
	if (!holds)
		ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
				errmsg("the stored description of a table is damaged at \"%s\"", key));
}

static char *
get_string(JsonbContainer *object, const char *key)
{
	char *value = json_get_string(object, key);

	require(value != NULL, key);
	return value;
}

static int64
get_int(JsonbContainer *object, const char *key, int64 least, int64 most)
{
	int64 value = json_get_int(object, key);

	require(value >= least && value <= most, key);
	return value;
}

static void
column_from_json(JsonbContainer *object, ShapeColumn *column, AttrNumber previous)
{
	column->attnum = (AttrNumber) get_int(object, "attnum", previous + 1, MaxHeapAttributeNumber);
	column->name = get_string(object, "name");
	column->type = (Oid) get_int(object, "type", 1, PG_UINT32_MAX);
	column->typmod = (int32) get_int(object, "typmod", PG_INT32_MIN, PG_INT32_MAX);
	column->source_type = get_string(object, "source_type");
	column->type_marks = json_get_strings(object, "marks");
	column->target_name = get_string(object, "target_name");
	column->target_type = get_string(object, "target_type");
	require(column_type_parse(column->target_type) != NULL, "target_type");
	column->target_not_null = json_get_bool(object, "not_null");
	column->unfit_values = (UnfitPolicy) get_int(object, "unfit_values", UNFIT_STOP, UNFIT_NULL);
}

static void *
index_from_json(JsonbContainer *object)
{
	ShapeIndex *index = palloc(sizeof(ShapeIndex));

	index->name = get_string(object, "name");
	index->columns = get_string(object, "columns");
	index->finds_rows = json_get_bool(object, "finds_rows");
	return index;
}

static void *
leaf_from_json(JsonbContainer *object)
{
	ShapeLeaf *leaf = palloc(sizeof(ShapeLeaf));

	leaf->relid = (Oid) get_int(object, "relid", 1, PG_UINT32_MAX);
	leaf->filenode = (Oid) get_int(object, "filenode", 0, PG_UINT32_MAX);
	leaf->attachment = (uint32) get_int(object, "attachment", 0, PG_UINT32_MAX);
	leaf->predicate = json_get_string(object, "predicate");
	return leaf;
}

static void *
withheld_from_json(JsonbContainer *object)
{
	ShapeWithheld *withheld = palloc(sizeof(ShapeWithheld));

	withheld->attnum = (AttrNumber) get_int(object, "attnum", 1, MaxHeapAttributeNumber);
	withheld->pattern = get_string(object, "pattern");
	return withheld;
}

static List *
list_from_json(JsonbContainer *object, const char *key, void *(*get)(JsonbContainer *) )
{
	List *items = json_get_objects(object, key);
	ListCell *cell;

	foreach(cell, items)
		lfirst(cell) = get(lfirst(cell));
	return items;
}

Shape *
shape_from_json(JsonbContainer *object)
{
	Shape *shape = palloc0(sizeof(Shape));
	List *columns;
	List *keys;

	require(object != NULL, "shape");
	columns = json_get_objects(object, "columns");
	keys = json_get_objects(object, "key");
	require(columns != NIL, "columns");
	require(list_length(keys) <= Min(list_length(columns), INDEX_MAX_KEYS), "key");
	shape->relid = (Oid) get_int(object, "relid", 1, PG_UINT32_MAX);
	shape->name = get_string(object, "name");
	shape->target_name = get_string(object, "target_name");
	shape->ncolumns = list_length(columns);
	shape->columns = palloc0(shape->ncolumns * sizeof(ShapeColumn));
	for (int i = 0; i < shape->ncolumns; i++)
		column_from_json(list_nth(columns, i), &shape->columns[i],
						 (AttrNumber) (i > 0 ? shape->columns[i - 1].attnum : 0));
	shape->nkeys = list_length(keys);
	shape->keys = palloc(shape->nkeys * sizeof(int));
	for (int i = 0; i < shape->nkeys; i++)
		shape->keys[i] = (int) get_int(list_nth(keys, i), "position", 0, shape->ncolumns - 1);
	shape->key_cursor =
		(KeyCursor) get_int(object, "key_cursor", KEY_CURSOR_USABLE, KEY_CURSOR_UNREADABLE);
	shape->indexes = list_from_json(object, "indexes", index_from_json);
	shape->leaves = list_from_json(object, "leaves", leaf_from_json);
	shape->withheld = list_from_json(object, "withheld", withheld_from_json);
	shape->row_filter = json_get_string(object, "row_filter");
	return shape;
}

char *
shape_signature(const StreamConfig *config, const char *json)
{
	return signature_of(config->signing_key, json);
}

bool
shape_is_signed(const StreamConfig *config, const char *json, const char *signature)
{
	return json != NULL && signature != NULL &&
		   strcmp(signature, shape_signature(config, json)) == 0;
}
