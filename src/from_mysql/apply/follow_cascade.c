/*
 * follow_cascade.c
 *		Does to the rows here what InnoDB did to a parent's children without logging it.
 *
 * Each step is one statement on a child table.  It returns the values that the child's own children
 * refer to, and the cascade goes on from those, depth first as in InnoDB.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "from_mysql/apply/writing.h"
#include "from_mysql/tables/deferred.h"
#include "from_mysql/tables/indexes.h"
#include "from_mysql/tables/owner.h"

/* The values of a foreign key's columns, before and after, in the child's types. */
typedef struct KeyChange
{
	bool is_delete;
	Datum values[2 * INDEX_MAX_KEYS];
	char nulls[2 * INDEX_MAX_KEYS]; /* as SPI takes them */
} KeyChange;

static void cascade(const Link *link, const KeyChange *parent);

/* NULL if the column is withheld. */
static Conversion *
conversion_of(const Destination *destination, const char *name)
{
	int position = definition_position(destination->table->definition, name);

	return position >= 0 ? &destination->conversions[position] : NULL;
}

static void
append_returning(StringInfo sql, const Destination *destination)
{
	const SourceTable *table = destination->table;
	const char *separator = destination->has_deferrable_keys ? ", " : " RETURNING ";
	ListCell *cell;
	ListCell *name;

	if (destination->has_deferrable_keys)
		appendStringInfoString(sql, " RETURNING " ROW_PLACE);
	foreach(cell, registry_children(table))
		foreach(name, ((const Link *) lfirst(cell))->reference->parent_columns)
		{
			const Field *field = definition_field(table->definition, lfirst(name));

			appendStringInfo(sql, "%s%s", separator,
							 field && field->target_name ? quote_identifier(field->target_name)
														 : "NULL");
			separator = ", ";
		}
}

static SPIPlanPtr
prepare(const Destination *destination, const Reference *reference, bool deletes)
{
	const char *rows = relation_rows(RelationGetRelid(destination->relation));
	int count = list_length(reference->columns);
	Oid types[2 * INDEX_MAX_KEYS];
	StringInfoData sql;
	StringInfoData condition;

	initStringInfo(&sql);
	initStringInfo(&condition);
	appendStringInfo(&sql, deletes ? "DELETE FROM %s" : "UPDATE %s SET", rows);
	for (int i = 0; i < count; i++)
	{
		const Conversion *column = conversion_of(destination, list_nth(reference->columns, i));
		const char *name = quote_identifier(column->field->target_name);

		types[i] = types[count + i] = column->type;
		if (!deletes)
			appendStringInfo(&sql, "%s %s = $%d", i > 0 ? "," : "", name, count + i + 1);
		appendStringInfo(&condition, " %s %s = %s", i > 0 ? "AND" : "WHERE",
						 target_comparable(column->field, name),
						 target_comparable(column->field, psprintf("$%d", i + 1)));
	}
	appendStringInfoString(&sql, condition.data);
	append_returning(&sql, destination);
	return SPI_prepare(sql.data, 2 * count, types);
}

static SPIPlanPtr
plan_for(Destination *destination, const Link *link, bool deletes)
{
	int count = list_length(link->child->definition->references);
	SPIPlanPtr *plan;

	if (destination->cascade_plans == NULL)
		destination->cascade_plans = MemoryContextAllocZero(GetMemoryChunkContext(destination),
															2 * sizeof(SPIPlanPtr) * count);
	plan = &destination->cascade_plans[2 * link->number + deletes];
	if (*plan == NULL)
		*plan = prepare(destination, link->reference, deletes);
	return *plan;
}

static Datum
recast(Datum value, Oid type, const Conversion *to)
{
	Oid function;
	Oid parameter;
	bool varlena;
	char *text;

	if (type == to->type)
		return value;
	getTypeOutputInfo(type, &function, &varlena);
	text = OidOutputFunctionCall(function, value);
	getTypeInputInfo(to->type, &function, &parameter);
	return OidInputFunctionCall(function, text, parameter, -1);
}

