/*
 * event.h
 *		The events of a binlog, the same for MySQL and MariaDB.
 *
 * Every group of events opens with a GTID event, whatever gtid_mode is.  Then follows one of:
 *
 * - Rows.  MySQL writes a query BEGIN.  Both write table maps and rows, with queries SAVEPOINT and
 *   ROLLBACK TO between them; then XID, or a query COMMIT or ROLLBACK for other engines.
 * - DDL: one query, and no commit.  MariaDB marks the GTID as standalone.
 * - CREATE TABLE ... SELECT: the query CREATE TABLE, then as for rows.  MySQL from 8.0.21 writes no
 *   BEGIN, and ends the statement in START TRANSACTION instead.
 * - The first half of XA.  MySQL writes a query XA START.  Both write rows, a query XA END and
 *   XA_PREPARE.  MariaDB writes a commit in one phase as ordinary rows.
 * - Its second half, any time later: one query, XA COMMIT or XA ROLLBACK.
 */
#ifndef CDC_BINLOG_EVENT_H
#define CDC_BINLOG_EVENT_H

#include "mysql/binlog/gtid.h"
#include "mysql/binlog/table_map.h"

#define BINLOG_MAX_FILE_NAME 512
#define XA_MAX_PART 64

/* Each with the member of BinlogEvent that it sets. */
typedef enum BinlogEventKind
{
	BINLOG_IGNORABLE, /* changes no data: known to be so, or marked so by the server */
	BINLOG_FORMAT, /* a file begins, and MySQL's logical clock with it; also sent at the start */
	BINLOG_ROTATE, /* the position has moved to another file; may come twice */
	BINLOG_HEARTBEAT, /* heartbeat; MySQL also sends one for transactions that it skips */
	BINLOG_GTID, /* group */
	BINLOG_QUERY, /* query; see statement.h */
	BINLOG_TABLE_MAP, /* table */
	BINLOG_ROWS, /* rows */
	BINLOG_XID, /* a commit */
	BINLOG_XA_PREPARE, /* prepare */
	BINLOG_STATEMENT_DATA, /* a variable or a file for a query in statement format */
	BINLOG_INCIDENT /* changes are missing from the binlog here */
} BinlogEventKind;

typedef struct XaId
{
	uint32_t format;
	uint32_t gtrid_length;
	uint32_t bqual_length;
	char data[2 * XA_MAX_PART]; /* one part after the other */
} XaId;

/* What does not apply to the server is zero. */
typedef struct BinlogGroup
{
	Gtid gtid;

	/* MySQL.  It depends on no transaction of this file numbered above last_committed. */
	int64_t last_committed;
	int64_t sequence_number; /* 0 if there is no clock */
	int64_t commit_time; /* microseconds since 1970, on this server */
	int64_t original_commit_time; /* the same where it was first made; 0 if that is this server */

	/* MariaDB. */
	bool standalone; /* one query follows, and no commit */
	bool prepares_xa;
} BinlogGroup;

typedef struct BinlogQuery
{
	ByteSpan text; /* in the character set of client_collation */
	ByteSpan database; /* the session's, in UTF-8; may be empty */
	uint16_t error_code; /* not 0 if the statement failed half done */
	uint64_t sql_mode;
	uint16_t client_collation;
	bool without_effect; /* the start or the rollback of an ALTER under binlog_alter_two_phase */
} BinlogQuery;

typedef enum BinlogChange
{
	BINLOG_INSERT,
	BINLOG_UPDATE,
	BINLOG_DELETE
} BinlogChange;

/* Read through rows.h. */
typedef struct BinlogRows
{
	BinlogTable *table;
	BinlogChange change;
	bool foreign_key_checks;
	bool cascades_logged; /* from MySQL 9.6 on, unless innodb_native_foreign_keys is set */
	bool partial_image;
	bool partial_json;
	bool compressed;
	ByteSpan data;
} BinlogRows;

/* What it points to is valid until the parser's next call; a table, until its statement is over. */
typedef struct BinlogEvent
{
	BinlogEventKind kind;
	int code; /* the server's number for the event's type */
	uint32_t timestamp; /* seconds since 1970; 0 in events made up for the dump */
	uint32_t server_id; /* where the change was first made */

	/*
	 * The position after the event.  A dump may start there if the event ends a group or lies
	 * between groups.  All events of a compressed transaction have the position after the whole.
	 */
	const char *file;
	uint64_t offset;

	union
	{
		struct
		{
			ByteSpan file;
			uint64_t offset;
		} heartbeat; /* how far the server has sent or skipped */
		BinlogGroup group;
		BinlogQuery query;
		BinlogTable *table;
		BinlogRows rows;
		struct
		{
			XaId xa;
			bool one_phase; /* this is the commit */
		} prepare;
	};
} BinlogEvent;

#endif
