/*
 * indexes.c
 *		Plans the target's secondary indexes.
 *
 * An index is named as at the source, followed by "_cdc_" and a hash of its attnums, prefixes and
 * directions.  That ending is its identity: it marks the index as the bridge's, and outlasts the
 * renaming of a column or of the index.
 */
#include "postgres.h"

#include "common/hashfn.h"

#include "core/text.h"
#include "mysql/column_type.h"
#include "mysql/quote.h"
#include "to_mysql/schema/draft.h"
#include "to_mysql/schema/indexes.h"
#include "to_mysql/schema/key_parts.h"

#define MARK "_cdc_"
#define HASH_DIGITS 8
#define ENDING_LENGTH (sizeof(MARK) - 1 + HASH_DIGITS)
#define MAX_STEM_LENGTH (64 - ENDING_LENGTH)

/* Of a TEXT or BLOB column: 191 characters. */
#define PREFIX_BYTES 764

/* Enough to tell most rows apart, and few enough to keep writes cheap. */
#define ROW_LOOKUP_COLUMNS 8

static const char *
name_ending(const char *name)
{
	size_t length = strlen(name);
	const char *ending = name + length - Min(length, ENDING_LENGTH);

	if (!starts_with(ending, MARK) ||
		strspn(ending + strlen(MARK), "0123456789abcdef") != HASH_DIGITS)
		return NULL;
	return ending;
}

bool
index_is_ours(const char *name)
{
	return name_ending(name) != NULL;
}

char *
index_stem(const char *name)
{
	return pnstrdup(name, strlen(name) - ENDING_LENGTH);
}

bool
index_is_same(const char *name, const char *other)
{
	const char *ending = name_ending(name);
	const char *other_ending = name_ending(other);

	return ending != NULL && other_ending != NULL && strcmp(ending, other_ending) == 0;
}

const ShapeIndex *
index_in_shape(const Shape *shape, const char *name)
{
	ListCell *cell;

	foreach(cell, shape->indexes)
		if (index_is_same(name, ((const ShapeIndex *) lfirst(cell))->name))
			return lfirst(cell);
	return NULL;
}

static char *
index_name(const char *source_name, uint32 hash)
{
	char stem[MAX_STEM_LENGTH + 1] = {0};
	size_t length = 0;

	for (const char *c = source_name; *c != '\0' && length < MAX_STEM_LENGTH; c++)
		if (!IS_HIGHBIT_SET(*c))
			stem[length++] = (char) (isalnum((unsigned char) *c) ? *c : '_');
	return psprintf("%s" MARK "%08x", stem, hash);
}

static bool
is_indexable(const ShapeColumn *column)
{
	const ColumnType *type = column_type_parse(column->target_type);

	return type->kind != COLUMN_JSON && column_type_key_bytes(type) != 0;
}

static KeyPart
index_part(const ColumnType *type)
{
	int bytes = column_type_key_bytes(type);

	if (bytes < 0)
		return (KeyPart){(int) Min(type->length / 4 * 4, PREFIX_BYTES), true};
	return (KeyPart){bytes, type->kind == COLUMN_CHAR || type->kind == COLUMN_VARCHAR ||
								type->kind == COLUMN_BINARY || type->kind == COLUMN_VARBINARY};
}

/* How many of its leading columns the target can index; none unless all of them are streamed. */
static int
usable_columns(const Shape *shape, const CatalogIndex *source)
{
	int usable = Min(source->ncolumns, MAX_KEY_PARTS);

	for (int i = 0; i < source->ncolumns; i++)
	{
		const ShapeColumn *column = shape_column(shape, source->columns[i]);

		if (column == NULL)
			return 0;
		if (!is_indexable(column))
			usable = Min(usable, i);
	}
	return usable;
}

static ShapeIndex *
plan_index(const Shape *shape, const CatalogIndex *source, int count)
{
	ShapeIndex *index = palloc0(sizeof(ShapeIndex));
	const ColumnType *types[MAX_KEY_PARTS];
	KeyPart parts[MAX_KEY_PARTS];
	int32 identity[MAX_KEY_PARTS][3];
	StringInfoData sql;

	for (int i = 0; i < count; i++)
	{
		types[i] = column_type_parse(shape_column(shape, source->columns[i])->target_type);
		parts[i] = index_part(types[i]);
	}
	(void) key_parts_fit(parts, count);
	initStringInfo(&sql);
	for (int i = 0; i < count; i++)
	{
		int prefix = parts[i].bytes == column_type_key_bytes(types[i])
						 ? 0
						 : parts[i].bytes / (column_type_has_collation(types[i]) ? 4 : 1);

		appendStringInfoString(&sql, i > 0 ? ", " : "");
		append_name(&sql, shape_column(shape, source->columns[i])->target_name);
		if (prefix > 0)
			appendStringInfo(&sql, "(%d)", prefix);
		appendStringInfoString(&sql, source->descending[i] ? " DESC" : "");
		identity[i][0] = source->columns[i];
		identity[i][1] = prefix;
		identity[i][2] = source->descending[i];
	}
	index->name = index_name(source->name, hash_bytes((const unsigned char *) identity,
													  count * (int) sizeof(identity[0])));
	index->columns = text_from_utf8(sql.data, sql.len);
	pfree(sql.data);
	return index;
}

static bool
repeats_key(const Shape *shape, const CatalogIndex *source)
{
	for (int i = 0; i < source->ncolumns; i++)
		if (i >= shape->nkeys || source->descending[i] ||
			shape->columns[shape->keys[i]].attnum != source->columns[i])
			return false;
	return true;
}

/* Returns whether the target will have such an index. */
static bool
add_index(Shape *shape, const CatalogIndex *source, bool finds_rows)
{
	int count = usable_columns(shape, source);
	ShapeIndex *index;
	ShapeIndex *same;

	if (count == 0 || list_length(shape->indexes) >= MAX_INDEXES - 1)
		return false;
	if (repeats_key(shape, source))
		return true;
	index = plan_index(shape, source, count);
	same = unconstify(ShapeIndex *, index_in_shape(shape, index->name));
	if (same == NULL)
		shape->indexes = lappend(shape->indexes, index);
	(same ? same : index)->finds_rows |= finds_rows;
	return true;
}

/* A change to a table without a key finds its row by all of the old values. */
static void
add_row_lookup(Shape *shape)
{
	CatalogIndex lookup = {.name = ROW_LOOKUP_INDEX};

	for (int i = 0; i < shape->ncolumns && lookup.ncolumns < ROW_LOOKUP_COLUMNS; i++)
		if (is_indexable(&shape->columns[i]))
			lookup.columns[lookup.ncolumns++] = shape->columns[i].attnum;
	(void) add_index(shape, &lookup, true);
}

void
draft_indexes(Draft *draft)
{
	Shape *shape = draft->shape;
	Bitmapset *unindexed = draft->partition_columns;
	bool finds_rows = shape->nkeys > 0;
	int attnum = -1;
	ListCell *cell;

	foreach(cell, draft->source_indexes)
	{
		const CatalogIndex *source = lfirst(cell);

		if (source->plain && add_index(shape, source, source->primary && shape->nkeys == 0))
		{
			unindexed = bms_del_member(unindexed, source->columns[0]);
			finds_rows |= source->primary;
		}
	}
	if (!finds_rows && draft->logs_whole_rows)
		add_row_lookup(shape);
	while ((attnum = bms_next_member(unindexed, attnum)) >= 0)
		(void) add_index(shape,
						 &(CatalogIndex){.name = PARTITION_INDEX,
										 .ncolumns = 1,
										 .columns = {(AttrNumber) attnum}},
						 false);
}
