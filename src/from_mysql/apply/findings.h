/*
 * findings.h
 *		What writing a batch has turned up, kept until its transaction commits.
 */
#ifndef CDC_FROM_MYSQL_FINDINGS_H
#define CDC_FROM_MYSQL_FINDINGS_H

#include "from_mysql/tables/registry.h"

/* Those of one attempt, or of all that have succeeded in a transaction. */
typedef struct Findings
{
	MemoryContext context;
	List *divergences; /* at most one for each table */
	StringInfoData written; /* the rows whose deferrable keys are still to be checked */
} Findings;

/* In a child of that context. */
extern Findings *findings_create(MemoryContext parent);

/* Notes rows that a change of the transaction at lsn did not find, or found in its way. */
extern void findings_add_divergence(Findings *findings, const SourceTable *table, XLogRecPtr lsn,
									int64 missing, int64 extra);

/* Adds those of an attempt that has succeeded to those of the current transaction. */
extern void findings_keep(const Findings *attempt);

/* Just before the commit: checks the keys, which may throw, and records the events. */
extern void findings_settle(void);

#endif
