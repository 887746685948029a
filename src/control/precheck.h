/*
 * precheck.h
 *		Refuses a change to a stream's rules that would only fail the stream.
 */
#ifndef CDC_PRECHECK_H
#define CDC_PRECHECK_H

#include "control/stream.h"

/*
 * Call with the definition as it was, after writing the new rules.  Throws the errors that the
 * change brings about.  Those that the table had before are only warned of, so that they can be
 * mended one at a time.
 */
extern void precheck_change(const Stream *stream, const StreamConfig *before, Oid relid);

/* The same for exclude_columns, of whose patterns a misspelt one would let values through. */
extern void precheck_excluded_columns(const StreamConfig *before);

/* Whether the stream has the table, or would take it now. */
extern bool precheck_is_streamed(const StreamConfig *config, Oid relid);

#endif
