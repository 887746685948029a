/*
 * replica.h
 *		Whether the MySQL server is itself a replica, and how far it has come.
 */
#ifndef CDC_FROM_MYSQL_REPLICA_H
#define CDC_FROM_MYSQL_REPLICA_H

#include "from_mysql/source/replica_filter.h"
#include "model/config.h"
#include "mysql/connection.h"

/* A place in a primary's binlog. */
typedef struct PrimaryPosition
{
	uint64 file;
	uint64 offset;
} PrimaryPosition;

/* The replica's link to one primary. */
typedef struct ReplicaChannel
{
	bool is_running; /* it is connected, and applies what it receives */
	bool is_applying; /* its SQL thread runs, connected or not */
	uint64 primary_id;
	PrimaryPosition received;
	PrimaryPosition applied;
	int64 seconds_behind; /* the age of the transaction that it is applying */
	ReplicaFilter filter;
} ReplicaChannel;

/* What MariaDB lets on to an account that may not see the channels. */
typedef enum ReplicaSign
{
	SIGN_NONE,
	SIGN_ONCE, /* it may have been a replica, and has taken writes of its own */
	SIGN_IDLE, /* it is a stopped replica, or has only just been promoted */
	SIGN_APPLYING
} ReplicaSign;

typedef struct ReplicaStatus
{
	List *channels; /* of ReplicaChannel, running or not */
	bool is_denied; /* the account may not see them */
	ReplicaSign sign; /* SIGN_NONE unless is_denied */
	bool is_read_only;
	bool logs_updates; /* its binlog holds what it applies */
	bool has_gtids; /* else applied_mark forgets what came through a channel that is removed */
	const char *applied_mark; /* changes with each transaction from another server; may be empty */
	bool allows_filters; /* the stream's option */
} ReplicaStatus;

/* Throws if MySQL does not answer.  was_denied spares the same session another refusal. */
extern ReplicaStatus replica_read_status(Connection *connection, bool was_denied);

/* The same, but with allow_replica_filters only with the channels into the stream's database. */
extern ReplicaStatus replica_inspect(Connection *connection, const StreamConfig *config);

/* The channels whose filters let the table in by name.  A NULL table stands for any table. */
extern List *replica_channels_into(List *channels, const char *database, const char *table);

/* The setting for which no channel is sure to bring all of the table's changes; or NULL. */
extern const char *replica_refusal(List *channels, const char *database, const char *table);

static inline bool
replica_has_primary(const ReplicaStatus *status)
{
	return status->channels != NIL || status->sign >= SIGN_IDLE;
}

/* A write on a replica is one that its primary lacks.  A demotion begins with read_only. */
static inline bool
replica_forbids_writes(const ReplicaStatus *status)
{
	return replica_has_primary(status) || status->is_read_only;
}

static inline bool
primary_position_precedes(PrimaryPosition a, PrimaryPosition b)
{
	return a.file < b.file || (a.file == b.file && a.offset < b.offset);
}

/* The privilege that shows the channels, and the statement that grants it. */
extern const char *replica_privilege(const ServerInfo *server);
extern char *replica_grant(const ServerInfo *server);

/* "REPLICA", or "SLAVE" in the statements of servers that lack that word. */
extern const char *replica_keyword(const ServerInfo *server);

/* Appends the Problem of a server that lacks log_slave_updates. */
extern void replica_lacks_logging(const ReplicaStatus *status, const ServerInfo *server,
								  List **problems);

/* Appends a Problem if the table has a replica_refusal, unless the stream allows filters. */
extern void replica_check_table(const ReplicaStatus *status, const char *database,
								const char *table, List **problems);

#endif
