/*
 * draft.h
 *		A shape in the making, and the steps that make it.  For shape_describe alone.
 */
#ifndef CDC_DRAFT_H
#define CDC_DRAFT_H

#include "to_mysql/schema/publication.h"
#include "to_mysql/schema/shape.h"

typedef struct Draft
{
	const StreamConfig *config;
	const Publication *publication; /* or NULL */
	const CatalogTable *table;
	List *lineage; /* of CatalogTable: the table and all that it inherits from, once needed */
	List *source_indexes; /* of CatalogIndex */
	Shape *shape;
	List *problems;
	bool logs_whole_rows; /* some leaf has REPLICA IDENTITY FULL */
	Bitmapset *partition_columns; /* attnums that the leaves' predicates lead with */
} Draft;

/* Records why the table cannot be streamed.  The words follow "cannot stream table x: ". */
extern void draft_refuse(Draft *draft, int sqlstate, const char *hint, const char *format, ...)
	pg_attribute_printf(4, 5);

/* Hints: a call of set_column with the given last argument, and how to leave the table out. */
extern char *draft_set_column_hint(const Draft *draft, const char *column, const char *argument);
extern char *draft_exclude_hint(const Draft *draft, const char *remedy);

/* In the order in which they run, once the columns and the key are read. */
extern void draft_names(Draft *draft);
extern void draft_layout(Draft *draft);
extern void draft_leaves(Draft *draft);
extern void draft_indexes(Draft *draft);

#endif
