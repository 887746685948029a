/*
 * table_cache.h
 *		The table maps that the parser keeps: the latest of each table, and all of one statement.
 */
#ifndef CDC_BINLOG_TABLE_CACHE_H
#define CDC_BINLOG_TABLE_CACHE_H

#include "mysql/binlog/table_map.h"

#define TABLE_BUCKETS 4096

/* All zeros is an empty one. */
typedef struct TableCache
{
	bool in_statement; /* maps have come whose rows may follow; the parser clears it */

	/* Private. */
	size_t bytes;
	BinlogTable *statement; /* its maps, the latest first */
	BinlogTable *buckets[TABLE_BUCKETS];
} TableCache;

/* Takes the body of a table map event.  NULL on failure. */
extern BinlogTable *table_cache_add(TableCache *cache, ByteSpan body, BinlogWriter writer,
									BinlogError *error);

/* Among the maps of the latest statement; or NULL. */
extern BinlogTable *table_cache_find(const TableCache *cache, uint64_t id);

extern void table_cache_clear(TableCache *cache);

#endif
