/*
 * heartbeat.h
 *		Writes a stream's beats.
 */
#ifndef CDC_TO_MYSQL_HEARTBEAT_H
#define CDC_TO_MYSQL_HEARTBEAT_H

#include "runtime/stream.h"

/* As Direction and SupervisorMethods describe them. */
extern void heartbeat_check_option(const char *name, const StreamOptions *options);
extern void heartbeat_complete_config(StreamConfig *config);
extern void heartbeat_prepare(Supervised *stream);
extern void heartbeat_beat(Supervised *stream, TimestampTz now);

#endif
