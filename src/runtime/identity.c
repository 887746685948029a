/*
 * identity.c
 *		Whether a stream is this server's, by this server's own record.
 */
#include "postgres.h"

#include "fmgr.h"
#include "utils/builtins.h"

#include "core/query.h"
#include "core/server.h"
#include "engine/direction.h"
#include "runtime/identity.h"
#include "runtime/shared.h"

static const char *const kinship_names[] = {
	[KIN_STRANGER] = "stranger", [KIN_SUCCESSOR] = "successor", [KIN_SELF] = "self"};

PG_FUNCTION_INFO_V1(cdc_bridge_kinship);

Datum
cdc_bridge_kinship(PG_FUNCTION_ARGS)
{
	PG_RETURN_TEXT_P(cstring_to_text(kinship_names[server_kinship(&PG_GETARG_JSONB_P(0)->root)]));
}

bool
identity_owns_stream(const char *stream_name)
{
	return json_get_bool(catalog_row("SELECT cdc_bridge.owns_stream($1) AS owns", stream_name),
						 "owns");
}

void
identity_adopt(const char *stream_name)
{
	catalog_query("DELETE FROM cdc_bridge.owners WHERE stream = $1", stream_name);
	catalog_query("INSERT INTO cdc_bridge.owners (stream, server) VALUES ($1, $2::jsonb)",
				  stream_name, server_describe());
}

/*
 * A copy must note in its first run where its WAL parts from the original's.  The owner notes its
 * host name and mount, so that these may change one after the other.
 */
static void
settle(const char *stream_name, const Direction *direction)
{
	catalog_query("UPDATE cdc_bridge.owners SET deposed = true, seizing = false,"
				  " forked_lsn = $2::pg_lsn"
				  " WHERE stream = $1 AND NOT deposed AND cdc_bridge.kinship(server) = 'stranger'",
				  stream_name, catalog_lsn(shared->wal_at_start));
	catalog_query("UPDATE cdc_bridge.owners SET server = $2::jsonb"
				  " WHERE stream = $1 AND NOT deposed AND server <> $2::jsonb"
				  " AND (cdc_bridge.kinship(server) = 'self' OR $3::boolean)",
				  stream_name, server_describe(),
				  catalog_int(direction != NULL && direction->await_turn == NULL));
}

void
identity_settle(void)
{
	List *rows = catalog_query("SELECT name, direction FROM cdc_bridge.streams");
	ListCell *cell;

	foreach(cell, rows)
		settle(json_get_string(lfirst(cell), "name"),
			   direction_lookup(json_get_string(lfirst(cell), "direction")));
}

Ownership
identity_ownership(const char *stream_name)
{
	JsonbContainer *row = catalog_row(
		"SELECT kinship, claim, coalesce(former_claim::text, '') AS former_claim, seizing,"
		" forked_lsn - '0/0' AS forked, drained_lsn - '0/0' AS drained,"
		" resumed_lsn - '0/0' AS resumed FROM cdc_bridge.ownerships WHERE stream = $1",
		stream_name);
	Ownership ownership = {.wal_at_start =
							   shared != NULL ? shared->wal_at_start : InvalidXLogRecPtr};

	if (row == NULL)
		return ownership;
	for (size_t i = 0; i < lengthof(kinship_names); i++)
		if (strcmp(json_get_string(row, "kinship"), kinship_names[i]) == 0)
			ownership.kinship = (Kinship) i;
	strlcpy(ownership.claim, json_get_string(row, "claim"), sizeof(ownership.claim));
	strlcpy(ownership.former_claim, json_get_string(row, "former_claim"),
			sizeof(ownership.former_claim));

	/* A take_over that is still pending was not meant for this server's standbys. */
	ownership.seizing = json_get_bool(row, "seizing") && ownership.kinship == KIN_SELF;
	ownership.forked_lsn = json_get_int(row, "forked");
	ownership.drained_lsn = json_get_int(row, "drained");
	ownership.resumed_lsn = json_get_int(row, "resumed");
	return ownership;
}

void
identity_seize(const char *stream_name, bool force)
{
	Ownership ownership = identity_ownership(stream_name);
	XLogRecPtr forked_lsn =
		ownership.kinship == KIN_SUCCESSOR ? server_timeline().start : ownership.wal_at_start;

	/* A server that was deposed has noted its fork by then. */
	if (ownership.kinship != KIN_SELF || !force)
		catalog_query("UPDATE cdc_bridge.owners SET former_claim = claim, claim = DEFAULT,"
					  " forked_lsn = CASE WHEN deposed THEN forked_lsn ELSE $2::pg_lsn END,"
					  " resumed_lsn = NULL WHERE stream = $1",
					  stream_name, catalog_lsn(forked_lsn));
	catalog_query("UPDATE cdc_bridge.owners SET server = $2::jsonb, deposed = false,"
				  " seizing = $3::boolean WHERE stream = $1",
				  stream_name, server_describe(), catalog_int(force));
}
