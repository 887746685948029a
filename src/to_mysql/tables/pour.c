/*
 * pour.c
 *		Replaces the rows of a target table that must stay with those of its shadow.
 *
 * All rows are deleted and inserted again, in one transaction.  Updating them in place would fail
 * where two rows have traded a unique value.  If the table has columns of its own, its old rows are
 * first put aside in a third table, and each new row takes those columns from the old row with its
 * key.  Where no unique key pairs the rows, the first old row of some value goes with the first new
 * row of that value, and so on.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "core/problem.h"
#include "engine/pipeline.h"
#include "mysql/column_type.h"
#include "mysql/quote.h"
#include "to_mysql/decode/reader.h"
#include "to_mysql/tables/pour.h"
#include "to_mysql/tables/table_target.h"
#include "to_mysql/target/sessions.h"

#define ROW_HASH "_cdc_bridge_hash"
#define ROW_NUMBER "_cdc_bridge_number"

/* Names are quoted.  In the statements, "n" stands for the new rows and "o" for the old. */
typedef struct Pour
{
	BoundTable *live;
	const char *shadow;
	const char *aside;
	List *streamed_columns;
	List *own_columns;
} Pour;

const Binding *
pour_bind(const Table *table, const TargetTable *live)
{
	List *problems = NIL;
	const Binding *binding;
	MemoryContext caller = CurrentMemoryContext;

	target_read_attributes(live);
	reader_open_catalogs();
	MemoryContextSwitchTo(caller);
	binding = binding_create(stream_config->name, table->shape, live, target_server(), &problems);
	problems_raise(problems);
	reader_close_catalogs();
	MemoryContextSwitchTo(caller);
	return binding;
}

static void
add_statement(const Pour *pour, const char *statement)
{
	pipeline_add(&(Change){.table = &pour->live->batching,
						   .kind = CHANGE_STATEMENT,
						   .statement = statement,
						   .lsn = pipeline_position()->lsn});
}

static char *
column_list(const char *qualifier, List *columns)
{
	StringInfoData sql;
	ListCell *cell;

	initStringInfo(&sql);
	foreach(cell, columns)
		appendStringInfo(&sql, "%s%s%s", sql.len > 0 ? "," : "", qualifier, (char *) lfirst(cell));
	return sql.data;
}

/* Of the key or, without one, of all streamed columns.  A FLOAT's own text has too few digits. */
static char *
row_hash(const Binding *binding)
{
	StringInfoData sql;

	initStringInfo(&sql);
	appendStringInfoString(&sql, "SHA2(CONCAT_WS(','");
	for (int i = 0; i < binding->ncolumns; i++)
	{
		const BoundColumn *column = &binding->columns[i];

		if (binding->nkeys == 0 || column->in_key)
			appendStringInfo(&sql, ",IFNULL(SHA2(%s%s,256),'')", column->sql_name,
							 column_type_parse(column->target_type)->kind == COLUMN_FLOAT ? "+0e0"
																						  : "");
	}
	appendStringInfoString(&sql, "),256)");
	return sql.data;
}

static char *
numbered_rows(const Pour *pour, const char *table, List *columns)
{
	const char *hash = row_hash(pour->live->binding);

	return psprintf("(SELECT %s, %s AS " ROW_HASH
					", ROW_NUMBER() OVER (PARTITION BY %s) AS " ROW_NUMBER " FROM %s)",
					column_list("", columns), hash, hash, table);
}

/* The FROM clause that gives each new row with its old one.  Sets what is NULL if it has none. */
static char *
paired_rows(const Pour *pour, const char **old_marker)
{
	const Binding *binding = pour->live->binding;
	StringInfoData sql;

	*old_marker = ROW_NUMBER;
	if (!binding->key_is_unique)
		return psprintf("%s n LEFT JOIN %s o ON o." ROW_HASH " = n." ROW_HASH " AND o." ROW_NUMBER
						" = n." ROW_NUMBER,
						numbered_rows(pour, pour->shadow, pour->streamed_columns),
						numbered_rows(pour, pour->aside, pour->own_columns));
	initStringInfo(&sql);
	appendStringInfo(&sql, "%s n LEFT JOIN %s o ON ", pour->shadow, pour->aside);
	for (int i = 0; i < binding->nkeys; i++)
	{
		*old_marker = binding->columns[binding->keys[i]].sql_name;
		appendStringInfo(&sql, "%so.%s = n.%s", i > 0 ? " AND " : "", *old_marker, *old_marker);
	}
	return sql.data;
}

static void
pour_keeping_own_columns(const Pour *pour)
{
	const char *live = pour->live->binding->sql_name;
	const char *all = column_list("", list_concat_copy(pour->streamed_columns, pour->own_columns));
	const char *new_values = column_list("n.", pour->streamed_columns);
	const char *old_marker;
	const char *pairs = paired_rows(pour, &old_marker);

	target_query(psprintf("DROP TABLE IF EXISTS %s", pour->aside));
	target_query(psprintf("CREATE TABLE %s LIKE %s", pour->aside, live));
	add_statement(pour, psprintf("INSERT INTO %s (%s) SELECT %s FROM %s FOR UPDATE", pour->aside,
								 all, all, live));
	add_statement(pour, psprintf("DELETE FROM %s", live));
	add_statement(pour, psprintf("INSERT INTO %s (%s) SELECT %s,%s FROM %s WHERE o.%s IS NOT NULL",
								 live, all, new_values, column_list("o.", pour->own_columns), pairs,
								 old_marker));
	add_statement(pour, psprintf("INSERT INTO %s (%s) SELECT %s FROM %s WHERE o.%s IS NULL", live,
								 pour->live->column_list, new_values, pairs, old_marker));
}

static void
pour_all_columns(const Pour *pour)
{
	const char *live = pour->live->binding->sql_name;

	add_statement(pour, psprintf("DELETE FROM %s", live));
	add_statement(pour, psprintf("INSERT INTO %s (%s) SELECT %s FROM %s", live,
								 pour->live->column_list, pour->live->column_list, pour->shadow));
}

List *
pour_in(Table *table)
{
	const TargetTable *live = target_inspect_fully(table->target);
	Pour pour = {.shadow = quoted_name(table_shadow_name(table)),
				 .aside = quoted_name(table_replaced_name(table))};
	MemoryContext context;
	MemoryContext caller;
	ListCell *cell;

	if (live == NULL || !table_shadow_is_alike(table->shape, live, table_inspect(table)))
	{
		table_require_copy(table, "its target table was altered during the copy");
		return NIL;
	}
	context =
		AllocSetContextCreate(table->base.context, "cdc_bridge binding", ALLOCSET_SMALL_SIZES);
	caller = MemoryContextSwitchTo(context);
	pour.live = run_bind_table(pour_bind(table, live), false);
	MemoryContextSwitchTo(caller);

	for (int i = 0; i < pour.live->binding->ncolumns; i++)
		pour.streamed_columns =
			lappend(pour.streamed_columns, pour.live->binding->columns[i].sql_name);
	foreach(cell, live->columns)
	{
		const TargetColumn *column = lfirst(cell);

		if (!column->generated && !shape_has_target_name(table->shape, column->name))
			pour.own_columns = lappend(pour.own_columns, quoted_name(column->name));
	}
	(pour.own_columns != NIL ? pour_keeping_own_columns : pour_all_columns)(&pour);
	pipeline_retire(context);
	if (pour.own_columns == NIL)
		return list_make1(table_shadow_name(table));
	return list_make2(table_shadow_name(table), table_replaced_name(table));
}
