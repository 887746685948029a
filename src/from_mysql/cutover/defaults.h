/*
 * defaults.h
 *		A MySQL column's default, as an expression for PostgreSQL.
 */
#ifndef CDC_FROM_MYSQL_DEFAULTS_H
#define CDC_FROM_MYSQL_DEFAULTS_H

#include "from_mysql/tables/definition.h"
#include "mysql/connection.h"

/*
 * shown and extra are the column's COLUMN_DEFAULT and EXTRA in information_schema.  Returns NULL,
 * and says why, unless the expression gives exactly what MySQL would.  Throws if a query fails.
 */
extern const char *default_translate(Connection *connection, const Definition *definition,
									 const Field *field, const char *shown, const char *extra,
									 const char **why);

#endif
