/*
 * replica.h
 *		Whether the MySQL server is itself a replica, and how far it has come.
 */
#ifndef CDC_FROM_MYSQL_REPLICA_H
#define CDC_FROM_MYSQL_REPLICA_H

#include "from_mysql/source/replica_filter.h"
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
	SIGN_ONCE, /* it has been a replica, and has taken writes of its own since */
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
	const char *replicated_gtids; /* changes with each GTID from another server; may be empty */
} ReplicaStatus;

/* Throws if MySQL does not answer.  was_denied spares the same session another refusal. */
extern ReplicaStatus replica_inspect(Connection *connection, bool was_denied);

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

/*
 * Each appends a Problem and returns false if a primary's changes would not reach the binlog: any
 * of them, or those of the table.  A NULL table stands for the database as a whole.
 */
extern bool replica_check_logging(const ReplicaStatus *status, List **problems);
extern bool replica_check_table(const ReplicaStatus *status, const char *database,
								const char *table, List **problems);

#endif
