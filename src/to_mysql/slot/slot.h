/*
 * slot.h
 *		The streams' replication slots.
 */
#ifndef CDC_TO_MYSQL_SLOT_H
#define CDC_TO_MYSQL_SLOT_H

#include "engine/direction.h"

extern const SlotMethods wal_slot_methods;

/* As SlotMethods describes them.  restart_lsn may be NULL; it is set only for a usable slot. */
extern SlotState slot_inspect(const char *slot_name, XLogRecPtr *restart_lsn);
extern void slot_drop(const char *slot_name);

/* In the worker, outside a transaction: creates a new generation's slot, or throws if it is lost.
 */
extern void slot_prepare(const StreamConfig *config);

#endif
