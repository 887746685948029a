/*
 * column_type.h
 *		MySQL's column types, as people type them and as information_schema prints them.
 */
#ifndef CDC_MYSQL_COLUMN_TYPE_H
#define CDC_MYSQL_COLUMN_TYPE_H

#include "nodes/pg_list.h"

typedef enum ColumnKind
{
	COLUMN_INTEGER,
	COLUMN_DECIMAL,
	COLUMN_FLOAT,
	COLUMN_DOUBLE,
	COLUMN_BIT,
	COLUMN_CHAR,
	COLUMN_VARCHAR,
	COLUMN_TEXT,
	COLUMN_BINARY,
	COLUMN_VARBINARY,
	COLUMN_BLOB,
	COLUMN_ENUM,
	COLUMN_SET,
	COLUMN_JSON,
	COLUMN_DATE,
	COLUMN_TIME,
	COLUMN_DATETIME,
	COLUMN_TIMESTAMP,
	COLUMN_YEAR,
	COLUMN_UUID /* MariaDB's */
} ColumnKind;

typedef struct ColumnType
{
	ColumnKind kind;
	char *spelling; /* canonical and safe in a statement: "VARCHAR(20)", "INT UNSIGNED" */
	bool is_unsigned;

	/*
	 * Characters of CHAR and VARCHAR; bytes of INTEGER, BINARY, VARBINARY, and the TEXT and BLOB
	 * types; digits of DECIMAL; bits of BIT; M of FLOAT(M,D) and DOUBLE(M,D), which round; else 0.
	 */
	int64 length;
	int scale; /* digits after the point, or of a second */
	List *labels; /* of char *, for ENUM and SET */
} ColumnType;

/*
 * Takes any letter case, spacing and synonym.  Returns NULL for an unknown type, a size that MySQL
 * refuses, and text that is more than a type (a collation, NOT NULL, a default, a comment).
 */
extern ColumnType *column_type_parse(const char *text);

/* Whether it has a character set and a collation: CHAR, VARCHAR, the TEXT types, ENUM and SET. */
extern bool column_type_has_collation(const ColumnType *type);

/* Whether ALTER TABLE leaves every value of the inner type as it is when it changes to the outer.
 */
extern bool column_type_contains(const ColumnType *outer, const ColumnType *inner);

/* The most digits before the point, of an integer or DECIMAL type. */
extern int column_type_whole_digits(const ColumnType *type);

/*
 * In utf8mb4, the bytes that a column counts towards MySQL's 65,535 for a row, and towards InnoDB's
 * 3,072 for a key.  The latter is -1 for TEXT, BLOB and JSON, which no key holds whole.
 */
extern int column_type_row_bytes(const ColumnType *type);
extern int column_type_key_bytes(const ColumnType *type);

#endif
