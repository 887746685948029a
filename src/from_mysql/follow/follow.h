/*
 * follow.h
 *		Follows a statement of the binlog at its place in the stream.
 */
#ifndef CDC_FROM_MYSQL_FOLLOW_H
#define CDC_FROM_MYSQL_FOLLOW_H

#include "from_mysql/read/rows.h"
#include "mysql/binlog/statement.h"

/* Ends the group at end, in the same commit; end is invalid if the group goes on. */
extern void follow_statement(const EventGroup *group, const BinlogQuery *query,
							 const SqlStatement *statement, XLogRecPtr end);

#endif
