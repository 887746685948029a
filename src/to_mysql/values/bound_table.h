/*
 * bound_table.h
 *		What binding.c makes of a shape and its target, for the encoders and the hints.
 */
#ifndef CDC_BOUND_TABLE_H
#define CDC_BOUND_TABLE_H

#include "mysql/inspect.h"
#include "to_mysql/schema/shape.h"

typedef struct ValueEncoder ValueEncoder;

typedef struct BoundColumn
{
	char *name; /* at the source */
	char *sql_name; /* at the target: quoted, UTF-8 */
	char *target_type; /* as it really is */
	TargetColumn target; /* for hints */
	bool in_key;

	/* Around a literal, these make a condition that just that value meets, NULL included. */
	char *match_prefix;
	char *match_suffix;
	ValueEncoder *encoder;
} BoundColumn;

/* Self-contained: it points into neither the shape nor the target table. */
typedef struct Binding
{
	Oid relid;
	char *stream_name; /* for hints */
	char *name; /* the source table's */
	char *sql_name; /* the target table's: quoted, UTF-8 */
	char *target_name; /* the same, as inspect.h has it */
	char *name_in_hints; /* for a shadow, the table that it was made like */
	uint64 target_digest; /* its inspect_digest */
	List *related_tables; /* as in TargetTable */
	int ncolumns; /* as in the shape */
	BoundColumn *columns;
	int nkeys;
	int *keys;
	bool key_is_primary; /* the target's primary key is just these columns */
	bool key_is_unique; /* that, or one of its unique keys is */
	bool has_constraints; /* it has other unique keys, foreign keys or triggers */
	bool has_extra_columns;
	bool has_plain_literals; /* each means the same to MySQL as a field of a file */
	bool made_by_bridge; /* as its comment says */
} Binding;

#endif
