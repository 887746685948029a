/*
 * publication.h
 *		What a publication says of a table.  Reads the catalogs as catalog.h does.
 */
#ifndef CDC_PUBLICATION_H
#define CDC_PUBLICATION_H

#include "catalog/pg_publication.h"
#include "nodes/bitmapset.h"

#include "to_mysql/schema/catalog.h"

typedef struct PublishedTable
{
	char *row_filter; /* as nodeToString gives it; NULL for all rows */
	Bitmapset *columns; /* attnums; NULL for all columns */
} PublishedTable;

/* NULL for a NULL name, and if there is no such publication. */
extern Publication *publication_find(const char *name);

/* Appends a Problem, and returns true, if a name is given and no publication has it. */
extern bool publication_report_missing(const char *name, List **problems);

extern bool publication_names(const Publication *publication, const CatalogTable *table);

/* Whether it names the table, its schema or all tables.  Does not look at ancestors. */
extern bool publication_covers(const Publication *publication, const CatalogTable *table);

/* Everything, if publication is NULL or does not name the table. */
extern PublishedTable publication_table(const Publication *publication, const CatalogTable *table);

#endif
