/*
 * inspect.h
 *		What the tables at the target really look like.
 */
#ifndef CDC_MYSQL_INSPECT_H
#define CDC_MYSQL_INSPECT_H

#include "nodes/pg_list.h"

#include "mysql/connection.h"

/* All strings here are in the database's encoding. */
typedef struct TargetColumn
{
	char *name;
	char *type; /* COLUMN_TYPE; "json" also for MariaDB's checked LONGTEXT */
	char *collation; /* or NULL */
	bool nullable;
	bool has_default; /* other than NULL; or AUTO_INCREMENT */
	bool auto_increment;
	bool generated;

	/* As SQL, or NULL.  Only show_create_read_attributes sets them. */
	char *default_value;
	char *on_update;
	char *other_attributes; /* such as a comment, INVISIBLE or a check */
} TargetColumn;

typedef struct TargetIndex
{
	char *name; /* PRIMARY for the primary key */
	bool unique;
	bool whole_columns; /* no prefixes and no expressions */
	bool is_plain; /* neither full-text nor spatial */
	List *columns; /* of char * */
} TargetIndex;

typedef struct TargetTable
{
	char *name;
	char *engine; /* NULL for a view */
	bool transactional;
	bool is_sequence; /* MariaDB's, as is the next */
	bool is_versioned;
	int64 rows; /* an estimate */
	char *created; /* to the second; ALTER TABLE sets it anew.  Empty if the server does not say */
	bool is_new; /* that second may not be over yet */
	char *comment;
	char *remark; /* the rest of a comment that begins with the bridge's mark; or NULL */
	List *columns; /* of TargetColumn */
	List *indexes; /* of TargetIndex */
	List *related_tables; /* of char *: the other ends of foreign keys, from and to this table */
	bool has_foreign_keys; /* from this table */
	bool has_triggers;
	bool has_column_attributes; /* some column may have more than a type and NOT NULL */
} TargetTable;

/*
 * Both read the given database (UTF-8) in a fixed number of queries, into the current memory
 * context.  inspect_table returns NULL if there is no such table.
 */
extern List *inspect_tables(Connection *connection, const char *database);
extern TargetTable *inspect_table(Connection *connection, const char *database, const char *name);

/* Equal for the table names that the server takes for one. */
extern const char *inspect_table_key(const ServerInfo *server, const char *name);

/* "`database`.`name`", in UTF-8. */
extern char *inspect_quoted_table(const char *database, const char *name);
/* inspect_table misses the foreign keys that point to it; finding them costs a look at all tables.
 */
extern TargetTable *inspect_table_fully(Connection *connection, const char *database,
										const char *name);

/*
 * For each name, as the server spells it, the table or NULL.  On MariaDB, where they cost a look at
 * all tables, it misses the foreign keys that point to them.
 */
extern List *inspect_named_tables(Connection *connection, const char *database, List *names);

/* Covers all that decides how rows are written to the table, apart from related_tables. */
extern uint64 inspect_digest(const TargetTable *table);

extern bool inspect_has_rows(Connection *connection, const char *database, const char *name);

/* Those of the names whose tables have no row.  It passes over tables that are locked or missing.
 */
extern List *inspect_find_empty(Connection *connection, const char *database, List *names);

/* Whether a reader of the table would have to wait, as it does behind DDL that waits itself. */
extern bool inspect_is_locked(Connection *connection, const char *database, char *name);

/* Both compare names as MySQL does; the second returns NULL if there is none. */
extern bool inspect_same_column(const char *a, const char *b);
extern const TargetColumn *target_column(const TargetTable *table, const char *name);

/* Both go by the exact name; the second returns NULL if there is none. */
extern void target_tables_sort(List *tables);
extern TargetTable *target_tables_find(const List *sorted, const char *name);

/* With all its strings. */
extern TargetColumn target_column_copy(const TargetColumn *column);

#endif
