/*
 * type_map.h
 *		The MySQL type for each PostgreSQL type, before a table's limits are considered.
 */
#ifndef CDC_TYPE_MAP_H
#define CDC_TYPE_MAP_H

#include "mysql/column_type.h"
#include "to_mysql/schema/shape.h"

/* The length of text that has no bound: what LONGTEXT holds. */
#define UNBOUNDED (PG_UINT32_MAX / 4)

typedef struct MappedType
{
	const char *spelling;
	int64 characters; /* if values go as text, the most that one has; else 0 */
	bool has_unfit_values; /* although the type is this one */
} MappedType;

extern MappedType type_map(const ShapeColumn *column);

/* The smallest TEXT type for text of that length. */
extern const char *type_map_text(int64 characters);

/* Whether the type takes all text of that length, and gives it back the same. */
extern bool type_map_holds_text(const ColumnType *type, int64 characters);

/* Whether the source's column can hold a value that the planned type cannot. */
extern bool type_map_can_be_unfit(const ShapeColumn *column);

#endif
