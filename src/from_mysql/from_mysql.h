/*
 * from_mysql.h
 *		The direction from MySQL into PostgreSQL.
 */
#ifndef CDC_FROM_MYSQL_H
#define CDC_FROM_MYSQL_H

#include "engine/cutover.h"
#include "engine/direction.h"

extern const Direction from_mysql;
extern const CutoverMethods from_mysql_cutover;

/* As Direction describes them. */
extern List *from_mysql_check(const StreamConfig *config);
extern List *from_mysql_plan(const StreamConfig *config);
extern List *from_mysql_verify(const StreamConfig *config, Caller *caller, Oid only, bool repair);

#endif
