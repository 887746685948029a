/*
 * printed_sql.h
 *		Makes a piece of SQL from a shape or from SHOW CREATE TABLE fit for a statement of ours.
 */
#ifndef CDC_PRINTED_SQL_H
#define CDC_PRINTED_SQL_H

/* A piece of SQL that a shape holds, such as a leaf's predicate, in UTF-8. */
extern const char *ddl_fragment(const char *fragment);

/* Gives a column's new name, or NULL if it is gone. */
typedef const char *(*ColumnRenamer)(const void *argument, const char *name);

/*
 * SQL that the server has printed, as our sessions take it: in UTF-8, and without backslash
 * escapes. With a renamer, its quoted names are those of columns, and NULL says that one of them is
 * gone.
 */
extern char *printed_sql(const char *text, ColumnRenamer rename, const void *argument);

#endif
