/*
 * script.h
 *		Statements for a connection's thread to run, and what came of them.  No PostgreSQL header.
 */
#ifndef CDC_MYSQL_SCRIPT_H
#define CDC_MYSQL_SCRIPT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ANY_ROWS (-1)
#define MAX_SCRIPTS 5 /* in one job */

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
