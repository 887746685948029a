/*
 * existing.h
 *		What is already there on this server.  All of this is called inside a transaction.
 */
#ifndef CDC_FROM_MYSQL_EXISTING_H
#define CDC_FROM_MYSQL_EXISTING_H

#include "from_mysql/tables/scope.h"

/* How the comment of a table that the bridge has made begins.  The stream's id follows. */
#define OWN_COMMENT "Made by cdc_bridge from a table in MySQL, for stream "

/* InvalidOid if nothing has the target's name. */
extern Oid existing_find(const Definition *definition);

/* With an empty id, by any stream. */
extern bool existing_is_made_by(Oid relid, const char *stream_id);
extern bool existing_has_rows(Oid relid);

/* NULL if there is no such column. */
extern const char *existing_column_type(Oid relid, const char *name);

/* The Problems with a table that stands in the way.  written is the one that we fill already. */
extern void existing_check(const Scope *scope, const Definition *definition, Oid written,
						   bool copies, List **problems);

/* Those with its columns alone.  relid is InvalidOid for a table with the definition's types. */
extern void existing_check_columns(const Scope *scope, const Definition *definition, Oid relid,
								   List **problems);

#endif
