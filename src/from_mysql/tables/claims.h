/*
 * claims.h
 *		Sees to it that each row of this database is written by one table of one stream.
 *
 * All of this is called inside a transaction.
 */
#ifndef CDC_FROM_MYSQL_CLAIMS_H
#define CDC_FROM_MYSQL_CLAIMS_H

#include "from_mysql/tables/registry.h"
#include "from_mysql/tables/scope.h"

/* The table that has the name of the definition's target, or InvalidOid. */
extern Oid claims_find_table(const Definition *definition);

/* Keeps other workers from creating or taking the definition's target until this one commits. */
extern void claims_lock(const Definition *definition);

/* Adds a Problem if another stream fills that table, one of its partitions or a table above it. */
extern void claims_check(const Scope *scope, const Definition *definition, Oid relid,
						 List **problems);

/* Throws in that case, and if another table of this process's stream does. */
extern void claims_require(const SourceTable *table, Oid relid);

#endif
