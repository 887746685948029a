/*
 * target_type.h
 *		Reads and judges the types of target columns.  All of this is called inside a transaction.
 */
#ifndef CDC_FROM_MYSQL_TARGET_TYPE_H
#define CDC_FROM_MYSQL_TARGET_TYPE_H

#include "from_mysql/tables/definition.h"

/* The type that the field's rule or stored definition names.  Throws if that text is no type. */
extern TargetType target_type_of(const Field *field);

/* The type of a table's column.  Its oid is InvalidOid if there is no such column. */
extern TargetType target_type_at(Oid relid, const char *column);

/* The server's own spelling, which is the only one that may go into a statement or a hint. */
extern char *target_type_sql(TargetType type);

/* Whether ALTER TABLE may have changed values in going from one type to the other. */
extern bool target_type_narrows(TargetType old, TargetType new);

/* Adds a Problem if that owner's rights would go to an ordinary role's code within the type. */
extern void target_type_check_author(Oid type, Oid owner, const Definition *definition,
									 List **problems);

#endif
