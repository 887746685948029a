/*
 * rules.c
 *		The SQL functions that concern one table or column: add, remove, resync and set_column.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "control/binlog_rules.h"
#include "control/guard.h"
#include "control/names.h"
#include "control/precheck.h"
#include "control/stream.h"
#include "core/spelling.h"
#include "engine/withheld.h"
#include "model/options.h"
#include "mysql/column_type.h"
#include "runtime/catalog.h"
#include "runtime/runtime.h"
#include "to_mysql/schema/selection.h"
#include "to_mysql/values/encoder.h"

#define MAX_TARGET_NAME_CHARS 64

PG_FUNCTION_INFO_V1(cdc_bridge_add_table);
PG_FUNCTION_INFO_V1(cdc_bridge_remove_table);
PG_FUNCTION_INFO_V1(cdc_bridge_set_column);
PG_FUNCTION_INFO_V1(cdc_bridge_resync);

/* A name at the target, as it is or in MySQL's backticks; NULL for NULL. */
static const char *
read_target_name(const char *text)
{
	char *name;
	size_t length;

	if (text == NULL)
		return NULL;
	name = spelling_trim(text);
	length = strlen(name);
	if (length >= 2 && name[0] == '`' && strchr(name + 1, '`') == name + length - 1)
		name = pnstrdup(name + 1, length - 2);
	if (*name == '\0' || pg_mbstrlen(name) > MAX_TARGET_NAME_CHARS)
		ereport(ERROR, errcode(ERRCODE_INVALID_NAME),
				errmsg("a name at the target must have 1 to %d characters", MAX_TARGET_NAME_CHARS));
	return name;
}

/* It ends up in DDL, so only the parser's own spelling is stored. */
static const char *
read_target_type(const char *text, Oid source_type)
{
	const ColumnType *type;

	if (text == NULL)
		return NULL;
	type = column_type_parse(text);
	if (type == NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"%s\" is not a MySQL column type", spelling_excerpt(text)),
				errhint("Give the type alone, such as 'VARCHAR(200)', 'DECIMAL(20,4)' or "
						"'LONGTEXT', with no collation, default or NOT NULL."));
	if (encoder_create(getBaseType(source_type), type, FLAVOR_ANY)->put == NULL)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("MySQL type %s does not hold values of type %s", type->spelling,
					   format_type_be(source_type)),
				errhint("LONGTEXT holds the text of any value."));
	return type->spelling;
}

static Oid
streamed_ancestor(const StreamConfig *config, Oid relid)
{
	Oid up = selection_parent(relid);

	while (OidIsValid(up) && !precheck_is_streamed(config, up))
		up = selection_parent(up);
	return up;
}

/* A partition has no rules of its own while it is streamed as part of an ancestor. */
static void
refuse_streamed_partition(const StreamConfig *config, Oid relid)
{
	Oid whole = streamed_ancestor(config, relid);

	if (OidIsValid(whole))
		ereport(
			ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
			errmsg("%s is streamed as a part of %s", names_of_table(relid), names_of_table(whole)),
			errhint("Name that table instead."));
}

static void
refuse_not_streamed(const StreamConfig *config, Oid relid)
{
	const char *table = names_of_table(relid);

	refuse_streamed_partition(config, relid);
	ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
			errmsg("table %s is not in stream \"%s\"", table, config->name),
			errhint("The view cdc_bridge.table_status lists the stream's tables."));
}

static void
refuse_unselectable(const StreamConfig *config, Oid relid)
{
	const char *table = names_of_table(relid);

	if (config->publication != NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("stream \"%s\" takes its tables from publication \"%s\"", config->name,
					   config->publication),
				errhint("Run: ALTER PUBLICATION %s ADD TABLE %s;",
						quote_identifier(config->publication), table));
	ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE), errmsg("table %s cannot be streamed", table),
			errdetail("Unlogged, temporary and system tables, and the bridge's own, cannot."));
}

static void
add_table(const Stream *stream, Oid relid, const char *target)
{
	const StreamConfig *before = catalog_load_config(stream->name);
	Oid whole = streamed_ancestor(before, relid);

	/* A partition that was left out goes back into its table. */
	if (target != NULL || !selection_excludes(before, catalog_table(relid)))
		refuse_streamed_partition(before, relid);
	withheld_release_table(before, catalog_int(relid), names_of_table(relid));

	/* A table that comes back has missed changes, even if no worker saw it leave. */
	catalog_query("INSERT INTO cdc_bridge.table_rules AS r (stream, relid, added, target)"
				  " VALUES ($1, $2::oid, $4::boolean, $3) ON CONFLICT (stream, relid) DO UPDATE"
				  " SET added = excluded.added, removed = false, target = coalesce($3, r.target),"
				  " resync = r.resync + r.removed::integer",
				  stream->name, catalog_int(relid), target, before->publication ? "false" : "true");
	if (!OidIsValid(whole) && !precheck_is_streamed(catalog_load_config(stream->name), relid))
		refuse_unselectable(before, relid);
	precheck_change(stream, before, OidIsValid(whole) ? whole : relid);
}

Datum
cdc_bridge_add_table(PG_FUNCTION_ARGS)
{
	const Stream *stream = stream_lock(fcinfo);
	const char *table = required_text_argument(fcinfo, 1, "table_name");

	if (stream->direction->reads_wal)
		add_table(stream, names_table(table), read_target_name(text_argument(fcinfo, 2)));
	else
		binlog_add_table(stream, table, text_argument(fcinfo, 2));
	stream_changed(stream);
	PG_RETURN_VOID();
}

/*
 * The table that table_status shows under this name comes first: a stream that is behind may still
 * be at one that has been dropped or renamed since.
 */
