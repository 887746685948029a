/*
 * dump.h
 *		The binlog as a replica receives it.  No PostgreSQL header, and no MySQL header.
 *
 * A dump is a connection's last job.  Its thread reads raw events into a queue of a few megabytes,
 * or of one event if that is larger, and wakes the owner as the end of a job does.
 *
 *		dump = dump_create(&request);
 *		connection_submit_task(connection, dump_task(dump));
 *		for (;;)
 *		{
 *			bool ended = !connection_busy(connection);
 *
 *			while (dump_next(dump, &raw))
 *				see binlog/parser.h
 *			if (ended)
 *				break;		connection_failure says why, and dump_trouble what it means
 *			connection_sleep(timeout);
 *		}
 *
 * Closing the connection ends the dump at once, whether the queue is full or empty.  Free the dump
 * after that: a reset callback of the context in which the connection was opened runs late enough.
 *
 * The account needs REPLICATION SLAVE.  A server that has sent nothing for some heartbeats is gone
 * or frozen, and it is for the owner to notice that.
 */
#ifndef CDC_MYSQL_DUMP_H
#define CDC_MYSQL_DUMP_H

#include "mysql/binlog/gtid.h"
#include "mysql/client.h"

#define ERROR_NEEDS_PRIVILEGE 1227 /* a global one, such as those of replication */

typedef struct Dump Dump;

typedef struct DumpRequest
{
	uint32_t server_id; /* not 0.  The server ends an earlier dump that has the same */
	const GtidSet *gtids; /* what is not to be sent; NULL to start at the file and offset */
	const char *file;
	uint64_t offset; /* 4 is a file's start, where the protocol also makes one past 4 GB start */
	int heartbeat_ms; /* how often an idle server sends one; 0 for never */
	bool stop_at_end; /* succeed at the end of the binlog, instead of waiting there */
} DumpRequest;

typedef enum DumpTrouble
{
	DUMP_OTHER, /* as for any job: the failure's kind says whether to retry */
	DUMP_PURGED, /* the binlog no longer has that place */
	DUMP_DIVERGED, /* the server has not come so far: it was reset or restored, or is another one */
	DUMP_NO_GTIDS, /* gtid_mode is not ON, or was not for a part of the binlog */
	DUMP_NO_PRIVILEGE,
	DUMP_SAME_SERVER_ID /* another replica has taken over */
} DumpTrouble;

/* The request is copied.  NULL if resources are lacking. */
extern Dump *dump_create(const DumpRequest *request);
extern ClientTask dump_task(Dump *dump);
extern void dump_free(Dump *dump);

/* Never waits.  The event is valid until the next call.  After false, a new one wakes the owner. */
extern bool dump_next(Dump *dump, ByteSpan *raw);

extern DumpTrouble dump_trouble(const Failure *failure);

#endif
