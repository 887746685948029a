/*
 * catalog.h
 *		What the catalogs say of a user's table, read without a lock on it.
 *
 * All of this works under a historic snapshot.  Under an ordinary one, a table may go away between
 * any two calls, which then find nothing.  Results are copies in the current memory context.
 */
#ifndef CDC_SCHEMA_CATALOG_H
#define CDC_SCHEMA_CATALOG_H

#include "access/attnum.h"
#include "nodes/pg_list.h"

typedef struct CatalogTable
{
	Oid relid;
	Oid schema_oid;
	char *schema;
	char *name;
	char kind;
	char persistence;
	char identity; /* relreplident */
	bool is_partition;
	bool is_transient; /* the new heap of a rewrite */
	int natts;
	Oid filenode;
	Oid access_method;
} CatalogTable;

typedef struct CatalogIndex
{
	char *name;
	bool primary;
	bool identity; /* chosen by REPLICA IDENTITY USING INDEX */
	bool unique;
	bool deferrable;
	bool btree;
	bool plain; /* a btree over whole columns and all rows */
	int ncolumns; /* without INCLUDE columns and repeats */
	AttrNumber columns[INDEX_MAX_KEYS];
	bool descending[INDEX_MAX_KEYS];
} CatalogIndex;

/* Of HeapTuple: the rows of a catalog that have the OID in the first column of the index. */
extern List *catalog_scan(Oid catalog, Oid index, AttrNumber column, Oid value);

/* The same for all rows of a catalog. */
extern List *catalog_scan_all(Oid catalog);

/* NULL if it is gone. */
extern CatalogTable *catalog_table(Oid relid);

/* Whether the table access method writes rows as the heap does, which is all that is decoded. */
extern bool catalog_am_writes_heap(Oid access_method);

/*
 * Under a historic snapshot: whether the transaction that is being decoded has the table, at any
 * point, unlogged or under an access method whose writes are not decoded.
 */
extern bool catalog_was_undecodable(Oid relid);

/* Of CatalogTable: the relations outside the system's and the bridge's schemas that hold rows. */
extern List *catalog_user_relations(void);
extern bool catalog_is_user_relation(const CatalogTable *table);
extern char *catalog_qualified_name(const CatalogTable *table);

/* Direct partitions or inheritance children, and parents, by OID.  Both omit a pending detach. */
extern List *catalog_children(Oid relid);
extern List *catalog_parents(Oid relid);

/* Sums up which transactions attached the partition, and those above it, as far as the table. */
extern uint32 catalog_attachment(Oid partition, Oid table);

/* The column's default or generation expression; or NULL. */
extern struct Node *catalog_default(Oid relid, AttrNumber attnum);

/* Of CatalogIndex: the valid ones, by name. */
extern List *catalog_indexes(Oid relid);

/* Of the table's indexes: its replica identity index, else its primary key, else NULL. */
extern const CatalogIndex *catalog_key(const CatalogTable *table, List *indexes);

/* A partition's parent, unless it is being detached; else NULL or InvalidOid. */
extern CatalogTable *catalog_parent_table(const CatalogTable *table);
extern Oid catalog_parent(Oid relid);

#endif