static Oid
streamed_table(const StreamConfig *config, const char *text)
{
	JsonbContainer *row = catalog_row(
		"SELECT t.relid::bigint FROM cdc_bridge.table_states t"
		" LEFT JOIN cdc_bridge.table_rules r ON r.stream = t.stream AND r.relid::oid = t.relid"
		" WHERE t.stream = $1 AND t.table_name = $2 AND r.removed IS NOT TRUE",
		config->name, spelling_trim(text));
	Oid relid;

	if (row != NULL)
		return (Oid) json_get_int(row, "relid");
	relid = names_table(text);
	if (!precheck_is_streamed(config, relid))
		refuse_not_streamed(config, relid);
	return relid;
}

Datum
cdc_bridge_remove_table(PG_FUNCTION_ARGS)
{
	const Stream *stream = stream_lock(fcinfo);
	const char *table = required_text_argument(fcinfo, 1, "table_name");

	if (!stream->direction->reads_wal)
		binlog_remove_table(stream, table);
	else
		catalog_query("INSERT INTO cdc_bridge.table_rules (stream, relid, removed)"
					  " VALUES ($1, $2::oid, true)"
					  " ON CONFLICT (stream, relid) DO UPDATE SET added = false, removed = true",
					  stream->name,
					  catalog_int(streamed_table(catalog_load_config(stream->name), table)));
	stream_changed(stream);
	PG_RETURN_VOID();
}

static void
set_column(const Stream *stream, Oid relid, const char *column, ColumnSetting setting)
{
	AttrNumber attnum = names_column(relid, column);
	const char *name = read_target_name(setting.target_name);
	const char *type = read_target_type(setting.target_type, get_atttype(relid, attnum));
	const char *unfit = setting.unfit_values;
	const StreamConfig *before = catalog_load_config(stream->name);

	refuse_streamed_partition(before, relid);
	if (setting.reset)
		catalog_query("DELETE FROM cdc_bridge.column_rules"
					  " WHERE stream = $1 AND relid::oid = $2::oid AND attnum = $3::smallint",
					  stream->name, catalog_int(relid), catalog_int(attnum));
	if (name != NULL || type != NULL)
		withheld_release_column(before, names_of_table(relid), get_attname(relid, attnum, false));
	if (name != NULL || type != NULL || unfit != NULL)
		catalog_query(
			"INSERT INTO cdc_bridge.column_rules AS r"
			" (stream, relid, attnum, target_name, target_type, unfit_values)"
			" VALUES ($1, $2::oid, $3::smallint, $4, $5, $6) ON CONFLICT (stream, relid, attnum)"
			" DO UPDATE SET target_name = coalesce($4, r.target_name),"
			" target_type = coalesce($5, r.target_type),"
			" unfit_values = coalesce($6, r.unfit_values)",
			stream->name, catalog_int(relid), catalog_int(attnum), name, type, unfit);
	precheck_change(stream, before, relid);
	if (!precheck_is_streamed(before, relid))
		ereport(NOTICE, errmsg("table %s is not in stream \"%s\"; this applies once it is added",
							   names_of_table(relid), stream->name));
}

Datum
cdc_bridge_set_column(PG_FUNCTION_ARGS)
{
	const Stream *stream = stream_lock(fcinfo);
	const char *table = required_text_argument(fcinfo, 1, "table_name");
	const char *column = required_text_argument(fcinfo, 2, "column_name");
	ColumnSetting setting = {.target_name = text_argument(fcinfo, 3),
							 .target_type = text_argument(fcinfo, 4),
							 .reset = !PG_ARGISNULL(6) && PG_GETARG_BOOL(6)};

	if (!PG_ARGISNULL(5))
		setting.unfit_values = options_unfit_name(options_parse_unfit(text_argument(fcinfo, 5)));
	if (!setting.target_name && !setting.target_type && !setting.unfit_values && !setting.reset)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("nothing to set"),
				errhint("Give target_name, target_type, unfit_values or reset => true."));
	if (stream->direction->reads_wal)
		set_column(stream, names_table(table), column, setting);
	else
		binlog_set_column(stream, table, column, setting);
	stream_changed(stream);
	PG_RETURN_VOID();
}

static void
resync_table(const Stream *stream, const char *text)
{
	if (!stream->direction->reads_wal)
		binlog_resync_table(stream, text);
	else
		catalog_query("INSERT INTO cdc_bridge.table_rules AS r (stream, relid, resync)"
					  " VALUES ($1, $2::oid, 1)"
					  " ON CONFLICT (stream, relid) DO UPDATE SET resync = r.resync + 1",
					  stream->name,
					  catalog_int(streamed_table(catalog_load_config(stream->name), text)));
	stream_changed(stream);
}

static void
resync_all(Stream *stream)
{
	runtime_stop_worker(stream->slot_name);
	if (stream->direction->reads_wal)
		(void) runtime_ensure_slot(stream->slot_name);
	catalog_query("UPDATE cdc_bridge.streams SET generation = generation + 1 WHERE name = $1",
				  stream->name);
	stream->is_running |= strcmp(stream->state, "failed") == 0;
	stream_set_running(stream, stream->is_running);
}

Datum
cdc_bridge_resync(PG_FUNCTION_ARGS)
{
	Stream *stream = stream_lock(fcinfo);

	stream_refuse_draft(stream);
	stream_refuse_during_upgrade(stream);
	if (stream->is_anothers)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("stream \"%s\" is owned by another server", stream->name),
				errhint("To replace that server, first run: SELECT cdc_bridge.take_over(%s);",
						quote_literal_cstr(stream->name)));
	if (PG_ARGISNULL(1))
		resync_all(stream);
	else
		resync_table(stream, text_argument(fcinfo, 1));
	stream_notice_if_stopped(stream, "the copy begins");
	PG_RETURN_VOID();
}
