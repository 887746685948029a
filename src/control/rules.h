/*
 * rules.h
 *		A user's name for a table, for the SQL functions that set no rule.
 */
#ifndef CDC_CONTROL_RULES_H
#define CDC_CONTROL_RULES_H

#include "control/stream.h"

/* The number under which the worker has the table, or will.  Throws if it cannot have one. */
extern Oid rules_table_number(const Stream *stream, const char *text);

#endif
