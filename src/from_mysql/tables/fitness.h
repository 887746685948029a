/*
 * fitness.h
 *		Notices what has been done to a target table since the stream took it.
 *
 * All of this is called inside a transaction.
 */
#ifndef CDC_FROM_MYSQL_FITNESS_H
#define CDC_FROM_MYSQL_FITNESS_H

#include "from_mysql/tables/registry.h"
#include "from_mysql/tables/scope.h"

/* Adds the Problems of a table that could lose rows, or would lend out a superuser's rights. */
extern void fitness_check(const Scope *scope, const Definition *definition, Oid relid,
						  List **problems);

/* Locks the table's destination for writing, and throws unless rows may be committed to it. */
extern void fitness_require(SourceTable *table);

/* Only the part that a statement's locks on the partitions may have brought to light. */
extern void fitness_require_partitions(SourceTable *table);

/* Throws if the target lacks a column, or has one that would not hold what is written to it. */
extern void fitness_require_types(const SourceTable *table);

/* Whether a column of this type may have changed the values that the field has written to it. */
extern bool fitness_narrows(const Field *field, TargetType type);

/* What a partitioned target and its partitions have; all false for any other destination. */
extern const PartitionFacts *fitness_partitions(SourceTable *table);

/* Records in each field the destination's column as it is now, unless the field has a record. */
extern void fitness_note_columns(SourceTable *table);

#endif
