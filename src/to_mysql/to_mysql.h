/*
 * to_mysql.h
 *		The direction from PostgreSQL into MySQL, as the runtime and the SQL functions call it.
 */
#ifndef CDC_TO_MYSQL_H
#define CDC_TO_MYSQL_H

#include "engine/direction.h"

extern const Direction to_mysql;

extern const struct VerifyMethods to_mysql_verify;

#endif
