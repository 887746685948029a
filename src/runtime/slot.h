/*
 * slot.h
 *		The streams' replication slots.
 */
#ifndef CDC_SLOT_H
#define CDC_SLOT_H

#include "access/xlogdefs.h"
#include "nodes/pg_list.h"

typedef enum SlotState
{
	SLOT_MISSING,
	SLOT_FOREIGN, /* another database's, as after CREATE DATABASE ... TEMPLATE */
	SLOT_LOST, /* the server has invalidated it */
	SLOT_USABLE
} SlotState;

/* restart_lsn may be NULL; it is set only for a usable slot. */
extern SlotState slot_inspect(const char *slot_name, XLogRecPtr *restart_lsn);

/* The names of this database's slots that runtime_slot_name could have made. */
extern List *slot_list(void);
extern int slot_count_free(void);

/* Drops this database's slot of that name, if there is one.  Throws if it is active. */
extern void slot_drop(const char *slot_name);

#endif
