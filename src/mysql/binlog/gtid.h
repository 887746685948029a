/*
 * gtid.h
 *		Transaction identifiers of both servers, and sets of them.
 */
#ifndef CDC_BINLOG_GTID_H
#define CDC_BINLOG_GTID_H

#include "mysql/binlog/bytes.h"

#define GTID_MAX_TAG 32
#define GTID_MAX_RANGES 65536 /* in a set */

typedef enum GtidKind
{
	GTID_ANONYMOUS, /* MySQL with gtid_mode = OFF; in no set */
	GTID_MYSQL, /* uuid:number or uuid:tag:number */
	GTID_MARIADB /* domain-server_id-number */
} GtidKind;

/* The fields that a kind does not use are zero. */
typedef struct Gtid
{
	GtidKind kind;
	uint8_t uuid[16];
	char tag[GTID_MAX_TAG + 1];
	uint32_t domain;
	uint32_t server_id;
	uint64_t number;
} Gtid;

/*
 * MySQL's is a set of ranges.  MariaDB's holds the last transaction of each domain and stands for
 * all up to it.  A zeroed set is empty, and takes the kind of what is first added.
 */
typedef struct GtidSet
{
	ByteBuffer ranges;
} GtidSet;

/*
 * Adds what the text names, in the form of @@gtid_executed or @@gtid_binlog_pos.  This and
 * gtid_set_add return false for what is malformed, of the other kind, or too much.
 */
extern bool gtid_set_parse(GtidSet *set, const char *text);
extern bool gtid_set_add(GtidSet *set, const Gtid *gtid);

/* GTID_ANONYMOUS for the empty set. */
extern GtidKind gtid_set_kind(const GtidSet *set);

/* Appends the text on one line, and leaves a terminator behind it. */
extern void gtid_set_print(const GtidSet *set, ByteBuffer *text);

/* Appends a MySQL set as COM_BINLOG_DUMP_GTID takes it. */
extern void gtid_set_encode(const GtidSet *set, ByteBuffer *packet);
extern void gtid_set_free(GtidSet *set);

/* Stores the tag in lower case; false if it is none. */
extern bool gtid_take_tag(Gtid *gtid, ByteSpan tag);

#endif
