/*
 * omissions.c
 *		Lists the objects around the stream's tables that a cutover never carries over.
 */
#include "postgres.h"

#include "utils/lsyscache.h"

#include "core/query.h"
#include "to_mysql/cutover/plan.h"

static void
list_withheld(Plan *plan, const PlannedTable *table)
{
	for (AttrNumber attnum = 1;; attnum++)
	{
		const char *name = get_attname(table->shape->relid, attnum, true);

		if (name == NULL)
			return;
		if (shape_column(table->shape, attnum) == NULL &&
			get_attnum(table->shape->relid, name) != InvalidAttrNumber)
			plan_omit(plan, plan_object(table, "column", name), "it is not streamed");
	}
}

static void *
read_omissions(void *plan)
{
	return catalog_query_with(
		CATALOG_LATEST, "SELECT * FROM cdc_bridge.cutover_omissions($1::oid[])", plan_relids(plan));
}

void
plan_omissions(Plan *plan)
{
	ListCell *cell;

	foreach(cell, plan->tables)
		list_withheld(plan, lfirst(cell));
	foreach(cell, (List *) catalog_peek(read_omissions, plan))
		plan_omit(plan, json_get_string(lfirst(cell), "object"),
				  json_get_string(lfirst(cell), "detail"));
}
