/*
 * retention.h
 *		Keeps a stream's slot from filling the source's disk.
 */
#ifndef CDC_TO_MYSQL_RETENTION_H
#define CDC_TO_MYSQL_RETENTION_H

#include "runtime/stream.h"

/* As SupervisorMethods describes it. */
extern bool retention_enforce(Supervised *stream);

#endif
