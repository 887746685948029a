/*
 * status_channel.h
 *		The shared memory behind status.h, and the other end of it.
 *
 * There is no lock, because a worker may be frozen at any instruction.
 */
#ifndef CDC_ENGINE_STATUS_CHANNEL_H
#define CDC_ENGINE_STATUS_CHANNEL_H

#include "port/atomics.h"
#include "storage/shm_mq.h"

#include "engine/status.h"

typedef struct PublishedStatus
{
	WorkerStatus status;
	TimestampTz progress_at; /* of the latest commit that got the stream further */
	uint32 version;
} PublishedStatus;

typedef struct StatusChannel
{
	/* The one writer fills the copy that readers are not directed to, and then directs them. */
	pg_atomic_uint32 version;
	PublishedStatus copies[2];

	pg_atomic_uint64 sync_lsn; /* written before sync_ticket */
	pg_atomic_uint64 sync_ticket;
	pg_atomic_uint64 released_ticket;
	pg_atomic_uint64 beat_lsn;
	pg_atomic_uint64 recorded_batch;
	pg_atomic_uint64 recorded_receipt;
	pg_atomic_uint32 wake_on_commit;
	pg_atomic_uint32 caller; /* a dsm_handle; set only while it is invalid, which is 0 */

	/* The worker's while it lives; the supervisor reads them afterwards. */
	Oid blamed_table;
	bool restart_at_once;
	XLogRecPtr isolated_lsn;
} StatusChannel;

extern void status_channel_init(StatusChannel *channel);
extern void status_channel_read(StatusChannel *channel, PublishedStatus *copy);

/* For the worker, or for the supervisor while there is none. */
extern void status_channel_write(StatusChannel *channel, const PublishedStatus *published);

/* Makes this process the worker that the calls of status.h speak for. */
extern void status_attach(StatusChannel *channel, shm_mq_handle *queue);

#endif
