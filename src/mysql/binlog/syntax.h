/*
 * syntax.h
 *		What the statement of a query event does, and to which tables.
 *
 * The server has run the statement, so its syntax is not checked.  Whatever is not understood comes
 * out as SQL_UNKNOWN, SQL_OTHER_ACTION or an "unusual" flag, and never as something harmless.
 */
#ifndef CDC_BINLOG_SYNTAX_H
#define CDC_BINLOG_SYNTAX_H

#include "mysql/binlog/event.h"

#define SQL_MAX_ITEMS 65536 /* in all the lists of a statement */

typedef enum SqlKind
{
	SQL_UNKNOWN,
	SQL_IRRELEVANT, /* accounts, views, routines, triggers, ANALYZE, FLUSH, temporary tables */
	SQL_BEGIN,
	SQL_COMMIT,
	SQL_ROLLBACK,
	SQL_SAVEPOINT, /* name; likewise the next two.  Savepoints ignore letter case */
	SQL_ROLLBACK_TO,
	SQL_RELEASE_SAVEPOINT,
	SQL_XA_START, /* xa; likewise the next four */
	SQL_XA_END,
	SQL_XA_PREPARE,
	SQL_XA_COMMIT,
	SQL_XA_ROLLBACK,

	/*
	 * A change in statement format, which binlog_format = ROW prevents.  The tables include all
	 * that it names as targets, and perhaps aliases and tables that it reads; none if they cannot
	 * be told. Through a view, a trigger or a function it can change others as well.
	 */
	SQL_DML,
	SQL_CREATE_TABLE, /* one table */
	SQL_DROP_TABLE, /* tables */
	SQL_RENAME_TABLE, /* tables in pairs, old and new, to be done in that order */
	SQL_TRUNCATE, /* one table */
	SQL_REPAIR, /* tables, which may have lost rows */
	SQL_ALTER_TABLE, /* one table, and actions.  Also CREATE INDEX and DROP INDEX */
	SQL_DROP_DATABASE /* name.  Also MariaDB's CREATE OR REPLACE DATABASE */
} SqlKind;

/* Names are unquoted and in the letter case that was written. */
typedef struct SqlTable
{
	const char *database; /* the session's if the statement names none */
	const char *name;
} SqlTable;

typedef enum SqlDefault
{
	SQL_NO_DEFAULT,
	SQL_DEFAULT_NULL,
	SQL_DEFAULT_NUMBER, /* with its sign; TRUE and FALSE come as 1 and 0 */
	SQL_DEFAULT_STRING, /* without quotes and escapes */
	SQL_DEFAULT_EXPRESSION /* as written: CURRENT_TIMESTAMP, (1 + 2), b'1', _latin1'a' */
} SqlDefault;

typedef struct SqlColumn
{
	const char *name;
	const char *type; /* as written: "decimal(10, 2) unsigned" */
	const char *character_set; /* NULL unless it is given; likewise the next */
	const char *collation;
	SqlDefault default_kind;
	ByteSpan default_value; /* terminated, but a string may hold zeros too */
	bool not_null;
	bool auto_increment;
	bool generated;
	bool primary_key;
	bool unique;
	bool unusual; /* it has more than these fields tell, such as REFERENCES */
} SqlColumn;

typedef struct SqlKeyPart
{
	const char *column; /* NULL for an expression */
	uint32_t prefix;
} SqlKeyPart;

typedef enum SqlKeyKind
{
	SQL_PLAIN_KEY,
	SQL_PRIMARY_KEY,
	SQL_UNIQUE_KEY,
	SQL_FULLTEXT_KEY,
	SQL_SPATIAL_KEY
} SqlKeyKind;

typedef enum SqlReaction
{
	SQL_RESTRICT, /* also NO ACTION, and if none is given */
	SQL_CASCADE,
	SQL_SET_NULL,
	SQL_SET_DEFAULT
} SqlReaction;

typedef struct SqlKey
{
	SqlKeyKind kind;
	int nparts;
	SqlKeyPart *parts;

	/* Of a foreign key. */
	int nreferenced;
	SqlKeyPart *referenced;
	SqlReaction on_delete;
	SqlReaction on_update;
} SqlKey;

/* Each with the members of SqlAction that it sets. */
typedef enum SqlActionKind
{
	SQL_OTHER_ACTION, /* may change anything: CONVERT TO, ENGINE, system versioning, tablespaces */
	SQL_HARMLESS, /* changes neither rows, columns nor keys: ALGORITHM, COMMENT, FORCE, ADD CHECK */
	SQL_ADD_COLUMN, /* column */
	SQL_DROP_COLUMN, /* name */
	SQL_RENAME_COLUMN, /* name, new_name */
	SQL_CHANGE_COLUMN, /* name, and column, which may have another; also MODIFY */
	SQL_SET_COLUMN_DEFAULT, /* name, and the default in column; also DROP DEFAULT */
	SQL_ADD_KEY, /* name or NULL, key */
	SQL_DROP_KEY, /* name, which is "PRIMARY" for the primary key */
	SQL_RENAME_KEY, /* name, new_name */
	SQL_ADD_FOREIGN_KEY, /* name or NULL, key, table */
	SQL_DROP_FOREIGN_KEY, /* name */
	SQL_DROP_CONSTRAINT, /* name, of a check, a unique key or a foreign key */
	SQL_RENAME_TO, /* table */
	SQL_DEFAULT_CHARSET, /* for columns to come; column.character_set or column.collation */
	SQL_REPARTITION, /* keeps all rows: ADD, COALESCE, PARTITION BY, REORGANIZE of ranges */
	SQL_PARTITION_ROWS /* rows come or go unlogged: DROP, TRUNCATE; with table: EXCHANGE, CONVERT */
} SqlActionKind;

typedef struct SqlAction
{
	SqlActionKind kind;
	bool conditional; /* IF EXISTS or IF NOT EXISTS, so it may have done nothing */
	const char *name;
	const char *new_name;
	SqlTable table;
	SqlColumn column;
	SqlKey key;
} SqlAction;

typedef struct SqlStatement
{
	SqlKind kind;
	const char *name;
	XaId xa;
	int ntables;
	SqlTable *tables;
	int nactions;
	SqlAction *actions;
	bool conditional; /* IF EXISTS or IF NOT EXISTS */
	bool one_phase; /* XA COMMIT */
	bool ignore; /* MariaDB's ALTER IGNORE, which deletes rows that break a new key */

	/* Of CREATE TABLE. */
	SqlTable like; /* its name is NULL without LIKE */
	int ncolumns;
	const char **columns;
	bool replaces; /* OR REPLACE */
	bool starts_transaction; /* its rows follow, and then a commit */

	struct SqlBlock *blocks; /* private */
} SqlStatement;

#endif
