/*
 * unlink.h
 *		DDL that may have taken a foreign key away before the stream could learn of it.
 */
#ifndef CDC_FROM_MYSQL_UNLINK_H
#define CDC_FROM_MYSQL_UNLINK_H

#include "access/xlogdefs.h"
#include "nodes/pg_list.h"

#include "mysql/binlog/statement.h"

/* Of SourceTable: those that may have missed a cascade.  Call before the statement is followed. */
extern List *unlink_find_doubtful(const SqlStatement *statement, XLogRecPtr start);

#endif
