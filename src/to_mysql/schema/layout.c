/*
 * layout.c
 *		Gives each column a type, so that the table is within the limits of MySQL and InnoDB.
 *
 * Sizes are those of the worst row, not those that CREATE TABLE checks: both servers accept tables
 * for which they later refuse rows.  Text starts out as a TEXT type, the cheapest, and becomes
 * VARCHAR in the order of the columns while there is room.  So a column added to a full table is
 * the one that goes without.  wide_rows.c has the tables for which even the cheapest is too much.
 */
#include "postgres.h"

#include "catalog/pg_type.h"

#include "to_mysql/schema/draft.h"
#include "to_mysql/schema/key_parts.h"
#include "to_mysql/schema/type_map.h"

#define MAX_COLUMNS 1017
#define MAX_ROW_BYTES 65535
#define MAX_PAGE_BYTES 8126

/* A generated invisible key; in a page also the header, system columns and instant DDL's marks. */
#define ROW_OVERHEAD 10
#define PAGE_OVERHEAD 50

/* A value leaves the page only if its column can exceed 255 bytes, and then only above 40. */
#define MAX_INLINE_COLUMN_BYTES 255
#define OFF_PAGE_BYTES 41

/* MariaDB keeps a table's definition in 64 kB, less a header. */
#define MAX_DEFINITION_BYTES 65000
#define DEFINITION_COLUMN_BYTES 18
#define DEFINITION_CHECK_BYTES 24

typedef struct Room
{
	int row;
	int page;
} Room;

static Room
room_needed(const char *spelling, bool in_key)
{
	const ColumnType *type = column_type_parse(spelling);
	int bytes = column_type_key_bytes(type);
	Room room = {column_type_row_bytes(type), bytes};

	if (bytes < 0 || (bytes > MAX_INLINE_COLUMN_BYTES && !in_key))
		room.page = OFF_PAGE_BYTES;
	else if (type->kind == COLUMN_CHAR || type->kind == COLUMN_VARCHAR ||
			 type->kind == COLUMN_VARBINARY)
		room.page += bytes > MAX_INLINE_COLUMN_BYTES ? 2 : 1;
	return room;
}

/* The type table's type for a column, or a bounded one where a key cannot have that. */
static const char *
proposed_type(const Shape *shape, int position)
{
	const ShapeColumn *column = &shape->columns[position];
	const char *spelling = type_map(column).spelling;

	if (!shape_in_key(shape, position) || column_type_key_bytes(column_type_parse(spelling)) >= 0)
		return spelling;
	return column->type == BYTEAOID ? "VARBINARY(255)" : "VARCHAR(255)";
}

/* Puts the types that the user chose into their canonical spelling; forgets those that are none. */
static void
check_chosen_types(Draft *draft)
{
	for (int i = 0; i < draft->shape->ncolumns; i++)
	{
		ShapeColumn *column = &draft->shape->columns[i];
		const char *chosen = column->target_type;
		const ColumnType *type = chosen != NULL ? column_type_parse(chosen) : NULL;

		column->target_type = NULL;
		if (chosen == NULL)
			continue;
		if (type != NULL && (column_type_key_bytes(type) >= 0 || !shape_in_key(draft->shape, i)))
			column->target_type = type->spelling;
		else
			draft_refuse(draft, ERRCODE_INVALID_COLUMN_DEFINITION,
						 draft_set_column_hint(
							 draft, column->name,
							 psprintf("target_type => '%s'", proposed_type(draft->shape, i))),
						 "target type \"%s\" of column \"%s\" %s", chosen, column->name,
						 type == NULL ? "is not a MySQL type" : "cannot be part of a key");
	}
}

static KeyPart
key_part(const ShapeColumn *column)
{
	const ColumnType *type =
		column_type_parse(column->target_type ? column->target_type : type_map(column).spelling);
	int bytes = column_type_key_bytes(type);

	if (bytes < 0)
		return (KeyPart){MAX_KEY_BYTES, true};
	return (KeyPart){bytes, column->target_type == NULL && type->kind == COLUMN_VARCHAR};
}

