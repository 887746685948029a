/*
 * destination.h
 *		A target table, open for one attempt at some changes, and the ways of writing it.
 */
#ifndef CDC_FROM_MYSQL_DESTINATION_H
#define CDC_FROM_MYSQL_DESTINATION_H

#include "executor/spi.h"
#include "utils/rel.h"

#include "from_mysql/apply/datum.h"
#include "from_mysql/apply/ops.h"

typedef struct Destination
{
	SourceTable *table;
	Relation relation;
	Conversion *conversions; /* one for each of the definition's fields */
	bool has_own_columns;
	bool watches_changes; /* by triggers, or by constraints beyond its key */
	bool has_triggers; /* that fire for the stream's rows */
	bool has_deferrable_keys;
	bool refuses_duplicates; /* of the key, at once */
	Oid key_index; /* a B-tree on just the key; or InvalidOid */

	/* The writers count the rows that were expected and not there, and the reverse. */
	int64 missing;
	int64 extra;
	StringInfo written; /* with deferrable keys, they add to this for deferred_check */

	struct DirectWriter *direct; /* NULL where it takes SQL */
	struct SqlWriter *sql; /* NULL until it is needed */
	SPIPlanPtr *cascade_plans;
} Destination;

/* What to do with a row.  A writer may put it off until its flush. */
typedef enum Write
{
	WRITE_DELETE,
	WRITE_UPSERT, /* update it; or insert it, as missing */
	WRITE_REPLACE, /* insert it; or update the row with its key, as extra */
	WRITE_KEEP, /* insert it unless its key is there */
	WRITE_INSERT,
	WRITE_KINDS
} Write;

/* Into the current memory context.  Takes RowExclusiveLock. */
extern Destination *destination_open(SourceTable *table);
extern void destination_close(Destination *destination);

/* Tells batching what the table's destination needs.  Inside a transaction. */
extern void destination_describe(SourceTable *table);

/* Fills a tuple's arrays with the row, or with its key alone. */
extern void destination_convert(const Destination *destination, const Row *row, bool key_only,
								Datum *values, bool *nulls);

/* direct.c: through the table's access method.  A move gives the row at old's key a new key. */
extern struct DirectWriter *direct_open(Destination *destination);
extern void direct_write(struct DirectWriter *writer, Write write, const Row *row);
extern void direct_move(struct DirectWriter *writer, const Row *old, const Row *new);
extern void direct_flush(struct DirectWriter *writer);
extern void direct_close(struct DirectWriter *writer);

/* statements.c: by a statement for many rows.  SPI is connected. */
extern void sql_write(Destination *destination, Write write, const Row *row);
extern void sql_move(Destination *destination, const Row *old, const Row *new);
extern void sql_flush(Destination *destination);

#endif
