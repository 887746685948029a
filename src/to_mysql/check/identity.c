/*
 * identity.c
 *		Checks that updates and deletes log enough of the old row.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "catalog/pg_class.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"

#include "core/problem.h"
#include "to_mysql/check/check.h"
#include "to_mysql/schema/catalog.h"
#include "to_mysql/schema/shape.h"

/* The attnums of the key and of the row filter's columns. */
static List *
needed_columns(const Shape *shape)
{
	Bitmapset *filtered = NULL;
	List *attnums = NIL;
	int member = -1;

	for (int i = 0; i < shape->nkeys; i++)
		attnums = lappend_int(attnums, shape->columns[shape->keys[i]].attnum);
	if (shape->row_filter != NULL)
		pull_varattnos(stringToNode(shape->row_filter), 1, &filtered);
	while ((member = bms_next_member(filtered, member)) >= 0)
		attnums = lappend_int(attnums, member + FirstLowInvalidHeapAttributeNumber);
	return attnums;
}

static bool
index_covers(const CatalogIndex *index, Oid leaf, const Shape *shape, List *needed)
{
	Bitmapset *indexed = NULL;
	ListCell *cell;

	if (index == NULL || shape->nkeys == 0)
		return false;
	for (int i = 0; i < index->ncolumns; i++)
		indexed = bms_add_member(indexed, index->columns[i]);
	foreach(cell, needed)
	{
		const char *name = get_attname(shape->relid, (AttrNumber) lfirst_int(cell), true);

		if (name == NULL || !bms_is_member(Max(get_attnum(leaf, name), 0), indexed))
			return false;
	}
	return true;
}

static void
check_leaf(const Shape *shape, const CatalogTable *leaf, List *needed, List **problems)
{
	const CatalogIndex *key = catalog_key(leaf, catalog_indexes(leaf->relid));
	const char *name = catalog_qualified_name(leaf);
	bool covers = index_covers(key, leaf->relid, shape, needed);
	bool logged = key != NULL && (leaf->identity == REPLICA_IDENTITY_DEFAULT ||
								  (leaf->identity == REPLICA_IDENTITY_INDEX && key->identity));

	if (leaf->identity == REPLICA_IDENTITY_FULL || (covers && logged))
		return;
	problem_warning(
		problems, name,
		psprintf("Run ALTER TABLE %s REPLICA IDENTITY %s;", name, covers ? "DEFAULT" : "FULL"),
		"%s, so an UPDATE or DELETE on it will fail the stream",
		!logged ? psprintf("table %s has no replica identity", name)
				: psprintf("the replica identity of table %s lacks columns that the key or "
						   "row filter of %s needs",
						   name, shape->name));
}

void
check_identities(List *shapes, List **problems)
{
	ListCell *cell;

	foreach(cell, shapes)
	{
		const Shape *shape = lfirst(cell);
		List *needed = needed_columns(shape);
		ListCell *leaf_cell;

		foreach(leaf_cell, shape->leaves)
		{
			const CatalogTable *leaf = catalog_table(((ShapeLeaf *) lfirst(leaf_cell))->relid);

			if (leaf != NULL)
				check_leaf(shape, leaf, needed, problems);
		}
	}
}
