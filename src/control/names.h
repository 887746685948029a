/*
 * names.h
 *		Tables, columns and publications, named as SQL names them.
 */
#ifndef CDC_NAMES_H
#define CDC_NAMES_H

#include "access/attnum.h"

/* By the caller's search_path, and with no lock.  InvalidOid if there is no such relation. */
extern Oid names_find_table(const char *text);

/* The same, but throws unless it is a table. */
extern Oid names_table(const char *text);

/* Qualified, and quoted where needed. */
extern char *names_of_table(Oid relid);

/* These two also take a name just as the catalog holds it.  names_column throws if it is missing.
 */
extern AttrNumber names_column(Oid relid, const char *text);
extern char *names_publication(const char *text);

#endif
