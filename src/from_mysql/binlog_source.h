/*
 * binlog_source.h
 *		MySQL's binlog as the source of a stream.
 */
#ifndef CDC_FROM_MYSQL_BINLOG_SOURCE_H
#define CDC_FROM_MYSQL_BINLOG_SOURCE_H

#include "engine/source.h"

extern const Source binlog_source;

/* Once the pipeline runs: finds the tables, and starts to read from the pipeline's position. */
extern void binlog_source_start(bool is_new_generation);

#endif
