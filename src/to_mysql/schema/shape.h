/*
 * shape.h
 *		A source table as the stream sees it, with the layout planned for it at the target.
 *
 * Shapes are read from the catalogs through the caches and systable scans alone, with no lock on a
 * user's table and no SQL, so that the same code works under a historic snapshot.  They do not
 * depend on which server the target is.  Strings are in the database's encoding.
 */
#ifndef CDC_SHAPE_H
#define CDC_SHAPE_H

#include "lib/stringinfo.h"
#include "utils/jsonb.h"

#include "model/config.h"

typedef struct ShapeColumn
{
	AttrNumber attnum; /* in the table itself; a partition's may differ, and is found by name */
	char *name;
	Oid type; /* below all domains */
	int32 typmod;
	char *source_type; /* as format_type gives it */

	/*
	 * Of char *: one mark for each enum label, composite type and named object that the values'
	 * text depends on.  When a mark goes away, stored values read differently although no row was
	 * written.
	 */
	List *type_marks;
	char *target_name;
	char *target_type; /* without character set or collation */
	bool target_not_null;
	UnfitPolicy unfit_values; /* never UNFIT_INHERIT */
} ShapeColumn;

/* A secondary index at the target.  Its name changes whenever its columns or prefixes do. */
typedef struct ShapeIndex
{
	char *name;
	char *columns; /* "`a`, `b`(191) DESC" */
	bool finds_rows; /* it stands in for a key, so changes need it from the start */
} ShapeIndex;

/* A relation that holds rows: the table itself, or each of its leaf partitions. */
typedef struct ShapeLeaf
{
	Oid relid;
	Oid filenode;
	uint32 attachment; /* changes when it, or a partition above it, is attached anew */
	char *predicate; /* true in MySQL of just this partition's rows; NULL where there is none */
} ShapeLeaf;

/* A column that exclude_columns keeps back. */
typedef struct ShapeWithheld
{
	AttrNumber attnum;
	char *pattern;
} ShapeWithheld;

/* Whether a copy can note its place by the key. */
typedef enum KeyCursor
{
	KEY_CURSOR_USABLE,
	KEY_CURSOR_UNORDERED, /* the key's index is no B-tree, as for WITHOUT OVERLAPS */
	KEY_CURSOR_UNREADABLE /* see type_reads_back */
} KeyCursor;

typedef struct Shape
{
	Oid relid;
	char *name; /* qualified, and quoted where needed */
	char *target_name;
	int ncolumns; /* those that are streamed; at least one */
	ShapeColumn *columns;

	/*
	 * The replica identity index, else the primary key, as positions in columns.  A table has no
	 * key if that is deferrable.
	 */
	int nkeys;
	int *keys;
	KeyCursor key_cursor;
	List *indexes; /* of ShapeIndex */
	List *leaves; /* of ShapeLeaf, by relid */
	char *row_filter; /* the publication's, as nodeToString gives it; or NULL */
	List *withheld; /* of ShapeWithheld */
} Shape;

/* Appends to problems whatever keeps the table from being streamed, and returns NULL after errors.
 */
extern Shape *shape_describe(const StreamConfig *config, Oid relid, List **problems);

/*
 * The same for a table that is streamed already.  A column that was kept back stays so while its
 * pattern stands, although it or its table has been renamed since.
 */
extern Shape *shape_describe_again(const StreamConfig *config, const Shape *previous,
								   List **problems);

/* The stored form.  shape_from_json throws on damaged input; it never yields a shape that crashes.
 * A stored row_filter is for comparing: only one from the catalogs may be evaluated.
 */
extern void shape_to_json(StringInfo out, const char *key, const Shape *shape);
extern Shape *shape_from_json(JsonbContainer *object);

/* No stored form that comes back from the target may be used unless it is signed. */
extern char *shape_signature(const StreamConfig *config, const char *json);
extern bool shape_is_signed(const StreamConfig *config, const char *json, const char *signature);

/* Covers the columns' attnums, target names, types and nullability, and the key; nothing else. */
extern uint64 shape_layout_hash(const Shape *shape);

/* Whether its largest row is more than an InnoDB page takes. */
extern bool shape_may_overflow_page(const Shape *shape);

/* A hint to call one of the functions that set rules, with these arguments after the table. */
extern char *shape_rule_hint(const StreamConfig *config, const char *function, const char *table,
							 const char *arguments);

/* Whether a column has that name at the target, as MySQL compares names. */
extern bool shape_has_target_name(const Shape *shape, const char *name);

/* Whether a copy reads it in key ranges, rather than each leaf under one snapshot. */
static inline bool
shape_is_copied_by_key(const Shape *shape)
{
	return shape->nkeys > 0 && shape->key_cursor == KEY_CURSOR_USABLE;
}

/* Of a column, by its position. */
extern bool shape_in_key(const Shape *shape, int position);

/* Both return NULL if there is none. */
extern const ShapeColumn *shape_column(const Shape *shape, AttrNumber attnum);
extern const ShapeLeaf *shape_leaf(const Shape *shape, Oid relid);

#endif
