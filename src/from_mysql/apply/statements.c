/*
 * statements.c
 *		Writes rows by SQL, many to a statement, as an array of the table's own row type.
 *
 * This serves every table that is not plain: with partitions, triggers, defaults or generated
 * columns.  It also removes rows from a table without a key, by one scan for all of them.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "funcapi.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "from_mysql/apply/destination.h"
#include "from_mysql/tables/owner.h"

typedef struct SqlWriter
{
	MemoryContext context; /* of the pending rows */
	ArrayBuildState *pending[WRITE_KINDS];
	SPIPlanPtr plans[WRITE_KINDS];
	SPIPlanPtr move_plan;
} SqlWriter;

typedef enum ColumnSet
{
	KEY_COLUMNS,
	WRITTEN_COLUMNS,
	WRITTEN_BESIDE_KEY
} ColumnSet;

static bool
is_in_set(const Destination *destination, int column, ColumnSet set)
{
	const Sink *sink = &destination->table->sink;
	bool is_key = false;

	for (int i = 0; i < sink->nkeys; i++)
		is_key |= sink->keys[i] == column;
	if (set == KEY_COLUMNS)
		return is_key;
	return !destination->conversions[column].is_computed && (set == WRITTEN_COLUMNS || !is_key);
}

static char *
columns(const Destination *destination, const char *prefix, ColumnSet set)
{
	const Definition *definition = destination->table->definition;
	StringInfoData list;

	initStringInfo(&list);
	for (int i = 0; i < definition->nfields; i++)
		if (is_in_set(destination, i, set))
			appendStringInfo(&list, "%s%s%s", list.len > 0 ? ", " : "", prefix,
							 quote_identifier(definition->fields[i]->target_name));
	return list.data;
}

/* Rows are compared as text, which every type has, and which tells NULL from all else. */
static char *
delete_by_value(const Destination *destination, const char *rows)
{
	return psprintf(
		"DELETE FROM %1$s d USING (SELECT t.tableoid, t.ctid, w.copies,"
		" row_number() OVER (PARTITION BY w.image) AS copy FROM %1$s t"
		" JOIN (SELECT ROW(%2$s)::text COLLATE \"C\" AS image, count(*) AS copies"
		" FROM unnest($1) s GROUP BY 1) w ON w.image = ROW(%3$s)::text) f (relid, place, copies, copy)"
		" WHERE f.copy <= f.copies AND d.tableoid = f.relid AND d.ctid = f.place",
		rows, columns(destination, "s.", WRITTEN_COLUMNS),
		columns(destination, "t.", WRITTEN_COLUMNS));
}

static char *
statement_for(const Destination *destination, Write write)
{
	const char *rows = relation_rows(RelationGetRelid(destination->relation));
	const char *others = columns(destination, "", WRITTEN_BESIDE_KEY);
	char *same_key = psprintf("ROW(%s) = ROW(%s)", columns(destination, "t.", KEY_COLUMNS),
							  columns(destination, "s.", KEY_COLUMNS));
	char *insert = psprintf(
		"INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT %s FROM unnest($1) s",
		relation_name(RelationGetRelid(destination->relation)),
		columns(destination, "", WRITTEN_COLUMNS), columns(destination, "s.", WRITTEN_COLUMNS));

	if (write == WRITE_INSERT)
		return insert;
	if (destination->table->sink.nkeys == 0)
		return delete_by_value(destination, rows);
	if (write == WRITE_DELETE)
		return psprintf("DELETE FROM %s t USING unnest($1) s WHERE %s", rows, same_key);
	insert = psprintf("%s WHERE NOT EXISTS (SELECT FROM %s t WHERE %s)", insert, rows, same_key);
	if (write == WRITE_KEEP || others[0] == '\0')
		return insert;
	return psprintf("UPDATE %s t SET (%s) = ROW(%s) FROM unnest($1) s WHERE %s; %s", rows, others,
					columns(destination, "s.", WRITTEN_BESIDE_KEY), same_key, insert);
}

static SqlWriter *
writer_of(Destination *destination)
{
	MemoryContext context = GetMemoryChunkContext(destination);

	if (destination->sql == NULL)
	{
		destination->sql = MemoryContextAllocZero(context, sizeof(SqlWriter));
		destination->sql->context =
			AllocSetContextCreate(context, "pending rows", ALLOCSET_DEFAULT_SIZES);
	}
	return destination->sql;
}

static Datum
record_of(const Destination *destination, const Row *row, bool key_only)
{
	TupleDesc descriptor = RelationGetDescr(destination->relation);
	Datum *values = palloc0(descriptor->natts * sizeof(Datum));
	bool *nulls = palloc(descriptor->natts);

	destination_convert(destination, row, key_only, values, nulls);
	return HeapTupleGetDatum(heap_form_tuple(descriptor, values, nulls));
}

static SPIPlanPtr
prepare(const char *sql, Oid type, int count)
{
	Oid types[] = {type, type};
	SPIPlanPtr plan = SPI_prepare(sql, count, types);

	if (plan == NULL)
		elog(ERROR, "%s in: %s", SPI_result_code_string(SPI_result), sql);
	return plan;
}

void
sql_write(Destination *destination, Write write, const Row *row)
{
	SqlWriter *writer = writer_of(destination);
	MemoryContext caller = MemoryContextSwitchTo(writer->context);
	bool key_only = write == WRITE_DELETE && destination->table->sink.nkeys > 0;

	writer->pending[write] =
		accumArrayResult(writer->pending[write], record_of(destination, row, key_only), false,
						 destination->relation->rd_rel->reltype, writer->context);
	MemoryContextSwitchTo(caller);
}

void
sql_move(Destination *destination, const Row *old, const Row *new)
{
	SqlWriter *writer = writer_of(destination);
	MemoryContext caller = MemoryContextSwitchTo(writer->context);
	Datum keys[] = {record_of(destination, old, true), record_of(destination, new, true)};
	const char *key = columns(destination, "", KEY_COLUMNS);

	if (writer->move_plan == NULL)
		writer->move_plan = prepare(psprintf("UPDATE %s SET (%s) = ROW(%s) WHERE ROW(%s) = ROW(%s)",
											 relation_rows(RelationGetRelid(destination->relation)),
											 key, columns(destination, "($2).", KEY_COLUMNS), key,
											 columns(destination, "($1).", KEY_COLUMNS)),
									destination->relation->rd_rel->reltype, 2);
	SPI_execute_plan(writer->move_plan, keys, NULL, false, 0);
	MemoryContextSwitchTo(caller);
	sql_write(destination, WRITE_UPSERT, new);
}

void
sql_flush(Destination *destination)
{
	SqlWriter *writer = destination->sql;
	MemoryContext caller = CurrentMemoryContext;

	for (Write write = 0; writer != NULL && write < WRITE_KINDS; write++)
	{
		Datum array;

		if (writer->pending[write] == NULL)
			continue;
		MemoryContextSwitchTo(writer->context);
		array = makeArrayResult(writer->pending[write], writer->context);
		writer->pending[write] = NULL;
		if (writer->plans[write] == NULL)
			writer->plans[write] =
				prepare(statement_for(destination, write),
						get_array_type(destination->relation->rd_rel->reltype), 1);
		SPI_execute_plan(writer->plans[write], &array, NULL, false, 0);
	}
	MemoryContextSwitchTo(caller);
	if (writer != NULL)
		MemoryContextReset(writer->context);
}
