/*
 * bookkeeping.h
 *		The bridge's own tables at the target.  docs/architecture.md describes their format.
 */
#ifndef CDC_BOOKKEEPING_H
#define CDC_BOOKKEEPING_H

#include "core/origin_filter.h"
#include "model/config.h"
#include "mysql/connection.h"

#define FIRST_FORMAT_VERSION 1

#define STREAM_TABLE ORIGIN_TABLE
#define TABLE_TABLE "_cdc_bridge_table"
#define DEFINITION_TABLE "_cdc_bridge_definition"
#define SYNCPOINT_TABLE "_cdc_bridge_syncpoint"
#define REJECTED_TABLE "_cdc_bridge_rejected"
#define ABSENT_TABLE "_cdc_bridge_absent" /* never exists; privileges are tried on it */

/* Each is followed by the stream's id, an underscore and a number. */
#define SHADOW_PREFIX "_cdc_bridge_copy_"
#define REPLACED_PREFIX "_cdc_bridge_old_"

/*
 * Creates the tables that a worker needs to take the stream.  Throws if a newer release has run the
 * stream, or a cutover has sealed the target.
 */
extern void bookkeeping_prepare(void);

/* Brings what the stream has stored up to this release's format, once the worker owns the stream.
 */
extern void bookkeeping_upgrade(void);

/* A query that has a row if a cutover has sealed the target. */
extern char *bookkeeping_sealed_query(const StreamConfig *config);

/* Deletes what the stream has stored.  A failure stays the connection's. */
extern void bookkeeping_remove(Connection *connection, const StreamConfig *config);

/* Whether this is one of the stream's shadow tables, or a table that one of them replaced. */
extern bool bookkeeping_is_scratch(const char *stream_id, const char *name);

#endif
