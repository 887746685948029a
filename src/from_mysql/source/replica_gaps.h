/*
 * replica_gaps.h
 *		Stops the stream where a primary's changes do not reach its source's binlog.
 */
#ifndef CDC_FROM_MYSQL_REPLICA_GAPS_H
#define CDC_FROM_MYSQL_REPLICA_GAPS_H

#include "from_mysql/source/replica.h"

/*
 * Between groups.  Has the tables copied again that may have missed changes, and throws while more
 * would be missed.  The status has all channels, and server is its binlog_server_identity.
 */
extern void replica_gaps_check(const ReplicaStatus *status, const char *server);

/* Whether replica_gaps_check has accepted just these filters at this server. */
extern bool replica_gaps_accepted(const ReplicaStatus *status, const char *server);

#endif
