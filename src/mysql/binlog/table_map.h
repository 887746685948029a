/*
 * table_map.h
 *		A table as the binlog describes it before each statement's rows.
 *
 * The map has every column that the server stores, also generated and invisible ones, and after
 * them MariaDB's hidden ones (row_start, row_end, DB_ROW_HASH_n).
 *
 * Only under binlog_row_metadata = FULL does it tell names and labels.  Under NO_LOG, MariaDB's
 * default, it even lacks the signs and collations by which values are read.
 */
#ifndef CDC_BINLOG_TABLE_MAP_H
#define CDC_BINLOG_TABLE_MAP_H

#include "mysql/binlog/bytes.h"
#include "mysql/binlog/error.h"

#define BINLOG_MAX_COLUMNS 8192 /* twice what the servers allow */
#define BINLOG_BINARY_COLLATION 63

/* Each with the fields of BinlogValue that hold it. */
typedef enum BinlogType
{
	BINLOG_INTEGER, /* integer, or natural if is_unsigned */
	BINLOG_FLOAT, /* real, widened without loss */
	BINLOG_DOUBLE, /* real */
	BINLOG_DECIMAL, /* bytes, as "-12.50" and terminated; up to precision 18 also integer, -1250 */
	BINLOG_BIT, /* natural */
	BINLOG_YEAR, /* integer: 0, or 1901 to 2155 */
	BINLOG_DATE, /* time */
	BINLOG_TIME, /* time */
	BINLOG_DATETIME, /* time */
	BINLOG_TIMESTAMP, /* integer: microseconds since 1970 in UTC, and 0 for the zero timestamp */
	BINLOG_ENUM, /* natural: the label's number from 1, and 0 for the empty error value */
	BINLOG_SET, /* natural: the lowest bit stands for the first label */

	/*
	 * bytes.  CHAR comes without trailing spaces, BINARY at its full length.  MariaDB's INET4,
	 * INET6 and UUID cannot be told from BINARY(4) and BINARY(16); their bytes are in the order of
	 * the text.
	 */
	BINLOG_CHAR,
	BINLOG_VARCHAR, /* bytes; also VARBINARY */
	BINLOG_BLOB, /* bytes; also TEXT, and MariaDB's JSON */
	BINLOG_JSON, /* bytes: UTF-8, as MySQL prints it, and terminated */
	BINLOG_GEOMETRY, /* bytes: four of the SRID, the lowest first, and then WKB */
	BINLOG_VECTOR /* bytes: four for each float, the lowest first */
} BinlogType;

typedef struct BinlogColumn
{
	BinlogType type;
	bool compressed; /* MariaDB's COMPRESSED; values come expanded */
	uint8_t size; /* the bytes of an integer, ENUM or SET, or those of a string's length */
	uint8_t precision; /* a decimal's digits, or BIT's bits */
	uint8_t scale; /* a decimal's or a time's digits after the point */
	uint32_t max_bytes; /* of CHAR and VARCHAR */

	/* Zero where the map does not tell. */
	bool is_unsigned;
	uint32_t collation; /* the server's id; of ENUM and SET, that of the labels */
	ByteSpan name; /* UTF-8 */
	int nlabels;
	ByteSpan *labels;
} BinlogColumn;

typedef struct BinlogTable
{
	/*
	 * A map that is repeated, under whatever id, yields the same struct, with what the caller wrote
	 * into it.  DDL can change a table without changing its map, so the caller must watch for that
	 * itself.
	 */
	void *user; /* the caller's; NULL at first */

	const char *database; /* UTF-8 */
	const char *name;
	int ncolumns;
	BinlogColumn *columns;
	bool has_names;

	/* If it has a cause, the columns are not valid.  That is an error only once rows are read. */
	BinlogError unreadable;

	/* The cache's. */
	uint64_t id;
	ByteSpan source;
	size_t memory;
	bool is_in_statement;
	struct BinlogTable *next_in_statement;
	struct BinlogTable *next_in_bucket;
} BinlogTable;

/* The server that wrote a binlog file.  Servers differ in the columns that a map's lists count. */
typedef struct BinlogWriter
{
	bool mariadb;
	int version; /* 80020 */
} BinlogWriter;

/* The body of a table map event, which is copied.  NULL on failure. */
extern BinlogTable *binlog_table_parse(ByteSpan body, BinlogWriter writer, BinlogError *error);
extern void binlog_table_free(BinlogTable *table);

#endif
