/*
 * precheck.h
 *		Finds what a change to a stream's rules would do to one table, by the checks of its start.
 */
#ifndef CDC_TO_MYSQL_PRECHECK_H
#define CDC_TO_MYSQL_PRECHECK_H

#include "engine/rules.h"

/* As RuleMethods describes them. */
extern bool precheck_is_streamed(const StreamConfig *config, Oid relid);
extern List *precheck_table(const StreamConfig *config, const StreamConfig *before,
							const NamedTable *table, bool is_draft);
extern void precheck_excluded_columns(const StreamConfig *config, const StreamConfig *before);

#endif
