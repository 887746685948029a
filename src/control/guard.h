/*
 * guard.h
 *		What every SQL function makes sure of first: its caller, the server and its arguments.
 */
#ifndef CDC_GUARD_H
#define CDC_GUARD_H

#include "fmgr.h"

/* Each throws unless its condition holds, and implies those before it. */
extern void guard_superuser(FunctionCallInfo fcinfo);
extern void guard_primary(FunctionCallInfo fcinfo); /* and preloaded */
extern void guard_writable(FunctionCallInfo fcinfo);

extern void guard_not_null(FunctionCallInfo fcinfo, int position, const char *name);

/* Throws unless a stream, a subscription or the like may have this name. */
extern void guard_name(const char *name, const char *what, const char *url_hint);

/* The first returns NULL for NULL; the second throws. */
extern char *text_argument(FunctionCallInfo fcinfo, int position);
extern char *required_text_argument(FunctionCallInfo fcinfo, int position, const char *name);

#endif
