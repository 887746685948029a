/*
 * types.h
 *		MySQL's column types: how their values travel, and the PostgreSQL types that hold them.
 */
#ifndef CDC_FROM_MYSQL_TYPES_H
#define CDC_FROM_MYSQL_TYPES_H

/*
 * Bytes and geometries travel as they are, all else as text in the database's encoding.
 * The order is relied on: exact numbers come first, then floats, and MariaDB's own types last.
 */
typedef enum ValueKind
{
	VALUE_UNKNOWN,
	VALUE_INTEGER,
	VALUE_FLAG, /* a TINYINT(1) that becomes a boolean */
	VALUE_DECIMAL,
	VALUE_FLOAT,
	VALUE_DOUBLE,
	VALUE_BITS,
	VALUE_TEXT,
	VALUE_LABELS,
	VALUE_BYTES,
	VALUE_JSON,
	VALUE_DATE,
	VALUE_DATETIME,
	VALUE_TIME,
	VALUE_UUID, /* MariaDB's, as are the next two */
	VALUE_INET4,
	VALUE_INET6
} ValueKind;

typedef struct TypeMapping
{
	ValueKind kind;
	const char *target_type; /* as format_type spells it */
	int length; /* of BIT and BINARY; else 0 */
	bool fits_index; /* no value is too long for an entry of a B-tree */
} TypeMapping;

/* source_type is spelled as in information_schema or in a statement. */
extern TypeMapping type_mapping(const char *source_type, bool mariadb, bool tinyint1_as_boolean);

#endif
