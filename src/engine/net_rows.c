/*
 * net_rows.c
 *		A hash table of rows by table and key.
 */
#include "postgres.h"

#include "common/hashfn.h"

#include "engine/net_rows.h"

typedef struct NetSlot
{
	NetRow *row;
	uint32 hash;
	char status;
} NetSlot;

#define SH_PREFIX net
#define SH_ELEMENT_TYPE NetSlot
#define SH_KEY_TYPE NetRow *
#define SH_KEY row
#define SH_HASH_KEY(hash_table, entry) ((entry)->hash)
#define SH_EQUAL(hash_table, a, b)                                                                 \
	((a)->table == (b)->table &&                                                                   \
	 row_keys_equal((a)->key, (b)->key, (a)->table->keys, (a)->table->nkeys))
#define SH_STORE_HASH
#define SH_GET_HASH(hash_table, slot) ((slot)->hash)
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

static NetRow
probe_for(const BatchTable *table, const Row *key)
{
	uint32 hash = row_key_hash(key, table->keys, table->nkeys) ^ murmurhash32(table->id);

	return (NetRow){.table = table, .key = key, .hash = hash};
}

NetRows *
net_rows_create(int expected)
{
	/* Half empty, because most lookups from other batches find nothing. */
	return net_create(CurrentMemoryContext, expected + expected / 2 + 4, NULL);
}

NetRow *
net_rows_enter(NetRows *rows, const BatchTable *table, const Row *key, bool *found)
{
	NetRow probe = probe_for(table, key);
	NetSlot *slot = net_insert(rows, &probe, found);

	if (!*found)
		slot->row = memcpy(MemoryContextAlloc(rows->ctx, sizeof(NetRow)), &probe, sizeof(NetRow));
	return slot->row;
}

NetRow *
net_rows_find(NetRows *rows, const BatchTable *table, const Row *key)
{
	NetRow probe = probe_for(table, key);
	NetSlot *slot = net_lookup(rows, &probe);

	return slot ? slot->row : NULL;
}

bool
net_rows_contain(NetRows *rows, NetRow *row)
{
	return net_lookup(rows, row) != NULL;
}
