/*
 * to_mysql.h
 *		The direction from PostgreSQL into MySQL, as the runtime and the SQL functions call it.
 */
#ifndef CDC_TO_MYSQL_H
#define CDC_TO_MYSQL_H

#include "engine/direction.h"

extern const Direction to_mysql;

/*
 * Every Problem with the tables and the target; changes nothing.  Not reaching MySQL is one more
 * Problem.
 */
extern List *to_mysql_check(const StreamConfig *config);

/* The Shapes of the tables that the stream would take now, leaving out those that it cannot. */
extern List *to_mysql_plan(const StreamConfig *config);

extern const struct VerifyMethods to_mysql_verify;

#endif
