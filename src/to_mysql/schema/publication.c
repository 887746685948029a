/*
 * publication.c
 *		Reads a publication's tables, row filters and column lists, with pgoutput's precedence.
 */
#include "postgres.h"

#include "catalog/pg_publication_rel.h"
#include "utils/builtins.h"
#include "utils/syscache.h"

#include "to_mysql/schema/publication.h"

Publication *
publication_find(const char *name)
{
	Publication *publication = name != NULL ? GetPublicationByName(name, true) : NULL;

	if (name != NULL && publication == NULL)
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
			errmsg("publication \"%s\" does not exist", name),
			errhint("A stream cannot pass the place where its publication was dropped or "
					"renamed. Create the publication again, then call cdc_bridge.resync for the "
					"whole stream."));
	return publication;
}

static bool
covers_schema(const Publication *publication, const CatalogTable *table)
{
	return publication->alltables ||
		   SearchSysCacheExists2(PUBLICATIONNAMESPACEMAP, ObjectIdGetDatum(table->schema_oid),
								 ObjectIdGetDatum(publication->oid));
}

bool
publication_covers(const Publication *publication, const CatalogTable *table)
{
	return covers_schema(publication, table) ||
		   SearchSysCacheExists2(PUBLICATIONRELMAP, ObjectIdGetDatum(table->relid),
								 ObjectIdGetDatum(publication->oid));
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