/* One row that a step returned, and the step's own change. */
typedef struct Returned
{
	const Reference *reference;
	const KeyChange *change;
	HeapTuple tuple;
	TupleDesc descriptor;
	int first; /* the attribute at which the next link's values begin */
} Returned;

static void
continue_along(const Link *link, const Returned *row)
{
	const Destination *destination = writing_turn_to(link->child);
	int count = list_length(link->reference->columns);
	KeyChange next = {.is_delete = row->change->is_delete};
	bool changes = next.is_delete;

	for (int i = 0; i < count; i++)
	{
		const Conversion *to = conversion_of(destination, list_nth(link->reference->columns, i));
		int set =
			names_position(row->reference->columns, list_nth(link->reference->parent_columns, i));
		Oid type = SPI_gettypeid(row->descriptor, row->first + i);
		bool is_null;
		Datum value = SPI_getbinval(row->tuple, row->descriptor, row->first + i, &is_null);

		if (to == NULL || (is_null && (set < 0 || next.is_delete)))
			return;
		next.values[count + i] = is_null ? (Datum) 0 : recast(value, type, to);
		next.nulls[count + i] = is_null ? 'n' : ' ';
		next.values[i] =
			set >= 0 ? recast(row->change->values[set], type, to) : next.values[count + i];
		next.nulls[i] = ' ';
		changes |= set >= 0;
	}
	if (changes)
		cascade(link, &next);
}

static void
continue_from(const SourceTable *table, Returned *row)
{
	ListCell *cell;

	foreach(cell, registry_children(table))
	{
		const Link *link = lfirst(cell);

		if (table_is_active(&link->child->base))
			continue_along(link, row);
		row->first += list_length(link->reference->parent_columns);
	}
}

static void
cascade(const Link *link, const KeyChange *parent)
{
	const Reference *reference = link->reference;
	ReferenceAction action = parent->is_delete ? reference->on_delete : reference->on_update;
	int count = list_length(reference->columns);
	KeyChange change = *parent;
	MemoryContext caller = CurrentMemoryContext;
	Destination *destination;
	SPITupleTable *rows;
	int first;

	check_stack_depth();
	if (action == ACTION_NONE)
		return;
	if (action == ACTION_SET_NULL)
		memset(&change.nulls[count], 'n', count);
	change.is_delete = parent->is_delete && action == ACTION_CASCADE;
	destination = writing_turn_to(link->child);
	SPI_execute_plan(plan_for(destination, link, change.is_delete), change.values, change.nulls,
					 false, 0);
	MemoryContextSwitchTo(caller);
	rows = SPI_tuptable;
	for (int i = 0; i < count && !change.is_delete && SPI_processed > 0; i++)
		if (change.nulls[count + i] == 'n')
			conversion_check_null(conversion_of(destination, list_nth(reference->columns, i)));
	if (destination->has_deferrable_keys && !change.is_delete)
		deferred_add(destination->written, rows);
	first = destination->has_deferrable_keys ? 1 + ROW_PLACE_COLUMNS : 1;
	for (uint64 i = 0; rows != NULL && i < rows->numvals; i++)
		continue_from(link->child,
					  &(Returned){reference, &change, rows->vals[i], rows->tupdesc, first});
	SPI_freetuptable(rows);
}

void
writing_cascade(const Change *change)
{
	SourceTable *child = table_of(change);
	Link link = {child, change->reference,
				 list_nth(child->definition->references, change->reference)};
	const Destination *destination = writing_turn_to(child);
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "cascade", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	int count = list_length(link.reference->columns);
	KeyChange parent = {.is_delete = change->new == NULL};

	for (int i = 0; i < 2 * count; i++)
	{
		const Row *row = i < count ? change->old : change->new;
		Conversion *to = conversion_of(destination, list_nth(link.reference->columns, i % count));
		uint32 length;
		const char *value = row != NULL ? row_field(row, i % count, &length) : NULL;

		parent.values[i] = value != NULL ? to->convert(to, value, length) : (Datum) 0;
		parent.nulls[i] = value != NULL ? ' ' : 'n';
	}
	cascade(&link, &parent);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
}
