/*
 * ops.h
 *		Changes one after another in a buffer without pointers, for a spool or an applier.
 *
 * In this direction each value of a Row ends in a zero byte, but for NULL, which is one other byte.
 */
#ifndef CDC_FROM_MYSQL_OPS_H
#define CDC_FROM_MYSQL_OPS_H

#include "lib/stringinfo.h"

#include "from_mysql/tables/registry.h"

#define NULL_MARK 'N'

/* The mark of a CHANGE_STATEMENT.  The numbers are stored with prepared transactions. */
typedef enum ChangeMark
{
	MARK_CASCADE = 0, /* along its reference, with the parent's old and new values as its rows */
	MARK_ORDER = 1, /* a cascade may reach the table, so its changes must keep their order */
	MARK_PASSED_OVER = 2, /* a change of a table that was not being copied yet */
	MARK_DOUBT = 3, /* the table's rows can no longer be known */
	MARK_RECORD = 4 /* the one value of the new row is a record for rejected_rows */
} ChangeMark;

typedef struct Op
{
	Change change;
	bool ordered; /* it must see all before it, and be seen by all after it */

	/* What the worker knew of the target when it merged the batch. */
	bool order_matters;
	bool moves_in_place;
} Op;

typedef struct OpCursor
{
	const char *at; /* aligned */
	const char *end;
} OpCursor;

extern void ops_add(StringInfo ops, const Change *change, bool ordered);

/* The rows point into the buffer.  A change's table is NULL if that has gone. */
extern bool ops_next(OpCursor *cursor, Op *op);

/* Builds a row in a buffer: begin, then for each value its bytes and row_end_value. */
extern void row_begin(StringInfo row, int ncolumns);
extern void row_end_value(StringInfo row, int column, bool is_null);

/* NULL for NULL; else terminated. */
static inline const char *
row_field(const Row *row, int column, uint32 *length)
{
	const char *value = row_value(row, column, length);

	return value[--*length] == NULL_MARK ? NULL : value;
}

/* A JSON object of all values, or of those of the key, for people. */
extern char *row_describe(const Definition *definition, const Row *row, bool key_only);

static inline SourceTable *
table_of(const Change *change)
{
	return (SourceTable *) ((char *) change->table - offsetof(SourceTable, batching));
}

#endif
