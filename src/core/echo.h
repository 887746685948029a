/*
 * echo.h
 *		Keeps two streams between the same two databases from sending changes back and forth.
 *
 * What comes from MySQL is written under a replication origin that names the MySQL database.  What
 * goes to MySQL updates the stream's row there in every transaction.  Changes that only pass
 * through, from one MySQL database to another or between two PostgreSQL servers, are not held back.
 */
#ifndef CDC_ECHO_H
#define CDC_ECHO_H

#include "replication/origin.h"

/* The table of that row, whose first column is the stream's id; and how the comments of the tables
 * that such a stream makes begin. */
#define ECHO_TABLE "_cdc_bridge_stream"
#define ECHO_COMMENT_PREFIX "cdc_bridge:"

/* Its one value is what mysql_database means below. */
#define ECHO_DATABASE_QUERY "SELECT CONCAT_WS('/', @@server_id, @@hostname, @@port, DATABASE())"

/* These four inside a transaction.  stream_id is NULL to drop those of all streams. */
extern RepOriginId echo_make_origin(const char *mysql_database, const char *stream_id);
extern void echo_drop_origins(Oid database, const char *stream_id);

/* For a stream that starts over, perhaps from an unrelated database: keeps only that one's. */
extern void echo_drop_other_origins(const char *mysql_database, const char *stream_id);

/* Records that the stream from MySQL reads the database into which the opposite stream writes. */
extern void echo_link(const char *stream_id, const char *opposite_id);

/* What a stream into MySQL does not send. */
typedef struct EchoFilter EchoFilter;

/* The first before decoding begins, outside a transaction; the second while it decodes. */
extern const EchoFilter *echo_filter_create(const char *mysql_database, const char *stream_id);
extern bool echo_is_origin(RepOriginId origin, const EchoFilter *filter);

/* Whether this database has a stream of that id.  Inside a transaction, or not. */
extern bool echo_is_own_stream(const char *id);

#endif
