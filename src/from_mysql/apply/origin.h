/*
 * origin.h
 *		Marks the rows that this process writes with the stream's replication origin.
 */
#ifndef CDC_FROM_MYSQL_ORIGIN_H
#define CDC_FROM_MYSQL_ORIGIN_H

#include "replication/origin.h"

extern void origin_prepare(RepOriginId origin);

/* Whoever catches an error while this is on must turn it off before the abort. */
extern void origin_mark_rows(bool on);

#endif
