/*
 * large_objects.c
 *		Finds the columns that refer to large objects, of which only the numbers are streamed.
 *
 * The contents are in a system catalog, whose changes decoding does not show.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "access/tableam.h"
#include "catalog/pg_largeobject.h"
#include "catalog/pg_trigger.h"
#include "catalog/pg_type.h"
#include "executor/tuptable.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "core/problem.h"
#include "to_mysql/schema/catalog.h"
#include "to_mysql/schema/large_objects.h"

#define SAMPLE_ROWS 10000 /* of each partition */

bool
large_objects_possible(const ShapeColumn *column)
{
	Oid element = get_element_type(column->type);

	return column->type == OIDOID || (OidIsValid(element) && getBaseType(element) == OIDOID);
}

/* The trigger of the extension lo has the column's name as its first argument. */
static bool
is_managed(Oid relid, const char *column_name)
{
	List *triggers =
		catalog_scan(TriggerRelationId, TriggerRelidNameIndexId, Anum_pg_trigger_tgrelid, relid);
	Relation catalog = table_open(TriggerRelationId, AccessShareLock);
	bool found = false;
	ListCell *cell;

	foreach(cell, triggers)
	{
		HeapTuple tuple = lfirst(cell);
		const FormData_pg_trigger *trigger = (Form_pg_trigger) GETSTRUCT(tuple);
		const char *function = trigger->tgnargs > 0 ? get_func_name(trigger->tgfoid) : NULL;
		bool is_null;
		Datum arguments;

		if (function == NULL || strcmp(function, "lo_manage") != 0)
			continue;
		arguments =
			heap_getattr(tuple, Anum_pg_trigger_tgargs, RelationGetDescr(catalog), &is_null);
		found |= !is_null && strcmp(TextDatumGetCString(arguments), column_name) == 0;
	}
	table_close(catalog, AccessShareLock);
	return found;
}

bool
large_objects_declared(const Shape *shape, const ShapeColumn *column)
{
	Oid declared = get_atttype(shape->relid, column->attnum);

	/* The type lo is a domain over oid. */
	if (column->type != OIDOID)
		return get_element_type(column->type) != OIDOID;
	return (OidIsValid(declared) && declared != OIDOID) || is_managed(shape->relid, column->name);
}

bool
large_objects_in_value(const ShapeColumn *column, Datum value)
{
	ArrayIterator elements;
	bool found = false;
	bool is_null;

	if (column->type == OIDOID)
		return LargeObjectExists(DatumGetObjectId(value));
	elements = array_create_iterator(DatumGetArrayTypeP(value), 0, NULL);
	while (!found && array_iterate(elements, &value, &is_null))
		found = !is_null && LargeObjectExists(DatumGetObjectId(value));
	array_free_iterator(elements);
	return found;
}

void
large_objects_warn(const Shape *shape, const ShapeColumn *column, List **problems)
{
	problem_warning(problems, shape->name,
					"To stream the contents, keep them in a bytea column, which lo_get() can fill.",
					"column \"%s\" of table %s refers to large objects, of which only the numbers "
					"reach the target",
					column->name, shape->name);
}

static bool
first_rows_refer(Relation relation, const ShapeColumn *column)
{
	AttrNumber attnum = get_attnum(RelationGetRelid(relation), column->name);
	TupleTableSlot *slot;
	TableScanDesc scan;
	bool found = false;

	if (attnum <= 0 || relation->rd_tableam != GetHeapamTableAmRoutine() ||
		getBaseType(get_atttype(RelationGetRelid(relation), attnum)) != column->type)
		return false;
	slot = table_slot_create(relation, NULL);
	scan = table_beginscan_strat(relation, GetActiveSnapshot(), 0, NULL, true, false);
	for (int row = 0;
		 !found && row < SAMPLE_ROWS && table_scan_getnextslot(scan, ForwardScanDirection, slot);
		 row++)
	{
		bool is_null;
		Datum value = slot_getattr(slot, attnum, &is_null);

		CHECK_FOR_INTERRUPTS();
		found = !is_null && large_objects_in_value(column, value);
	}
	table_endscan(scan);
	ExecDropSingleTupleTableSlot(slot);
	return found;
}

/* A partition that is locked is passed over.  The stream looks at every value later. */
static bool
sample_refers(const Shape *shape, const ShapeColumn *column)
{
	bool found = false;
	ListCell *cell;

	foreach(cell, shape->leaves)
	{
		Oid relid = ((const ShapeLeaf *) lfirst(cell))->relid;
		Relation relation;

		if (found || !ConditionalLockRelationOid(relid, AccessShareLock))
			continue;
		if ((relation = try_table_open(relid, NoLock)) != NULL)
		{
			found = first_rows_refer(relation, column);
			table_close(relation, NoLock);
		}
		UnlockRelationOid(relid, AccessShareLock);
	}
	return found;
}

void
large_objects_check(List *shapes, List **problems)
{
	ListCell *cell;

	PushActiveSnapshot(GetTransactionSnapshot());
	foreach(cell, shapes)
	{
		const Shape *shape = lfirst(cell);

		for (int i = 0; i < shape->ncolumns; i++)
		{
			const ShapeColumn *column = &shape->columns[i];

			if (large_objects_possible(column) &&
				(large_objects_declared(shape, column) || sample_refers(shape, column)))
				large_objects_warn(shape, column, problems);
		}
	}
	PopActiveSnapshot();
}
