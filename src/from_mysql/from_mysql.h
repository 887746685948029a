/*
 * from_mysql.h
 *		The direction from MySQL into PostgreSQL.
 */
#ifndef CDC_FROM_MYSQL_H
#define CDC_FROM_MYSQL_H

#include "core/direction.h"

extern const Direction from_mysql;

/* As Direction describes them. */
extern List *from_mysql_check(const StreamConfig *config);
extern List *from_mysql_plan(const StreamConfig *config);
extern void from_mysql_run(const StreamConfig *config);

#endif
