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
extern const struct VerifyMethods from_mysql_verify;

/* As Direction describes them. */
extern List *from_mysql_check(const StreamConfig *config);
extern List *from_mysql_plan(const StreamConfig *config);
extern void from_mysql_note_withheld(const StreamConfig *config);

#endif
