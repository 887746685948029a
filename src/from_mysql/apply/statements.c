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
#include "from_mysql/tables/deferred.h"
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
	const BatchTable *batching = &destination->table->batching;
	bool is_key = false;

	for (int i = 0; i < batching->nkeys; i++)
		is_key |= batching->keys[i] == column;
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
same_key(const Destination *destination)
{
	return psprintf("ROW(%s) = ROW(%s)", columns(destination, "t.", KEY_COLUMNS),
					columns(destination, "s.", KEY_COLUMNS));
}

static const char *
returning(const Destination *destination)
{
	return destination->has_deferrable_keys ? " RETURNING t.tableoid, t.ctid" : "";
}

static char *
insert_where(const Destination *destination, const char *condition)
{
	return psprintf(
		"INSERT INTO %s AS t (%s) OVERRIDING SYSTEM VALUE SELECT %s FROM unnest($1) s%s%s",
		relation_name(RelationGetRelid(destination->relation)),
		columns(destination, "", WRITTEN_COLUMNS), columns(destination, "s.", WRITTEN_COLUMNS),
		condition, returning(destination));
}

/* For an upsert, only its UPDATE; NULL if the table has nothing beside its key. */
static char *
statement_for(const Destination *destination, Write write)
{
	const char *rows = relation_rows(RelationGetRelid(destination->relation));
	const char *others = columns(destination, "", WRITTEN_BESIDE_KEY);

	if (write == WRITE_INSERT)
		return insert_where(destination, "");
	if (destination->table->batching.nkeys == 0)
		return delete_by_value(destination, rows);
	if (write == WRITE_DELETE)
		return psprintf("DELETE FROM %s t USING unnest($1) s WHERE %s", rows,
						same_key(destination));
	if (write == WRITE_KEEP)
		return insert_where(destination, psprintf(" WHERE NOT EXISTS (SELECT FROM %s t WHERE %s)",
												  rows, same_key(destination)));
	if (others[0] == '\0')
		return NULL;
	return psprintf("UPDATE %s t SET (%s) = ROW(%s) FROM unnest($1) s WHERE %s%s", rows, others,
					columns(destination, "s.", WRITTEN_BESIDE_KEY), same_key(destination),
					returning(destination));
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
	bool key_only = write == WRITE_DELETE && destination->table->batching.nkeys > 0;

	writer->pending[write] =
		accumArrayResult(writer->pending[write], record_of(destination, row, key_only), false,
						 destination->relation->rd_rel->reltype, writer->context);
	MemoryContextSwitchTo(caller);
}

/* Returns the number of rows that it changed. */
static int64
execute(Destination *destination, SPIPlanPtr plan, Datum *arguments)
{
	MemoryContext caller = CurrentMemoryContext;

	SPI_execute_plan(plan, arguments, NULL, false, 0);
	MemoryContextSwitchTo(caller);
	if (SPI_tuptable != NULL)
		deferred_add(destination->written, SPI_tuptable);
	SPI_freetuptable(SPI_tuptable);
	return (int64) SPI_processed;
}

void
sql_move(Destination *destination, const Row *old, const Row *new)
{
	SqlWriter *writer = writer_of(destination);
	MemoryContext caller = MemoryContextSwitchTo(writer->context);
	Datum keys[] = {record_of(destination, old, true), record_of(destination, new, true)};
	const char *key = columns(destination, "", KEY_COLUMNS);
	bool was_there;

	if (writer->move_plan == NULL)
		writer->move_plan =
			prepare(psprintf("UPDATE %s t SET (%s) = ROW(%s) WHERE ROW(%s) = ROW(%s)%s",
							 relation_rows(RelationGetRelid(destination->relation)), key,
							 columns(destination, "($2).", KEY_COLUMNS), key,
							 columns(destination, "($1).", KEY_COLUMNS), returning(destination)),
					destination->relation->rd_rel->reltype, 2);
	was_there = execute(destination, writer->move_plan, keys) > 0;
	destination->missing += !was_there;
	MemoryContextSwitchTo(caller);
	sql_write(destination, was_there ? WRITE_UPSERT : WRITE_REPLACE, new);
}

/* Returns the number of rows that it changed, or -1 if the table has no such statement. */
static int64
run_statement(Destination *destination, Write write, Datum rows)
{
	MemoryContext caller = CurrentMemoryContext;
	SPIPlanPtr *plan = &destination->sql->plans[write];
	const char *sql = *plan == NULL ? statement_for(destination, write) : NULL;

	if (sql != NULL)
		*plan = prepare(sql, get_array_type(destination->relation->rd_rel->reltype), 1);
	MemoryContextSwitchTo(caller);
	return *plan != NULL ? execute(destination, *plan, &rows) : -1;
}

static void
write_pending(Destination *destination, Write write, ArrayBuildState *pending)
{
	int64 count = pending->nelems;
	Datum rows = makeArrayResult(pending, CurrentMemoryContext);
	int64 changed = run_statement(destination, write, rows);

	if (write == WRITE_DELETE)
		destination->missing += Max(count - changed, 0);
	else if (write == WRITE_UPSERT)
		destination->missing += run_statement(destination, WRITE_KEEP, rows);
	else if (write == WRITE_REPLACE)
	{
		int64 inserted = run_statement(destination, WRITE_KEEP, rows);

		destination->extra += changed >= 0 ? changed : count - inserted;
	}
}

void
sql_flush(Destination *destination)
{
	SqlWriter *writer = destination->sql;
	MemoryContext caller;

	if (writer == NULL)
		return;
	caller = MemoryContextSwitchTo(writer->context);
	for (Write write = 0; write < WRITE_KINDS; write++)
	{
		if (writer->pending[write] != NULL)
			write_pending(destination, write, writer->pending[write]);
		writer->pending[write] = NULL;
	}
	MemoryContextSwitchTo(caller);
	MemoryContextReset(writer->context);
}
