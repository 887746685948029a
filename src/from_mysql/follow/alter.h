/*
 * alter.h
 *		Follows the common forms of ALTER TABLE without a fresh copy.
 *
 * All of this runs between state_transaction_begin and state_transaction_commit.
 */
#ifndef CDC_FROM_MYSQL_ALTER_H
#define CDC_FROM_MYSQL_ALTER_H

#include "from_mysql/tables/registry.h"
#include "mysql/binlog/statement.h"

/* Returns false, having changed nothing, unless the result is sure to be MySQL's. */
extern bool alter_directly(SourceTable *table, const BinlogQuery *query,
						   const SqlStatement *statement);

/* Before a fresh copy of a current table, so that users' indexes stay with renamed columns. */
extern void alter_rename_target_columns(SourceTable *table, const SqlStatement *statement);

/*
 * Gives renamed columns their new names in the rules and in other tables' foreign keys, whatever
 * becomes of the table, which is NULL if it is not in the registry.
 */
extern void alter_rename_columns(const SourceTable *table, const SqlStatement *statement);

#endif
