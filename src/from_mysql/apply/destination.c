/*
 * destination.c
 *		Opens a target table, and finds out what it is like now.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "access/tableam.h"
#include "catalog/pg_am.h"
#include "commands/trigger.h"
#include "utils/lsyscache.h"

#include "core/problem.h"
#include "from_mysql/apply/destination.h"
#include "from_mysql/tables/fitness.h"
#include "from_mysql/tables/owner.h"
#include "from_mysql/tables/target_type.h"

static void
map_columns(Destination *destination)
{
	const Definition *definition = destination->table->definition;
	TupleDesc descriptor = RelationGetDescr(destination->relation);
	int unmapped = -definition->nfields;
	List *problems = NIL;

	destination->conversions = palloc(definition->nfields * sizeof(Conversion));
	for (int i = 0; i < definition->nfields; i++)
	{
		const Field *field = definition->fields[i];
		AttrNumber attnum = get_attnum(RelationGetRelid(destination->relation), field->target_name);

		if (attnum <= 0)
			ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
					errmsg("target table %s has no column \"%s\"", definition_target(definition),
						   field->target_name));
		conversion_prepare(&destination->conversions[i], field, descriptor, attnum - 1);
		target_type_check_author(destination->conversions[i].type,
								 destination->relation->rd_rel->relowner, definition, &problems);
	}
	if (problems != NIL)
		problems_raise(problems);
	for (int i = 0; i < descriptor->natts; i++)
		unmapped += !TupleDescAttr(descriptor, i)->attisdropped;
	destination->has_own_columns = unmapped > 0;
}

static bool
is_on_key(const Destination *destination, Relation index)
{
	const BatchTable *batching = &destination->table->batching;
	const FormData_pg_index *form = index->rd_index;
	int found = 0;

	for (int i = 0; i < form->indnkeyatts; i++)
		for (int key = 0; key < batching->nkeys; key++)
			found += destination->conversions[batching->keys[key]].attribute ==
					 form->indkey.values[i] - 1;
	return found == batching->nkeys && found == form->indnkeyatts && form->indisvalid &&
		   index->rd_rel->relam == BTREE_AM_OID && RelationGetIndexPredicate(index) == NIL;
}

static void
look_at_indexes(Destination *destination)
{
	List *indexes = RelationGetIndexList(destination->relation);
	ListCell *cell;

	foreach(cell, indexes)
	{
		Relation index = index_open(lfirst_oid(cell), RowExclusiveLock);

		destination->has_deferrable_keys |= !index->rd_index->indimmediate;
		if (is_on_key(destination, index))
		{
			destination->key_index = lfirst_oid(cell);
			destination->refuses_duplicates |=
				index->rd_index->indisunique && index->rd_index->indimmediate;
		}
		else if (index->rd_index->indisunique || index->rd_index->indisexclusion)
			destination->watches_changes = true;
		index_close(index, RowExclusiveLock);
	}
}

/* Others do not fire under session_replication_role = replica. */
static bool
has_live_triggers(Relation relation)
{
	for (int i = 0; relation->trigdesc != NULL && i < relation->trigdesc->numtriggers; i++)
	{
		char enabled = relation->trigdesc->triggers[i].tgenabled;

		if (enabled == TRIGGER_FIRES_ALWAYS || enabled == TRIGGER_FIRES_ON_REPLICA)
			return true;
	}
	return false;
}

static bool
is_plain(const Destination *destination)
{
	Relation relation = destination->relation;

	for (int i = 0; i < destination->table->definition->nfields; i++)
		if (destination->conversions[i].is_computed)
			return false;
	return relation->rd_tableam == GetHeapamTableAmRoutine() && !relation->rd_rel->relispartition &&
		   !relation->rd_rel->relforcerowsecurity && !destination->has_triggers &&
		   !destination->has_own_columns && !destination->has_deferrable_keys &&
		   (destination->table->batching.nkeys == 0 || OidIsValid(destination->key_index));
}

Destination *
destination_open(SourceTable *table)
{
	Destination *destination = palloc0(sizeof(Destination));
	const PartitionFacts *partitions;
	SavedUser saved;

	destination->table = table;
	destination->relation = try_table_open(table_destination(table), RowExclusiveLock);
	if (destination->relation == NULL)
		relation_raise_dropped();
	partitions = fitness_partitions(table);
	destination->has_triggers =
		partitions->has_triggers || has_live_triggers(destination->relation);
	destination->watches_changes = destination->has_triggers;
	destination->has_deferrable_keys = partitions->has_deferrable_keys;

	/* Reading an index's expressions evaluates their constant parts. */
	saved = owner_become(destination->relation->rd_rel->relowner);
	map_columns(destination);
	look_at_indexes(destination);
	if (is_plain(destination))
		destination->direct = direct_open(destination);
	owner_restore(saved);
	return destination;
}

void
destination_close(Destination *destination)
{
	if (destination->direct != NULL)
		direct_close(destination->direct);
	table_close(destination->relation, NoLock);
}

void
destination_describe(SourceTable *table)
{
	Destination *destination;

	/* Writing to it will say what is wrong, unless DDL that is still to be followed mends that. */
	table->batching.order_matters = true;
	for (int i = 0; i < table->definition->nfields; i++)
		if (get_attnum(table_destination(table), table->definition->fields[i]->target_name) <= 0)
			return;
	destination = destination_open(table);
	table->batching.order_matters = destination->watches_changes;
	table->batching.moves_in_place = destination->has_own_columns;
	destination_close(destination);
}

void
destination_convert(const Destination *destination, const Row *row, bool key_only, Datum *values,
					bool *nulls)
{
	const BatchTable *batching = &destination->table->batching;
	int count = key_only ? batching->nkeys : row->ncolumns;

	memset(nulls, true, RelationGetDescr(destination->relation)->natts);
	for (int i = 0; i < count; i++)
	{
		int column = key_only ? batching->keys[i] : i;
		Conversion *conversion = &destination->conversions[column];
		uint32 length;
		const char *value = row_field(row, column, &length);

		if (value == NULL)
		{
			if (conversion->is_domain)
				conversion_check_null(conversion);
			continue;
		}
		values[conversion->attribute] = conversion->convert(conversion, value, length);
		nulls[conversion->attribute] = false;
	}
}
