/*
 * echo.c
 *		Recognises what a stream in the other direction has written.
 */
#include "postgres.h"

#include "access/xact.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "core/echo.h"
#include "core/query.h"

char *
echo_origin_prefix(const char *mysql_database)
{
	return psprintf("cdc_bridge_%016llx_",
					(unsigned long long) hash_bytes_extended((const unsigned char *) mysql_database,
															 (int) strlen(mysql_database), 0));
}

RepOriginId
echo_make_origin(const char *mysql_database, const char *stream_id)
{
	char *name = psprintf("%s%u_%s", echo_origin_prefix(mysql_database), MyDatabaseId, stream_id);
	RepOriginId origin = replorigin_by_name(name, true);

	return origin != InvalidRepOriginId ? origin : replorigin_create(name);
}

/* A stream has one for each server that it has read from. */
void
echo_drop_origins(Oid database, const char *stream_id)
{
	catalog_query("SELECT pg_replication_origin_drop(roname) FROM pg_replication_origin"
				  " WHERE roname ~ $1",
				  psprintf("^cdc_bridge_[0-9a-f]{16}_%u_%s$", database,
						   stream_id != NULL ? stream_id : "[0-9a-f]+"));
}

/* Decoding sees the catalog as it was, so it also knows an origin that has been dropped since. */
bool
echo_is_origin(RepOriginId origin, const char *prefix)
{
	char *found;

	return origin != InvalidRepOriginId && origin != DoNotReplicateId &&
		   replorigin_by_oid(origin, true, &found) && strncmp(found, prefix, strlen(prefix)) == 0;
}

/* A stream exists before it writes, so an answer never changes while its changes are read. */
bool
echo_is_own_stream(const char *id)
{
	static char last_id[NAMEDATALEN];
	static bool last_answer;
	MemoryContext caller = CurrentMemoryContext;
	bool is_outside = !IsTransactionState();

	if (is_outside && strcmp(id, last_id) == 0)
		return last_answer;
	if (is_outside)
		StartTransactionCommand();
	last_answer = strspn(id, "0123456789abcdef") == strlen(id) &&
				  catalog_query("SELECT FROM cdc_bridge.streams WHERE id = $1", id) != NIL;
	strlcpy(last_id, id, sizeof(last_id));
	if (is_outside)
		CommitTransactionCommand();
	MemoryContextSwitchTo(caller);
	return last_answer;
}
