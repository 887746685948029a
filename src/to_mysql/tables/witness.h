/*
 * witness.h
 *		Notices a change of a target table in the very second of its creation time.
 */
#ifndef CDC_WITNESS_H
#define CDC_WITNESS_H

#include "mysql/inspect.h"

typedef struct Witness Witness;

/* NULL if that second is over, or the server prepares no more. */
extern Witness *witness_call(Oid relid, const TargetTable *table);

/* Whether the table may have changed since; and whether its creation time would show that by now.
 */
extern bool witness_has_seen_change(const Witness *witness);
extern bool witness_is_needless(const Witness *witness);

extern void witness_dismiss(Witness *witness);

#endif
