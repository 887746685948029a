/*
 * wide_rows.c
 *		Tables with so many columns that some of their rows would not fit an InnoDB page.
 *
 * About 200 text columns can fill a page, but only with values of just under 41 bytes: longer ones
 * leave the page, and most such tables are largely NULL.  innodb_strict_mode refuses the table for
 * its worst row.  Without that mode InnoDB refuses just a row that does not fit, and cuts nothing.
 */
#include "postgres.h"

#include "core/problem.h"
#include "to_mysql/schema/wide_rows.h"

void
wide_rows_warn(const Shape *shape, List **problems)
{
	if (shape_may_overflow_page(shape))
		problem_warning(problems, shape->name,
						"Such a row stops the stream. To rule it out, name some columns in the "
						"option exclude_columns.",
						"table %s has so many columns that InnoDB may refuse a row as too large",
						shape->name);
}

static bool
is_strict(Connection *connection)
{
	return connection_query(connection, "SELECT 1 FROM DUAL WHERE @@innodb_strict_mode")->nrows > 0;
}

void
wide_rows_allow(Connection *connection, const Shape *shape, List **problems)
{
	if (!shape_may_overflow_page(shape) || !is_strict(connection) ||
		connection_try_query(connection, "SET SESSION innodb_strict_mode = OFF") != NULL)
		return;
	if (connection_failure(connection)->kind == FAILURE_CONNECTION)
		connection_raise(connection, connection_failure(connection), "set innodb_strict_mode");
	problem_error(problems, ERRCODE_INSUFFICIENT_PRIVILEGE, shape->name,
				  psprintf("On the target, run GRANT SESSION_VARIABLES_ADMIN ON *.* TO %s;",
						   explain_account(connection_server(connection))),
				  "table %s has too many columns for innodb_strict_mode, which the MySQL user may "
				  "not turn off",
				  shape->name);
}
