/*
 * dependencies.c
 *		The types that the stream's shapes depend on, whose changes do not invalidate the tables.
 *
 * Every CREATE TABLE changes pg_type, and any table may be a column's type.  Knowing which types
 * matter spares the worker a look at all of its tables after each such statement.
 */
#include "postgres.h"

#include "access/transam.h"
#include "utils/hsearch.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "to_mysql/follow/dependencies.h"
#include "to_mysql/schema/type_marks.h"

/* A relation by its OID, or a type by the hash that its invalidations carry. */
typedef struct Dependency
{
	int32 cache;
	uint32 value;
} Dependency;

static HTAB *dependencies;

static void
add(int cache, uint32 value)
{
	if (dependencies == NULL)
	{
		HASHCTL control = {.keysize = sizeof(Dependency), .entrysize = sizeof(Dependency)};

		dependencies = hash_create("cdc_bridge dependencies", 64, &control, HASH_ELEM | HASH_BLOBS);
	}
	hash_search(dependencies, &(Dependency){cache, value}, HASH_ENTER, NULL);
}

static bool
has(int cache, uint32 value)
{
	return dependencies != NULL &&
		   hash_search(dependencies, &(Dependency){cache, value}, HASH_FIND, NULL) != NULL;
}

void
dependencies_add(const Shape *shape)
{
	for (int i = 0; i < shape->ncolumns; i++)
	{
		Oid declared = get_atttype(shape->relid, shape->columns[i].attnum);
		ListCell *cell;

		if (declared < FirstNormalObjectId)
			continue;
		add(TYPEOID, GetSysCacheHashValue1(TYPEOID, ObjectIdGetDatum(declared)));
		foreach(cell, type_relations(declared))
			add(RELOID, lfirst_oid(cell));
	}
}

bool
dependencies_have_relation(Oid relid)
{
	return has(RELOID, relid);
}

bool
dependencies_have_type(uint32 syscache_hash)
{
	return has(TYPEOID, syscache_hash);
}
