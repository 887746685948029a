/*
 * script.h
 *		What a connection's thread is given to do, and what comes of it.  No PostgreSQL header.
 */
#ifndef CDC_MYSQL_SCRIPT_H
#define CDC_MYSQL_SCRIPT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ANY_ROWS (-1)
#define MAX_SCRIPTS 5 /* in one job */

#define CONNECT_NO_DATABASE 0x1 /* do not select the URL's database, which may be missing */
#define CONNECT_NO_AUTOCOMMIT 0x2

/* Its one value tells a running server from any other, also from a clone that has the same ids. */
#define IDENTITY_QUERY                                                                             \
	"SELECT HEX(CONCAT_WS('/', @@server_id, @@hostname, @@port /*!80000 , @@server_uuid */))"

typedef struct ServerInfo
{
	bool mariadb;
	int version; /* 80402, 101119 */
	int64_t max_allowed_packet;
	bool folds_table_names; /* lower_case_table_names is not 0 */
	bool takes_files; /* local_infile is on */
	const char *collation; /* the binary NO PAD collation of utf8mb4 */
	uint64_t session_id;
	char account[400]; /* user@host, the account whose privileges the session has; UTF-8 */
} ServerInfo;

/* Whole rows of a large result.  Each cell is a uint32 length or PAGE_NULL, its bytes and a zero.
 */
#define PAGE_NULL UINT32_MAX
typedef struct ResultPage
{
	char *cells;
	size_t size;
	int ncolumns;
	bool is_last;
} ResultPage;

typedef struct Statement
{
	size_t end; /* offset in the script's text, just past this statement's ';' */
	size_t file_start; /* where the rows of a LOAD DATA LOCAL are in the script's files */
	size_t file_size;
	int64_t expected_rows; /* the rows it must match, or ANY_ROWS */
	bool only_updates; /* an upsert of several rows, whose inserted ones count as not matched */
	bool barrier; /* sent only once all before it have succeeded, as COMMIT must be */
} Statement;

/* Consecutive statements share a round trip, up to a megabyte at most.  Any warning is a failure.
 */
typedef struct Script
{
	const char *text; /* UTF-8, but for binary literals */
	const Statement *statements;
	int count;
	const char *files;
} Script;

typedef enum FailureKind
{
	FAILURE_NONE,
	FAILURE_CONNECTION, /* lost, refused, killed, or the server cannot take writes just now */
	FAILURE_CONFLICT, /* a deadlock or a lock wait timeout */
	FAILURE_REJECTED, /* about a row: a constraint, a trigger's SIGNAL, a bad value, any warning */
	FAILURE_ROW_COUNT, /* expected_rows did not hold */
	FAILURE_OTHER /* would fail for any row: a login, a privilege, a missing table, syntax */
} FailureKind;

typedef struct Failure
{
	FailureKind kind;
	unsigned int code; /* MySQL's error or warning number, or 0 */
	int script; /* which script of the job, and which statement; some later ones may have run */
	int statement;
	char message[512]; /* UTF-8.  For a warning, its text if it came last in its round trip */
} Failure;

#endif
