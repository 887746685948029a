/*
 * bookkeeping.h
 *		The bridge's own tables at the target.  docs/architecture.md describes their format.
 */
#ifndef CDC_BOOKKEEPING_H
#define CDC_BOOKKEEPING_H

#define FORMAT_VERSION 1

#define STREAM_TABLE "_cdc_bridge_stream"
#define TABLE_TABLE "_cdc_bridge_table"
#define SYNCPOINT_TABLE "_cdc_bridge_syncpoint"
#define REJECTED_TABLE "_cdc_bridge_rejected"

/* Each is followed by the stream's id, an underscore and a number. */
#define SHADOW_PREFIX "_cdc_bridge_copy_"
#define REPLACED_PREFIX "_cdc_bridge_old_"

/* Creates the tables that are missing.  Throws if a newer release has written to them. */
extern void bookkeeping_prepare(void);

/* Whether this is one of the stream's shadow tables, or a table that one of them replaced. */
extern bool bookkeeping_is_scratch(const char *stream_id, const char *name);

#endif
