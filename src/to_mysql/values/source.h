/*
 * source.h
 *		The kinds of PostgreSQL's types, and the text of their values.
 */
#ifndef CDC_SOURCE_H
#define CDC_SOURCE_H

#include "fmgr.h"

/* The order counts: whole numbers, other numbers, then the rest of those whose text has no case. */
typedef enum SourceKind
{
	SOURCE_BOOL,
	SOURCE_INT2,
	SOURCE_INT4,
	SOURCE_INT8,
	SOURCE_OID,
	SOURCE_FLOAT4,
	SOURCE_FLOAT8,
	SOURCE_NUMERIC,
	SOURCE_MONEY,
	SOURCE_DATE,
	SOURCE_TIME,
	SOURCE_TIMESTAMP, /* with or without a time zone */
	SOURCE_UUID,
	SOURCE_BYTEA,
	SOURCE_TEXT,
	SOURCE_BPCHAR,
	SOURCE_JSON,
	SOURCE_JSONB,
	SOURCE_ARRAY,
	SOURCE_OTHER
} SourceKind;

typedef struct SourceType
{
	Oid type; /* below all domains */
	SourceKind kind;
	FmgrInfo output;
} SourceType;

/* In the database's encoding, and not always terminated. */
typedef struct SourceText
{
	const char *data;
	int length;
	bool free_json; /* it holds json, which may repeat keys and escape anything */
	bool float8_json; /* its numbers stand for the doubles nearest to them */
	bool ambiguous; /* another value has the same text */
	bool lacks_bounds; /* it is JSON, and some array in it does not start at 1 */
} SourceText;

extern void source_init(SourceType *source, Oid type);

/*
 * The output function's text; but char(n) loses its padding, and an array is JSON, terminated.
 * source_text leaves an array in PostgreSQL's own form if JSON would lose its bounds.
 */
extern SourceText source_json(SourceType *source, Datum value);
extern SourceText source_text(SourceType *source, Datum value);

/* Whether no collation takes the texts of two different values for equal. */
extern bool source_text_is_caseless(const SourceType *source);

#endif
