/*
 * wal_source.h
 *		This server's WAL as the source of a stream.
 */
#ifndef CDC_TO_MYSQL_WAL_SOURCE_H
#define CDC_TO_MYSQL_WAL_SOURCE_H

#include "engine/source.h"

extern const Source wal_source;

#endif
