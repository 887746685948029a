/*
 * server.h
 *		What a MySQL server says of itself and its binlog.  These throw if it does not answer.
 */
#ifndef CDC_FROM_MYSQL_SERVER_H
#define CDC_FROM_MYSQL_SERVER_H

#include "from_mysql/source/position.h"
#include "model/config.h"
#include "mysql/connection.h"
#include "mysql/dump.h"

/* Differs between a server and its replicas. */
extern char *binlog_server_identity(Connection *connection);

/* Where the binlog ends.  gtids, unless NULL, gets those that MySQL has committed. */
extern XLogRecPtr binlog_end(Connection *connection, const char **gtids);

/* The bytes of binlog from that place on. */
extern int64 binlog_bytes_after(Connection *connection, XLogRecPtr lsn);

/* Makes the position the binlog's end. */
extern XLogRecPtr binlog_start_at_end(Connection *connection, Position *position);

/* Call in the memory context in which the connection was opened.  The dump ends with that. */
extern Dump *binlog_start_dump(Connection *connection, const DumpRequest *request);

/* Whether binlog_do_db and binlog_ignore_db let its changes into the binlog. */
extern bool binlog_has_database(Connection *connection, const char *database);

#define FILTER_HINT "Change binlog_do_db or binlog_ignore_db, and restart MySQL."

/* Appends a Problem for each setting or privilege that a stream would lack. */
extern void binlog_check_server(Connection *connection, const StreamConfig *config,
								const MysqlUrl *url, int timeout_ms, List **problems);

#endif
