/*
 * query.h
 *		Runs statements on the extension's own tables.
 */
#ifndef CDC_QUERY_H
#define CDC_QUERY_H

#include "datatype/timestamp.h"

#include "core/json.h"

typedef enum CatalogAccess
{
	CATALOG_OWNER, /* as the bootstrap superuser, under the transaction's snapshot */
	CATALOG_LATEST, /* the same, but read-only and seeing all that is committed by now */
	CATALOG_CALLER /* as the current user */
} CatalogAccess;

/* words holds the statement and then its parameters. */
extern List *catalog_execute(CatalogAccess access, int nwords, const char *const *words);

/*
 * catalog_query(sql, ...) runs one statement inside a transaction, with superuser rights and with
 * search_path pinned to pg_catalog.  The further arguments are $1, $2 and so on: C strings or NULL,
 * of type text.  Returns the rows in the current memory context, each a JsonbContainer keyed by
 * column name, for the readers of json.h.  An oid reads as a string unless it is cast to bigint.
 */
#define catalog_query(...) catalog_query_with(CATALOG_OWNER, __VA_ARGS__)
#define catalog_query_with(access, ...)                                                            \
	catalog_execute(access, lengthof(((const char *[]){__VA_ARGS__})),                             \
					(const char *[]){__VA_ARGS__})

/* The first row, or NULL. */
#define catalog_row(...) catalog_first(catalog_query(__VA_ARGS__))
extern JsonbContainer *catalog_first(List *rows);

/* Returns what read returns, but keeps none of its locks, which would hold up DROP EXTENSION. */
extern void *catalog_peek(void *(*read)(void *), void *argument);

/* Values as parameters.  A zero position or time is NULL. */
extern char *catalog_lsn(XLogRecPtr lsn);
extern char *catalog_time(TimestampTz time);
extern char *catalog_int(int64 value);

#endif
