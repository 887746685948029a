/*
 * encoder.h
 *		One pairing of a source type with a target column.  Private to this folder.
 */
#ifndef CDC_ENCODER_H
#define CDC_ENCODER_H

#include "mysql/column_type.h"
#include "to_mysql/values/bound_table.h"
#include "to_mysql/values/source.h"

typedef enum TargetCharset
{
	CHARSET_UTF8MB4,
	CHARSET_UTF8MB3,
	CHARSET_LATIN1,
	CHARSET_ASCII,
	CHARSET_OTHER
} TargetCharset;

typedef enum Flavor
{
	FLAVOR_MYSQL,
	FLAVOR_MARIADB,
	FLAVOR_ANY /* only what is exact on both */
} Flavor;

/*
 * Appends the literal of a value that fits, and returns NULL.  For any other it returns what is
 * wrong, as words that go before "does not fit", having appended the nearest literal, or nothing
 * if there is none.
 */
typedef const char *(*PutValue)(ValueEncoder *encoder, Datum value, StringInfo out);

struct ValueEncoder
{
	PutValue put;
	SourceType source;
	const ColumnType *type;
	TargetCharset charset;
	bool ignores_case; /* by its collation */
	Flavor flavor;
	int64 min; /* of a column of whole numbers */
	uint64 max;
	bool identifies; /* in the key, or in the target's primary key */
	bool nullable;
	bool replaces_null; /* MySQL would store a value of its own for a NULL */
	bool has_default_type; /* planned_type is the type table's, and not the user's choice */
	UnfitPolicy policy;
	const ColumnType *planned_type; /* or NULL */
	const char *exact_collation;
};

/* A utf8mb4 column to begin with.  put is NULL if the column cannot take values of this type, or if
 * type is NULL, as for a type unknown to us. */
extern ValueEncoder *encoder_create(Oid source_type, const ColumnType *type, Flavor flavor);

/* Each returns NULL unless the pairing is its own. */
extern PutValue number_choose(ValueEncoder *encoder);
extern PutValue temporal_choose(const ValueEncoder *encoder);
extern PutValue string_choose(const ValueEncoder *encoder);
extern PutValue document_choose(const ValueEncoder *encoder);

/*
 * Converts to UTF-8, keeping a terminator if there is one.  Characters that UTF-8 or the character
 * set lacks become question marks, and then it returns what was wrong.
 */
extern const char *string_convert(SourceText *text, TargetCharset charset);

#define OUT_OF_RANGE "a value of this size"

#endif
