/*
 * admit.c
 *		Encodes a row for the target, and settles what becomes of values that do not fit.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "core/attempt.h"
#include "core/query.h"
#include "engine/pipeline.h"
#include "engine/stream.h"
#include "to_mysql/schema/large_objects.h"
#include "to_mysql/tables/admit.h"
#include "to_mysql/target/rejected.h"

#define KEPT_BUFFER_BYTES (1024 * 1024)

static const Binding *
binding_of(const Change *change)
{
	return ((const BoundTable *) change->table)->binding;
}

static const Row *
encode_into(StringInfo buffer, const Change *change, const Values *row, List **unfits)
{
	if (buffer->data == NULL || buffer->maxlen > KEPT_BUFFER_BYTES)
	{
		MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);

		if (buffer->data != NULL)
			pfree(buffer->data);
		initStringInfo(buffer);
		MemoryContextSwitchTo(caller);
	}
	return encode_row(binding_of(change), row->values, row->states, buffer, unfits);
}

static void
record(const Change *change, const char *action, const Row *row, List *unfits, const char *error)
{
	const Binding *binding = binding_of(change);

	pipeline_add_record(
		rejected_record(binding->name, catalog_lsn(change->lsn), change->ordinal, action,
						row ? encode_describe_row(binding, row, unfits) : "{}", error));
}

static char *
reasons(const Binding *binding, List *unfits)
{
	StringInfoData text;
	ListCell *cell;

	initStringInfo(&text);
	foreach(cell, unfits)
	{
		const Unfit *unfit = lfirst(cell);

		appendStringInfo(&text, "%scolumn \"%s\": %s", text.len > 0 ? "; " : "",
						 binding->columns[unfit->column].name, unfit->reason);
	}
	return text.data;
}

static void
fail_unfit(const Change *change, const Row *row, List *unfits, const Unfit *unfit)
{
	const Binding *binding = binding_of(change);

	stream_prepare_failure(binding->relid,
						   change->kind == CHANGE_COPY ? InvalidXLogRecPtr : change->lsn);
	ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
			errmsg("a value in column \"%s\" of table %s at %X/%X does not fit the target: %s",
				   binding->columns[unfit->column].name, binding->name,
				   LSN_FORMAT_ARGS(change->lsn), unfit->reason),
			errdetail("Key %s.", encode_describe_key(binding, row, unfits)),
			errhint("%s", unfit->hint));
}

static bool
settle(const Change *change, const Row *row, List *unfits, bool record_replaced)
{
	ListCell *cell;

	foreach(cell, unfits)
	{
		const Unfit *unfit = lfirst(cell);

		if (unfit->action != NULL)
			continue;
		if (!stream_config->options.skip_rejected)
			fail_unfit(change, row, unfits, unfit);
		record(change, "skipped", row, unfits, reasons(binding_of(change), unfits));
		return false;
	}
	if (record_replaced)
		record(change, ((Unfit *) linitial(unfits))->action, row, unfits,
			   reasons(binding_of(change), unfits));
	return true;
}

static bool
is_announced(const Table *table, const ShapeColumn *column)
{
	return list_member_int(table->large_object_columns, column->attnum);
}

static void
announce(Table *table, const ShapeColumn *column)
{
	MemoryContext caller = MemoryContextSwitchTo(table->base.context);
	List *problems = NIL;

	table->large_object_columns = lappend_int(table->large_object_columns, column->attnum);
	MemoryContextSwitchTo(caller);
	table_changed(&table->base);
	large_objects_warn(table->shape, column, &problems);
	problems_warn(problems);
	stream_event("large_objects_found", table->shape->name, "column_name", column->name);
}

void
admit_announce_large_objects(Table *table)
{
	for (int i = 0; i < table->shape->ncolumns; i++)
	{
		const ShapeColumn *column = &table->shape->columns[i];

		if (large_objects_possible(column) && !is_announced(table, column) &&
			large_objects_declared(table->shape, column))
			announce(table, column);
	}
}

static void
watch_oids(const BoundTable *target, const Values *row)
{
	Table *table = table_find(target->batching.id);
	ListCell *cell;

	foreach(cell, target->oid_columns)
	{
		int position = lfirst_int(cell);
		const ShapeColumn *column = &table->shape->columns[position];

		if (row->states[position] == VALUE_PRESENT && !is_announced(table, column) &&
			large_objects_in_value(column, row->values[position]))
			announce(table, column);
	}
}

bool
admit_new_row(const Change *change, const Values *row, const Row **encoded)
{
	static StringInfoData buffer;
	List *unfits = NIL;

	if (unlikely(((const BoundTable *) change->table)->oid_columns != NIL))
		watch_oids((const BoundTable *) change->table, row);
	*encoded = encode_into(&buffer, change, row, &unfits);
	return unfits == NIL || settle(change, *encoded, unfits, true);
}

bool
admit_old_row(const Change *change, const Values *row, const Row **encoded)
{
	static StringInfoData buffer;
	const Binding *binding = binding_of(change);
	List *unfits = NIL;

	for (int i = 0; binding->nkeys > 0 && i < binding->ncolumns; i++)
		if (!binding->columns[i].in_key)
			row->states[i] = VALUE_ABSENT;
	*encoded = encode_into(&buffer, change, row, &unfits);
	return unfits == NIL || settle(change, *encoded, unfits, false);
}

void
admit_record_skipped(const Change *change, const Values *row)
{
	StringInfoData buffer;
	List *unfits = NIL;
	const Row *encoded = NULL;

	initStringInfo(&buffer);
	if (row != NULL)
		encoded = encode_into(&buffer, change, row, &unfits);
	record(change, "skipped", encoded, unfits,
		   psprintf("skip_transaction passed over this %s",
					change->kind == CHANGE_INSERT   ? "INSERT"
					: change->kind == CHANGE_UPDATE ? "UPDATE"
					: change->kind == CHANGE_DELETE ? "DELETE"
													: "TRUNCATE"));
}
