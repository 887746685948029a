/*
 * table_cache.c
 *		Spares parsing the map that comes again before each statement.
 *
 * Maps are kept by name.  The server gives a table a new id whenever it opens it anew: after DDL
 * and FLUSH TABLES, and all the time if it has more tables than table_definition_cache holds.
 */
#include <string.h>

#include <zlib.h>

#include "mysql/binlog/table_cache.h"

/* Maps are forgotten between statements past the first; one statement may take up to the second. */
#define KEPT_BYTES ((size_t) 64 * 1024 * 1024)
#define MAX_BYTES ((size_t) 256 * 1024 * 1024)

#define ID_BYTES 6
#define FLAG_BYTES 2

/* The database's and the table's, with their lengths. */
static ByteSpan
names_in(ByteSpan body)
{
	ByteCursor cursor = cursor_over(body.data, body.length);
	ByteCursor names;

	take_part(&cursor, ID_BYTES + FLAG_BYTES);
	names = cursor;
	for (int i = 0; i < 2; i++)
		take_part(&cursor, take_packed(&cursor) + 1);
	return take_span(&names, names.left - cursor.left);
}

static bool
are_equal(ByteSpan a, ByteSpan b, size_t from)
{
	return a.length == b.length && memcmp(a.data + from, b.data + from, a.length - from) == 0;
}

static BinlogTable **
slot_for(TableCache *cache, ByteSpan body)
{
	ByteSpan names = names_in(body);
	BinlogTable **slot =
		&cache->buckets[crc32(0, (const Bytef *) names.data, names.length) % TABLE_BUCKETS];

	while (*slot != NULL && !are_equal(names_in((*slot)->source), names, 0))
		slot = &(*slot)->next_in_bucket;
	return slot;
}

static void
forget(TableCache *cache, BinlogTable **slot)
{
	BinlogTable *table = *slot;

	*slot = table->next_in_bucket;
	cache->bytes -= table->memory;
	binlog_table_free(table);
}

static void
begin_statement(TableCache *cache)
{
	for (; cache->statement != NULL; cache->statement = cache->statement->next_in_statement)
		cache->statement->is_in_statement = false;
	if (cache->bytes > KEPT_BYTES)
		table_cache_clear(cache);
	cache->in_statement = true;
}

static bool
parse_into(TableCache *cache, BinlogTable **slot, ByteSpan body, BinlogWriter writer,
		   BinlogError *error)
{
	BinlogTable *table;

	if (*slot != NULL && !(*slot)->is_in_statement)
		forget(cache, slot);
	if (cache->bytes + body.length * sizeof(ByteSpan) > MAX_BYTES)
	{
		binlog_fail(error, BINLOG_TOO_LARGE, NULL,
					"the table maps of one statement need more than 256 MB");
		return false;
	}
	if ((table = binlog_table_parse(body, writer, error)) == NULL)
		return false;
	table->next_in_bucket = *slot;
	*slot = table;
	cache->bytes += table->memory;
	return true;
}

BinlogTable *
table_cache_add(TableCache *cache, ByteSpan body, BinlogWriter writer, BinlogError *error)
{
	ByteCursor cursor = cursor_over(body.data, body.length);
	uint64_t id = take_le(&cursor, ID_BYTES);
	BinlogTable **slot;
	bool is_known;

	if (!cache->in_statement)
		begin_statement(cache);
	slot = slot_for(cache, body);
	is_known = *slot != NULL && are_equal((*slot)->source, body, ID_BYTES);
	if (is_known && table_cache_find(cache, id) == *slot)
		return *slot;
	if ((!is_known || (*slot)->is_in_statement) && !parse_into(cache, slot, body, writer, error))
		return NULL;
	(*slot)->id = id;
	(*slot)->is_in_statement = true;
	(*slot)->next_in_statement = cache->statement;
	return cache->statement = *slot;
}

BinlogTable *
table_cache_find(const TableCache *cache, uint64_t id)
{
	BinlogTable *table = cache->statement;

	while (table != NULL && table->id != id)
		table = table->next_in_statement;
	return table;
}

void
table_cache_clear(TableCache *cache)
{
	cache->statement = NULL;
	cache->in_statement = false;
	for (int i = 0; i < TABLE_BUCKETS && cache->bytes > 0; i++)
		while (cache->buckets[i] != NULL)
			forget(cache, &cache->buckets[i]);
}
