/*
 * show_create.h
 *		The parts of a table's definition that only SHOW CREATE TABLE gives as SQL.
 *
 * All text here is in the database's encoding, and its strings have backslash escapes.
 */
#ifndef CDC_MYSQL_SHOW_CREATE_H
#define CDC_MYSQL_SHOW_CREATE_H

#include "mysql/binlog/lexer.h"
#include "mysql/column_type.h"
#include "mysql/inspect.h"

/* The statement without its AUTO_INCREMENT counter; empty if there is no such table. */
extern char *show_create_table(Connection *connection, const char *database, const char *name);

/*
 * The items of a statement are its columns, indexes and constraints.  The second function passes
 * the rest of an item, also of one in another list, and returns whether a further one follows.
 */
extern Lexer show_create_first_item(const char *statement);
extern bool show_create_next_item(Lexer *lexer);

/* Sets the attributes of the table's columns.  It asks the server only if there may be any. */
extern void show_create_read_attributes(Connection *connection, const char *database,
										TargetTable *table);

/*
 * What follows the name in a MODIFY that keeps the column's attributes.  type and collation are
 * NULL to keep those too.  column_keeps_attributes says whether the type allows all of them.
 */
extern char *column_redefinition(const TargetColumn *column, const ColumnType *type,
								 const char *collation, bool nullable);
extern bool column_keeps_attributes(const TargetColumn *column, const ColumnType *type);

#endif
