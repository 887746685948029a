/*
 * origin_filter.h
 *		Keeps two streams between the same two databases from sending changes back and forth.
 *
 * What comes from MySQL is written under a replication origin that names the MySQL database.  What
 * goes to MySQL updates the stream's row there in every transaction.  Changes that only pass
 * through, from one MySQL database to another or between two PostgreSQL servers, are not held back.
 */
#ifndef CDC_CORE_ORIGIN_FILTER_H
#define CDC_CORE_ORIGIN_FILTER_H

#include "replication/origin.h"

/* The table of that row, whose first column is the stream's id; and how the comments of the tables
 * that such a stream makes begin. */
#define ORIGIN_TABLE "_cdc_bridge_stream"
#define ORIGIN_COMMENT_PREFIX "cdc_bridge:"

/* Its one value is what mysql_database means below. */
#define ORIGIN_DATABASE_QUERY "SELECT CONCAT_WS('/', @@server_id, @@hostname, @@port, DATABASE())"

/* These four inside a transaction.  stream_id is NULL to drop those of all streams. */
extern RepOriginId origin_create(const char *mysql_database, const char *stream_id);
extern void origin_drop_all(Oid database, const char *stream_id);

/* For a stream that starts over, perhaps from an unrelated database: keeps only that one's. */
extern void origin_drop_others(const char *mysql_database, const char *stream_id);

/* Records that the stream from MySQL reads the database into which the opposite stream writes. */
extern void origin_link(const char *stream_id, const char *opposite_id);

/* What a stream into MySQL does not send. */
typedef struct EchoFilter EchoFilter;

/* The first before decoding begins, outside a transaction; the second while it decodes. */
extern const EchoFilter *origin_filter_create(const char *mysql_database, const char *stream_id);
extern bool origin_filter_matches(RepOriginId origin, const EchoFilter *filter);

/* Whether this database has a stream of that id.  Inside a transaction, or not. */
extern bool origin_is_own_stream(const char *id);

#endif
