/*
 * to_mysql.c
 *		The direction from PostgreSQL into MySQL, as the runtime and the SQL functions see it.
 */
#include "postgres.h"

#include "engine/report.h"
#include "to_mysql/cutover/cutover.h"
#include "to_mysql/schema/shape.h"
#include "to_mysql/to_mysql.h"

static List *
report_plan(const StreamConfig *config)
{
	List *tables = to_mysql_plan(config);
	ListCell *cell;

	foreach(cell, tables)
	{
		const Shape *shape = lfirst(cell);
		TableReport *table = palloc(sizeof(TableReport));

		*table =
			(TableReport){.relid = shape->relid, .name = shape->name, .target = shape->target_name};
		for (const ShapeColumn *column = shape->columns; column < shape->columns + shape->ncolumns;
			 column++)
			report_add_column(table, column->name, column->source_type, column->target_name,
							  column->target_type);
		lfirst(cell) = table;
	}
	return tables;
}

const Direction to_mysql = {.name = "to_mysql",
							.reads_wal = true,
							.check = to_mysql_check,
							.plan = report_plan,
							.await_turn = to_mysql_await_turn,
							.run = to_mysql_run,
							.cutover = &to_mysql_cutover,
							.forget = to_mysql_forget,
							.verify = to_mysql_verify};
