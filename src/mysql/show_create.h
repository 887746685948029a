/*
 * show_create.h
 *		The parts of a table's definition that only SHOW CREATE TABLE gives as SQL.
 *
 * All text here is in the database's encoding, and its strings have backslash escapes.
 */
#ifndef CDC_MYSQL_SHOW_CREATE_H
#define CDC_MYSQL_SHOW_CREATE_H

#include "mysql/column_type.h"
#include "mysql/inspect.h"

/* The statement without its AUTO_INCREMENT counter; empty if there is no such table. */
extern char *show_create_table(Connection *connection, const char *database, const char *name);

/* Of char *: the pieces between the separators that stand outside quotes and parentheses. */
extern List *show_create_split(const char *text, char separator);

/* The same for the commas within the text's first parentheses. */
extern List *show_create_items(const char *text);

/* Reads the name at *at, quoted or not, and passes it. */
extern char *show_create_take_name(const char **at);

/* Just past the quoted name or string that begins here; else past one byte. */
extern const char *show_create_skip(const char *at);

/* The text for our own sessions, which take no backslash escapes. */
extern char *show_create_unescape(const char *text);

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
