/*
 * identity.h
 *		Whether a stream is this server's, by this server's own record.  Asks no other.
 *
 * All of these run inside a transaction.
 */
#ifndef CDC_IDENTITY_H
#define CDC_IDENTITY_H

#include "model/config.h"

/*
 * Whether this server last owned the stream, whatever state that is in.  False on a standby, on a
 * copy, for a restored dump, on a promoted standby until it has taken over, and once a former owner
 * has learnt that it was replaced.  In SQL: cdc_bridge.owns_stream(name).
 */
extern bool identity_owns_stream(const char *stream_name);

/* Records this server as the owner of a stream that has never run. */
extern void identity_adopt(const char *stream_name);

/* Brings the records up to date with what this server is, once after each start. */
extern void identity_settle(void);

/* A stream with no record has KIN_STRANGER. */
extern Ownership identity_ownership(const char *stream_name);

/*
 * Records this server as the owner of a stream that has run, under a new claim.  With force, its
 * worker takes the target from whoever has it, and a server that is the owner keeps its claim.
 */
extern void identity_seize(const char *stream_name, bool force);

#endif
