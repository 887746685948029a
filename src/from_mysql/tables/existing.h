/*
 * existing.h
 *		What is already there on this server.  All of this is called inside a transaction.
 */
#ifndef CDC_FROM_MYSQL_EXISTING_H
#define CDC_FROM_MYSQL_EXISTING_H

#include "from_mysql/tables/scope.h"

/* How the comment of a table that the bridge has made begins.  The stream's id follows. */
#define OWN_COMMENT "Made by cdc_bridge from a table in MySQL, for stream "

/* What comes next, before a JSON array.  It outlasts the stream's own record of the table. */
#define OWN_COLUMNS ", with the columns "

/* With an empty id, by any stream. */
extern bool existing_is_made_by(Oid relid, const char *stream_id);
extern bool existing_has_rows(Oid relid);

/* JSON: the columns that the bridge has made in it, as its comment lists them; or none. */
extern const char *existing_made_columns(Oid relid);

/* The Problems with a table that stands in the way.  written is the one that we fill already. */
extern void existing_check(const Scope *scope, const Definition *definition, Oid written,
						   bool copies, List **problems);

/* Those with its columns alone.  relid is InvalidOid for a table with the definition's types. */
extern void existing_check_columns(const Scope *scope, const Definition *definition, Oid relid,
								   List **problems);

/* Throws if a field would overwrite values in a column that the user added.  made is JSON. */
extern void existing_refuse_own_columns(const Scope *scope, const Definition *definition, Oid relid,
										const char *made);

#endif
