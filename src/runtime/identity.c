/*
 * identity.c
 *		Whether a stream is this server's, by this server's own record.
 */
#include "postgres.h"

#include "fmgr.h"
#include "utils/builtins.h"

#include "core/query.h"
#include "core/server.h"
#include "runtime/identity.h"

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
