/*
 * echo.c
 *		Recognises what a stream in the other direction has written.
 */
#include "postgres.h"

#include "access/xact.h"
#include "common/hashfn.h"
#include "utils/memutils.h"

#include "core/echo.h"
#include "core/query.h"

char *
echo_origin_name(const char *mysql_database)
{
	return psprintf("cdc_bridge_%016llx",
					(unsigned long long) hash_bytes_extended((const unsigned char *) mysql_database,
															 (int) strlen(mysql_database), 0));
}

bool
echo_is_origin(RepOriginId origin, const char *name)
{
	char *found;

	return origin != InvalidRepOriginId && origin != DoNotReplicateId &&
		   replorigin_by_oid(origin, true, &found) && strcmp(found, name) == 0;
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
