/*
 * copy.h
 *		The course of a table's copy, whichever way its source reads the rows.
 */
#ifndef CDC_ENGINE_COPY_H
#define CDC_ENGINE_COPY_H

#include "engine/tables.h"

/* Makes the table pending.  Unless it was already, the reason goes into the event copy_required. */
extern void copy_require(StreamTable *table, const char *name, const char *reason);

/* The sink has a place for the rows; and the table is whole again. */
extern void copy_begin(StreamTable *table, const char *name);
extern void copy_finish(StreamTable *table, const char *name);

/* Call before each read of rows, so that the copy's rate and remaining time can be told. */
extern void copy_resume(StreamTable *table);

/* When the next chunk may be read, given that so many bytes were read after paid_until. */
extern TimestampTz copy_throttle(TimestampTz paid_until, Size bytes);

#endif
