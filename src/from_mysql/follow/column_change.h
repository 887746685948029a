/*
 * column_change.h
 *		What adding or changing a column does to the values that MySQL has.
 */
#ifndef CDC_FROM_MYSQL_COLUMN_CHANGE_H
#define CDC_FROM_MYSQL_COLUMN_CHANGE_H

#include "mysql/binlog/statement.h"

/* Whether the value that existing rows get is known for sure; it is NULL for NULL. */
extern bool column_initial_value(const SqlColumn *column, const char **value);

/* Whether every value stays as it is.  A strict statement would have failed on a loss. */
extern bool column_keeps_values(const char *old_type, const SqlColumn *column, bool strict);

#endif