static void
lay_out_key(Draft *draft)
{
	Shape *shape = draft->shape;
	KeyPart parts[INDEX_MAX_KEYS];

	for (int i = 0; i < shape->nkeys; i++)
		parts[i] = key_part(&shape->columns[shape->keys[i]]);
	if (shape->nkeys > MAX_KEY_PARTS)
		draft_refuse(draft, ERRCODE_TOO_MANY_COLUMNS,
					 draft_exclude_hint(draft,
										"Choose a narrower unique index with ALTER TABLE ... "
										"REPLICA IDENTITY USING INDEX"),
					 "its key has %d columns, and MySQL allows %d", shape->nkeys, MAX_KEY_PARTS);
	else if (!key_parts_fit(parts, shape->nkeys))
		draft_refuse(draft, ERRCODE_PROGRAM_LIMIT_EXCEEDED,
					 "Choose shorter types for the key's columns with cdc_bridge.set_column; a "
					 "character takes four bytes.",
					 "its key is longer than InnoDB's %d bytes", MAX_KEY_BYTES);
	for (int i = 0; i < shape->nkeys; i++)
	{
		ShapeColumn *column = &shape->columns[shape->keys[i]];

		if (column->target_type != NULL)
			continue;
		if (!parts[i].can_shrink)
			column->target_type = pstrdup(type_map(column).spelling);
		else if (column->type == BYTEAOID)
			column->target_type = psprintf("VARBINARY(%d)", parts[i].bytes);
		else
			column->target_type = psprintf("VARCHAR(%d)", Min(parts[i].bytes, MAX_KEY_BYTES) / 4);
	}
}

/* Of a column outside the key: the type that takes the least of a page. */
static const char *
cheapest_type(const ShapeColumn *column)
{
	MappedType mapped = type_map(column);

	return mapped.characters * 4 >= OFF_PAGE_BYTES ? type_map_text(mapped.characters)
												   : mapped.spelling;
}

/* What is left when each column that has no type yet takes its cheapest; negative if none is. */
static Room
room_left(const Shape *shape)
{
	int null_bytes = (shape->ncolumns + 7) / 8;
	Room left = {MAX_ROW_BYTES - ROW_OVERHEAD - null_bytes,
				 MAX_PAGE_BYTES - PAGE_OVERHEAD - null_bytes};

	for (int i = 0; i < shape->ncolumns; i++)
	{
		const ShapeColumn *column = &shape->columns[i];
		Room needed = room_needed(column->target_type ? column->target_type : cheapest_type(column),
								  shape_in_key(shape, i));

		left.row -= needed.row;
		left.page -= needed.page;
	}
	return left;
}

bool
shape_may_overflow_page(const Shape *shape)
{
	return room_left(shape).page < 0;
}

static void
lay_out_column(ShapeColumn *column, Room *left)
{
	const char *cheapest = cheapest_type(column);
	const char *best = type_map(column).spelling;
	Room counted = room_needed(cheapest, false);
	Room needed = room_needed(best, false);
	Room after = {left->row + counted.row - needed.row, left->page + counted.page - needed.page};
	bool fits = after.row >= 0 && after.page >= Min(left->page, 0);

	column->target_type = pstrdup(fits ? best : cheapest);
	if (fits)
		*left = after;
}

static void
check_room(Draft *draft, Room left)
{
	const char *remedy =
		"Name some columns in the option exclude_columns, give some a smaller type "
		"with cdc_bridge.set_column";

	if (draft->shape->ncolumns > MAX_COLUMNS)
		draft_refuse(draft, ERRCODE_TOO_MANY_COLUMNS,
					 draft_exclude_hint(draft, "Name some columns in the option exclude_columns"),
					 "it has %d columns, and InnoDB allows %d", draft->shape->ncolumns,
					 MAX_COLUMNS);
	else if (left.row < 0)
		draft_refuse(draft, ERRCODE_PROGRAM_LIMIT_EXCEEDED, draft_exclude_hint(draft, remedy),
					 "a row needs %d bytes, and MySQL allows %d", MAX_ROW_BYTES - left.row,
					 MAX_ROW_BYTES);
}

static void
check_definition(Draft *draft)
{
	size_t bytes = 0;

	for (int i = 0; i < draft->shape->ncolumns; i++)
	{
		const ShapeColumn *column = &draft->shape->columns[i];

		bytes += DEFINITION_COLUMN_BYTES + strlen(column->target_name);
		if (strcmp(column->target_type, "JSON") == 0)
			bytes += DEFINITION_CHECK_BYTES + 2 * strlen(column->target_name);
	}
	if (bytes > MAX_DEFINITION_BYTES)
		draft_refuse(draft, ERRCODE_PROGRAM_LIMIT_EXCEEDED,
					 draft_exclude_hint(draft, "Name some columns in the option exclude_columns"),
					 "the names of its columns are too long in all for MariaDB's table definition");
}

void
draft_layout(Draft *draft)
{
	Shape *shape = draft->shape;
	Room left;

	check_chosen_types(draft);
	lay_out_key(draft);
	left = room_left(shape);
	check_room(draft, left);
	for (int i = 0; i < shape->ncolumns; i++)
	{
		ShapeColumn *column = &shape->columns[i];

		if (column->target_type == NULL)
			lay_out_column(column, &left);

		/* A key's values are never replaced; any other's may be, by NULL. */
		if (shape_in_key(shape, i))
			column->target_not_null = true;
		else if (column->unfit_values != UNFIT_STOP && type_map_can_be_unfit(column))
			column->target_not_null = false;
	}
	check_definition(draft);
}
