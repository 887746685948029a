/*
 * publication.c
 *		Reads a publication's tables, row filters and column lists, with pgoutput's precedence.
 */
#include "postgres.h"

#include "catalog/pg_publication_rel.h"
#include "utils/builtins.h"
#include "utils/syscache.h"

#include "core/problem.h"
#include "to_mysql/schema/publication.h"

Publication *
publication_find(const char *name)
{
	return name != NULL ? GetPublicationByName(name, true) : NULL;
}

bool
publication_report_missing(const char *name, List **problems)
{
	if (name == NULL || publication_find(name) != NULL)
		return false;
	problem_error(problems, ERRCODE_UNDEFINED_OBJECT, name,
				  psprintf("Run CREATE PUBLICATION %s FOR TABLE ...; and then start the stream.",
						   quote_identifier(name)),
				  "publication \"%s\" does not exist", name);
	return true;
}

static bool
covers_schema(const Publication *publication, const CatalogTable *table)
{
	return publication->alltables ||
		   SearchSysCacheExists2(PUBLICATIONNAMESPACEMAP, ObjectIdGetDatum(table->schema_oid),
								 ObjectIdGetDatum(publication->oid));
}

bool
publication_names(const Publication *publication, const CatalogTable *table)
{
	return SearchSysCacheExists2(PUBLICATIONRELMAP, ObjectIdGetDatum(table->relid),
								 ObjectIdGetDatum(publication->oid));
}

bool
publication_covers(const Publication *publication, const CatalogTable *table)
{
	return covers_schema(publication, table) || publication_names(publication, table);
}

PublishedTable
publication_table(const Publication *publication, const CatalogTable *table)
{
	PublishedTable published = {0};
	HeapTuple tuple;
	Datum value;
	bool isnull;

	if (publication == NULL || covers_schema(publication, table))
		return published;
	tuple = SearchSysCache2(PUBLICATIONRELMAP, ObjectIdGetDatum(table->relid),
							ObjectIdGetDatum(publication->oid));
	if (tuple == NULL)
		return published;
	value = SysCacheGetAttr(PUBLICATIONRELMAP, tuple, Anum_pg_publication_rel_prqual, &isnull);
	if (!isnull)
		published.row_filter = TextDatumGetCString(value);
	value = SysCacheGetAttr(PUBLICATIONRELMAP, tuple, Anum_pg_publication_rel_prattrs, &isnull);
	if (!isnull)
		published.columns = pub_collist_to_bitmapset(NULL, value, CurrentMemoryContext);
	ReleaseSysCache(tuple);
	return published;
}
