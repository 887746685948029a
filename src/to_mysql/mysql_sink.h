/*
 * mysql_sink.h
 *		MySQL as the target of a stream.
 */
#ifndef CDC_TO_MYSQL_MYSQL_SINK_H
#define CDC_TO_MYSQL_MYSQL_SINK_H

#include "engine/sink.h"
#include "to_mysql/target/watermark.h"

extern const Sink mysql_sink;

/* Once the watermark is claimed, and before the first batch. */
extern void mysql_sink_start(const Watermark *watermark);

#endif
