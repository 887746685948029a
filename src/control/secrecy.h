/*
 * secrecy.h
 *		Keeps the text of a statement that holds a password from other people's eyes.
 */
#ifndef CDC_SECRECY_H
#define CDC_SECRECY_H

#include "fmgr.h"

/* Call when the library is loaded. */
extern void secrecy_init(void);

/* Runs the function with its statement hidden from pg_stat_activity and from its log messages. */
extern Datum secrecy_call(PGFunction function, FunctionCallInfo fcinfo);

#endif
