/*
 * postgres_sink.h
 *		This server's tables as the target of a stream.
 */
#ifndef CDC_FROM_MYSQL_POSTGRES_SINK_H
#define CDC_FROM_MYSQL_POSTGRES_SINK_H

#include "engine/sink.h"

extern const Sink postgres_sink;

#endif
