/*
 * origin_filter.c
 *		Recognises what a stream in the other direction has written.
 *
 * An origin's name holds the MySQL server and database that its rows were read from, and the stream
 * that read them.  A stream into that same server knows them by this alone.  But after a failover,
 * or when one stream reads a replica, the servers differ although the database is the same.
 *
 * What stays the same is the row that a stream into MySQL keeps there, because replication carries
 * it along.  A stream from MySQL that finds such a row records a link: for each of its origins one
 * more, whose name ends in the other stream's id.  No row is written under a link.  It is an origin
 * only because a process that decodes can read those, and sees them as they were at the time.
 */
#include "postgres.h"

#include "access/xact.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "nodes/value.h"
#include "utils/memutils.h"

#include "core/origin_filter.h"
#include "core/query.h"
#include "core/text.h"

#define ORIGIN_PREFIX "cdc_bridge_"

struct EchoFilter
{
	const char *prefix; /* of the origins for the server that the stream writes to now */
	const char *stream_id;
	List *links; /* of String: those that existed at the start, and may be younger than the rows */
};

static char *
origin_prefix(const char *mysql_database)
{
	return psprintf(ORIGIN_PREFIX "%016llx_",
					(unsigned long long) hash_bytes_extended((const unsigned char *) mysql_database,
															 (int) strlen(mysql_database), 0));
}

RepOriginId
origin_create(const char *mysql_database, const char *stream_id)
{
	char *name = psprintf("%s%u_%s", origin_prefix(mysql_database), MyDatabaseId, stream_id);
	RepOriginId origin = replorigin_by_name(name, true);

	return origin != InvalidRepOriginId ? origin : replorigin_create(name);
}

/* A stream has one for each server that it has read from, and their links. */
static char *
origin_pattern(Oid database, const char *stream_id, bool with_links)
{
	return psprintf("^" ORIGIN_PREFIX "[0-9a-f]{16}_%u_%s%s$", database,
					stream_id != NULL ? stream_id : "[0-9a-f]+", with_links ? "(_[0-9a-f]+)?" : "");
}

void
origin_drop_all(Oid database, const char *stream_id)
{
	catalog_query("SELECT pg_replication_origin_drop(roname) FROM pg_replication_origin"
				  " WHERE roname ~ $1",
				  origin_pattern(database, stream_id, true));
}

void
origin_drop_others(const char *mysql_database, const char *stream_id)
{
	catalog_query("SELECT pg_replication_origin_drop(roname) FROM pg_replication_origin"
				  " WHERE roname ~ $1 AND NOT starts_with(roname, $2)",
				  origin_pattern(MyDatabaseId, stream_id, true), origin_prefix(mysql_database));
}

/* The stream came to this server from the earlier ones by GTID, so they held the same database. */
void
origin_link(const char *stream_id, const char *opposite_id)
{
	catalog_query("SELECT pg_replication_origin_create(link) FROM pg_replication_origin,"
				  " concat(roname, '_', $2) link"
				  " WHERE roname ~ $1 AND pg_replication_origin_oid(link) IS NULL",
				  origin_pattern(MyDatabaseId, stream_id, false), opposite_id);
}

const EchoFilter *
origin_filter_create(const char *mysql_database, const char *stream_id)
{
	MemoryContext caller = CurrentMemoryContext;
	EchoFilter *filter = MemoryContextAllocZero(TopMemoryContext, sizeof(EchoFilter));
	List *rows;
	ListCell *cell;

	StartTransactionCommand();
	rows = catalog_query("SELECT roname FROM pg_replication_origin WHERE roname ~ $1",
						 origin_pattern(MyDatabaseId, psprintf("[0-9a-f]+_%s", stream_id), false));
	MemoryContextSwitchTo(TopMemoryContext);
	filter->prefix = origin_prefix(mysql_database);
	filter->stream_id = pstrdup(stream_id);
	foreach(cell, rows)
		filter->links =
			lappend(filter->links, makeString(pstrdup(json_get_string(lfirst(cell), "roname"))));
	CommitTransactionCommand();
	MemoryContextSwitchTo(caller);
	return filter;
}

/* Decoding sees the catalog as it was, so it also knows an origin that has been dropped since. */
bool
origin_filter_matches(RepOriginId origin, const EchoFilter *filter)
{
	char *name;
	char *link;

	if (origin == InvalidRepOriginId || origin == DoNotReplicateId ||
		!replorigin_by_oid(origin, true, &name) || !starts_with(name, ORIGIN_PREFIX))
		return false;
	if (starts_with(name, filter->prefix))
		return true;
	link = psprintf("%s_%s", name, filter->stream_id);
	return list_member(filter->links, makeString(link)) ||
		   replorigin_by_name(link, true) != InvalidRepOriginId;
}

/* A stream exists before it writes, so an answer never changes while its changes are read. */
bool
origin_is_own_stream(const char *id)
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
