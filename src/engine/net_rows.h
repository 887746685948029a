/*
 * net_rows.h
 *		A hash table of rows by table and key.
 */
#ifndef CDC_ENGINE_NET_ROWS_H
#define CDC_ENGINE_NET_ROWS_H

#include "nodes/pg_list.h"

#include "model/change.h"

/* What a run of changes comes to for one key or, in a table without a key, for one row. */
typedef struct NetRow
{
	const BatchTable *table;
	const Row *key;
	const Row *row; /* NULL if it ends up deleted */
	List *earlier; /* while merging: of Row, oldest first, which may have what row lacks */
	struct NetRow *next;
	uint32 hash;
	int32 copies; /* without a key: how many to add, or to remove if negative */
	bool may_exist; /* at the target, before these changes */
	bool lenient;
	bool late; /* it must wait for an earlier batch */
} NetRow;

typedef struct net_hash NetRows;

/* The table and its entries live in the current memory context. */
extern NetRows *net_rows_create(int expected);

/* Returns the key's entry; one that is new has only table, key and hash set. */
extern NetRow *net_rows_enter(NetRows *rows, const BatchTable *table, const Row *key, bool *found);
extern NetRow *net_rows_find(NetRows *rows, const BatchTable *table, const Row *key);

/* Whether the table has an entry with the same key as this entry of another. */
extern bool net_rows_contain(NetRows *rows, NetRow *row);

#endif
