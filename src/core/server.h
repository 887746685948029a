/*
 * server.h
 *		What tells this server from its copies, and how it is related to another.
 */
#ifndef CDC_SERVER_H
#define CDC_SERVER_H

#include "datatype/timestamp.h"

#include "core/json.h"

typedef enum Kinship
{
	KIN_STRANGER, /* a copy, or no relation at all */
	KIN_SUCCESSOR, /* this server was a standby of that one, and has been promoted */
	KIN_SELF
} Kinship;

/* A stretch of WAL.  Standbys that are promoted side by side may choose the same number. */
typedef struct Timeline
{
	uint64 system_id;
	TimeLineID id;
	XLogRecPtr start;
} Timeline;

/* None of these needs a transaction.  Only server_kinship may be called during recovery. */

/* This database on this server, as a JSON object.  Its key "name" is for people. */
extern char *server_describe(void);

/* What this server is to the one that was described so. */
extern Kinship server_kinship(JsonbContainer *other);

/* The same by the files alone, wherever they were mounted. */
extern Kinship server_kinship_of_files(JsonbContainer *other);

/* For a successor: when, by this server's clock, its history parted from that server's. */
extern TimestampTz server_promoted_at(JsonbContainer *other);

/* Whether the description was made under the postmaster that is running now. */
extern bool server_is_this_run(JsonbContainer *other);

/* Differs between a server and its copies, and outlasts a restart under the same host name. */
extern uint64 server_hash(void);

extern Timeline server_timeline(void);

/* How far this server's WAL goes along that timeline; invalid if not at all. */
extern XLogRecPtr server_common_wal(const Timeline *other);

#endif
