/*
 * catalog.c
 *		Reads a stream's definition from the extension's tables.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "commands/extension.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "core/spelling.h"
#include "engine/withheld.h"
#include "model/options.h"
#include "model/pattern.h"
#include "runtime/catalog.h"
#include "runtime/identity.h"

bool
catalog_is_installed(void)
{
	Oid extension = get_extension_oid("cdc_bridge", true);
	Oid streams;

	if (!OidIsValid(extension))
		return false;
	streams = get_relname_relid("streams", get_namespace_oid("cdc_bridge", true));
	if (getExtensionOfObject(RelationRelationId, streams) != extension)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("table cdc_bridge.streams is missing, or is not the extension's"),
				errhint("If the table or its schema was renamed, give it its old name."));
	return true;
}

PG_FUNCTION_INFO_V1(cdc_bridge_library_version);

Datum
cdc_bridge_library_version(PG_FUNCTION_ARGS)
{
	PG_RETURN_TEXT_P(cstring_to_text(CDC_BRIDGE_VERSION));
}

char *
catalog_other_version(void)
{
	JsonbContainer *row = catalog_first(catalog_query_with(
		CATALOG_LATEST,
		"SELECT extversion FROM pg_extension WHERE extname = 'cdc_bridge' AND extversion <> $1",
		CDC_BRIDGE_VERSION));

	return row != NULL ? json_get_string(row, "extversion") : NULL;
}

char *
catalog_version_message(const char *installed)
{
	return psprintf("the cdc_bridge library has version %s, but the extension has version %s",
					CDC_BRIDGE_VERSION, installed);
}

char *
catalog_version_hint(const char *installed)
{
	JsonbContainer *row =
		catalog_row("SELECT regexp_match($1, $3)::numeric[] > regexp_match($2, $3)::numeric[]"
					" AS is_newer, quote_ident(current_database()) AS database",
					installed, CDC_BRIDGE_VERSION, "^([0-9]+)[.]([0-9]+)[.]([0-9]+)");

	if (json_get_bool(row, "is_newer"))
		return psprintf("The streams wait. Install cdc_bridge %s, and restart PostgreSQL.",
						installed);
	return psprintf("The streams wait. Run in database %s%s: ALTER EXTENSION cdc_bridge UPDATE;",
					json_get_string(row, "database"),
					RecoveryInProgress() ? " on the primary" : "");
}

void
catalog_require_version(void)
{
	const char *installed = catalog_other_version();
	const char *hint;

	if (installed == NULL)
		return;
	hint = catalog_version_hint(installed);
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("%s", catalog_version_message(installed)), errhint("%s", hint));
}

static List *
parse_patterns(List *texts)
{
	List *patterns = NIL;
	ListCell *cell;

	foreach(cell, texts)
		patterns = lappend(patterns, pattern_parse_table(lfirst(cell)));
	return patterns;
}

static List *
load_skipped_transactions(const char *stream_name)
{
	List *rows =
		catalog_query_with(CATALOG_LATEST,
						   "SELECT source_position - '0/0' AS lsn"
						   " FROM cdc_bridge.skipped_transactions WHERE stream = $1 ORDER BY 1",
						   stream_name);
	ListCell *cell;

	foreach(cell, rows)
	{
		XLogRecPtr *lsn = palloc(sizeof(XLogRecPtr));

		*lsn = json_get_int(lfirst(cell), "lsn");
		lfirst(cell) = lsn;
	}
	return rows;
}

const Direction *
catalog_direction(const char *name)
{
	const Direction *direction = direction_lookup(name);

	if (direction == NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("no loaded library provides direction \"%s\"", name),
				errhint("Add its module to shared_preload_libraries, restart PostgreSQL, and call "
						"cdc_bridge.start_stream."));
	return direction;
}

void
catalog_read_options(JsonbContainer *row, StreamOptions *options)
{
	options_parse(catalog_direction(json_get_string(row, "direction"))->name,
				  json_to_jsonb(json_get_string(row, "options")),
				  json_get_int(row, "default_max_retained_wal"), options);
}

Oid
catalog_find_table(const char *name)
{
	return (Oid) json_get_int(catalog_row("SELECT to_regclass($1)::oid::bigint AS relid", name),
							  "relid");
}

void
catalog_refuse_unknown(const char *name)
{
	JsonbContainer *row =
		catalog_row("SELECT array_agg(name ORDER BY name) AS names FROM cdc_bridge.streams"
					" WHERE name <> $1",
					name);
	const char *nearest = spelling_nearest(name, json_get_strings(row, "names"));

	ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT), errmsg("stream \"%s\" does not exist", name),
			nearest ? errhint("Did you mean \"%s\"?", nearest)
					: errhint("The view cdc_bridge.stream_status lists this database's streams."));
}

StreamConfig *
catalog_load_config(const char *stream_name)
{
	JsonbContainer *row = catalog_first(catalog_query_with(
		CATALOG_LATEST,
		"SELECT s.id, coalesce(p.url, s.url) AS url, s.slot_name, s.tables, s.exclude,"
		" s.publication, s.options::text, s.default_max_retained_wal, s.generation,"
		" s.direction, p.signing_key, t.begun_generation >= s.generation AS generation_begun,"
		" p.url IS NULL AND s.wanted <> 'draft' AS lacks_secret"
		" FROM cdc_bridge.streams s LEFT JOIN cdc_bridge.secrets p ON p.stream = s.name"
		" LEFT JOIN cdc_bridge.stream_states t ON t.stream = s.name WHERE s.name = $1",
		stream_name));
	StreamConfig *config;

	if (row == NULL)
		catalog_refuse_unknown(stream_name);

	/* A row that was put into streams by hand has no secret. */
	if (json_get_bool(row, "lacks_secret"))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the stream was not started through the extension's functions"),
				errhint("Create it anew, after: SELECT cdc_bridge.drop_stream(%s);",
						quote_literal_cstr(stream_name)));
	config = palloc0(sizeof(StreamConfig));
	config->name = pstrdup(stream_name);
	config->id = json_get_string(row, "id");
	config->direction = catalog_direction(json_get_string(row, "direction"));
	config->signing_key = json_get_string(row, "signing_key");
	config->url = json_get_string(row, "url");
	config->slot_name = json_get_string(row, "slot_name");
	config->tables = parse_patterns(json_get_strings(row, "tables"));
	config->exclude = parse_patterns(json_get_strings(row, "exclude"));
	config->publication = json_get_string(row, "publication");
	catalog_read_options(row, &config->options);
	if (config->direction->complete_config != NULL)
		config->direction->complete_config(config);
	config->table_rules = rules_load_tables(stream_name);
	config->column_rules = rules_load_columns(stream_name);
	config->skipped_transactions = load_skipped_transactions(stream_name);
	config->ownership = identity_ownership(stream_name);
	config->generation = json_get_int(row, "generation");
	config->generation_begun = json_get_bool(row, "generation_begun");
	config->withheld = withheld_load(config, config->direction->rules->folds_names);
	return config;
}
