/*
 * target_changes.h
 *		Finds out whether a target table that someone else has changed still has the source's rows.
 */
#ifndef CDC_TARGET_CHANGES_H
#define CDC_TARGET_CHANGES_H

#include "to_mysql/apply/guard.h"

/*
 * Once the tables are located and resync has been obeyed: compares each target table with its
 * record.  Throws for a table that has lost rows or values, and must not be copied unasked.
 */
extern void target_changes_start(void);

/* Between transactions: looks at some tables, and starts or ends a comparison.  Throws likewise. */
extern void target_changes_step(void);

/* Whether no table awaits a comparison. */
extern bool target_changes_are_judged(void);

extern const GuardHooks target_changes_hooks;

#endif
