/*
 * rules.c
 *		The SQL functions that concern one table or column: add, remove, resync and set_column.
 *
 * Each has the source turn the user's names into ids, writes the rule under those, and has the
 * direction check the table.  An error there rolls the rule back.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "control/guard.h"
#include "control/rules.h"
#include "core/attempt.h"
#include "core/problem.h"
#include "core/spelling.h"
#include "engine/withheld.h"
#include "model/options.h"
#include "runtime/catalog.h"
#include "runtime/runtime.h"

PG_FUNCTION_INFO_V1(cdc_bridge_add_table);
PG_FUNCTION_INFO_V1(cdc_bridge_remove_table);
PG_FUNCTION_INFO_V1(cdc_bridge_set_column);
PG_FUNCTION_INFO_V1(cdc_bridge_resync);

/* NULL for NULL. */
static const char *
read_target_name(const Stream *stream, const char *text)
{
	const RuleMethods *rules = stream->direction->rules;

	if (text == NULL)
		return NULL;
	stream_require_methods(stream->direction, rules->check_target_name,
						   "other names at the target");
	rules->check_target_name(rules_unquote(text));
	return rules_unquote(text);
}

/* For the rules' column relid. */
static const char *
relid_text(const NamedTable *table)
{
	return OidIsValid(table->relid) ? catalog_int(table->relid) : NULL;
}

/*
 * A partition has no rules of its own while it is streamed as part of an ancestor.  But with
 * rejoins, one that was left out may go back, and the ancestor is returned.
 */
static const NamedTable *
refuse_partition(const StreamConfig *config, const NamedTable *table, bool rejoins)
{
	const RuleMethods *rules = config->direction->rules;
	bool is_left_out = false;
	const NamedTable *whole =
		rules->find_whole != NULL ? rules->find_whole(config, table, &is_left_out) : NULL;

	if (whole != NULL && !(rejoins && is_left_out))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("%s is streamed as a part of %s", table->name, whole->name),
				errhint("Name that table instead."));
	return whole;
}

static __attribute__((noreturn)) void
refuse_not_streamed(const StreamConfig *config, const NamedTable *table)
{
	(void) refuse_partition(config, table, false);
	ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
			errmsg("table %s is not in stream \"%s\"", table->name, config->name),
			errhint("The view cdc_bridge.table_status lists the stream's tables."));
}

static void
refuse_unselectable(const StreamConfig *config, const NamedTable *table)
{
	if (config->publication != NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("stream \"%s\" takes its tables from publication \"%s\"", config->name,
					   config->publication),
				errhint("Run: ALTER PUBLICATION %s ADD TABLE %s;",
						quote_identifier(config->publication), table->name));
	ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
			errmsg("table %s cannot be streamed", table->name),
			errdetail("%s", config->direction->rules->unstreamable));
}

static bool
is_among(const Problem *problem, List *problems)
{
	ListCell *cell;

	foreach(cell, problems)
	{
		if (strcmp(((const Problem *) lfirst(cell))->message, problem->message) == 0)
			return true;
	}
	return false;
}

/* A server that is down must not keep anyone from changing the rules. */
static bool
is_outage(const Problem *problem)
{
	return ERRCODE_TO_CATEGORY(problem->sqlstate) == ERRCODE_CONNECTION_EXCEPTION;
}

static bool
has_errors(List *problems)
{
	ListCell *cell;

	foreach(cell, problems)
	{
		if (((const Problem *) lfirst(cell))->is_error && !is_outage(lfirst(cell)))
			return true;
	}
	return false;
}

/*
 * Throws the errors that a new rule brings about.  Those that the table had before are only warned
 * of, so that they can be mended one at a time.
 */
static void
check_change(const Stream *stream, const StreamConfig *before, const StreamConfig *after,
			 const NamedTable *table)
{
	const RuleMethods *rules = stream->direction->rules;
	bool joins = !rules->is_streamed(before, table) && rules->is_streamed(after, table);
	List *problems;
	List *known = NIL;
	ListCell *cell;

	if (rules->check_table == NULL)
		return;
	problems = rules->check_table(after, before, table, stream->is_draft);
	if (!joins && has_errors(problems))
		known = rules->check_table(before, before, table, stream->is_draft);
	foreach(cell, problems)
	{
		Problem *problem = lfirst(cell);

		if (is_outage(problem) || is_among(problem, known))
			problem->is_error = false;
	}
	problems_enforce(problems);
}

Datum
cdc_bridge_add_table(PG_FUNCTION_ARGS)
{
	const Stream *stream = stream_lock(fcinfo);
	const RuleMethods *rules = stream->direction->rules;
	const StreamConfig *before = catalog_load_config(stream->name);
	NamedTable table = rules->find_table(before, required_text_argument(fcinfo, 1, "table_name"));
	const char *target = read_target_name(stream, text_argument(fcinfo, 2));
	const NamedTable *whole = refuse_partition(before, &table, target == NULL);
	const StreamConfig *after;

	withheld_release_table(before, table.id, table.name);

	/* A table that comes back has missed changes, even if no worker saw it leave. */
	catalog_query("INSERT INTO cdc_bridge.table_rules AS r (stream, table_id, relid, added, target)"
				  " VALUES ($1, $2, $3::oid, $4::boolean, $5) ON CONFLICT (stream, table_id)"
				  " DO UPDATE SET added = excluded.added, removed = false,"
				  " target = coalesce($5, r.target), resync = r.resync + r.removed::integer",
				  stream->name, table.id, relid_text(&table),
				  catalog_int(before->publication == NULL), target);
	after = catalog_load_config(stream->name);
	if (whole == NULL && !rules->is_streamed(after, &table))
		refuse_unselectable(before, &table);
	check_change(stream, before, after, whole != NULL ? whole : &table);
	stream_changed(stream);
	PG_RETURN_VOID();
}

/*
 * The table that table_status shows under this name comes first: a stream that is behind may still
 * be at one that has been dropped or renamed since.  or_withheld also takes a table that the stream
 * holds back, unless remove_table has named it.
 */
static NamedTable
streamed_table(const Stream *stream, const char *text, bool or_withheld)
{
	const RuleMethods *rules = stream->direction->rules;
	const StreamConfig *config = catalog_load_config(stream->name);
	JsonbContainer *row =
		catalog_row("SELECT relid::bigint, table_id FROM cdc_bridge.streamed_tables"
					" WHERE stream = $1 AND table_name = $2",
					stream->name, spelling_trim(text));
	const TableRule *rule;
	NamedTable table;

	if (row != NULL)
		return (NamedTable){.id = json_get_string(row, "table_id"),
							.name = spelling_trim(text),
							.relid = rules->are_local ? json_get_int(row, "relid") : InvalidOid};
	table = rules->find_table(config, text);
	rule = config_find_table_rule(config->table_rules, table.id);
	if (or_withheld && is_withheld(withheld_table(config, table.id)) &&
		(rule == NULL || !rule->removed))
		return table;
	if (!rules->is_streamed(config, &table))
		refuse_not_streamed(config, &table);
	return table;
}

Oid
rules_table_number(const Stream *stream, const char *text)
{
	const StreamConfig *config = catalog_load_config(stream->name);
	NamedTable table = stream->direction->rules->find_table(config, text);
	JsonbContainer *row = rules_reported(stream->name, table.id);

	if (row == NULL && !OidIsValid(table.relid))
		refuse_not_streamed(config, &table);
	return row != NULL ? (Oid) json_get_int(row, "relid") : table.relid;
}

Datum
cdc_bridge_remove_table(PG_FUNCTION_ARGS)
{
	const Stream *stream = stream_lock(fcinfo);
	NamedTable table =
		streamed_table(stream, required_text_argument(fcinfo, 1, "table_name"), true);

	catalog_query("INSERT INTO cdc_bridge.table_rules (stream, table_id, relid, removed)"
				  " VALUES ($1, $2, $3::oid, true)"
				  " ON CONFLICT (stream, table_id) DO UPDATE SET added = false, removed = true",
				  stream->name, table.id, relid_text(&table));
	stream_changed(stream);
	PG_RETURN_VOID();
}

static void
set_column(const Stream *stream, const char *table_name, const char *column_name, ColumnRule given,
		   bool reset)
{
	const RuleMethods *rules = stream->direction->rules;
	const StreamConfig *before = catalog_load_config(stream->name);
	NamedTable table = rules->find_table(before, table_name);
	NamedColumn column = rules->find_column(before, &table, column_name);
	const char *name = read_target_name(stream, given.target_name);
	const char *type = given.target_type;
	const char *unfit =
		given.unfit_values != UNFIT_INHERIT ? options_unfit_name(given.unfit_values) : NULL;

	if (type != NULL)
	{
		stream_require_methods(stream->direction, rules->read_target_type,
							   "other types at the target");
		type = rules->read_target_type(type, &table, &column);
	}
	(void) refuse_partition(before, &table, false);
	if (reset)
		catalog_query("DELETE FROM cdc_bridge.column_rules"
					  " WHERE stream = $1 AND table_id = $2 AND column_id = $3",
					  stream->name, table.id, column.id);
	if (name != NULL || type != NULL)
		withheld_release_column(before, table.name, column.name);
	if (name != NULL || type != NULL || unfit != NULL)
		catalog_query(
			"INSERT INTO cdc_bridge.column_rules AS r"
			" (stream, table_id, column_id, target_name, target_type, unfit_values, relid)"
			" VALUES ($1, $2, $3, $4, $5, $6, $7::oid) ON CONFLICT (stream, table_id, column_id)"
			" DO UPDATE SET target_name = coalesce($4, r.target_name),"
			" target_type = coalesce($5, r.target_type),"
			" unfit_values = coalesce($6, r.unfit_values)",
			stream->name, table.id, column.id, name, type, unfit, relid_text(&table));
	check_change(stream, before, catalog_load_config(stream->name), &table);
	if (!rules->is_streamed(before, &table))
		ereport(NOTICE, errmsg("table %s is not in stream \"%s\"; this applies once it is added",
							   table.name, stream->name));
}

Datum
cdc_bridge_set_column(PG_FUNCTION_ARGS)
{
	const Stream *stream = stream_lock(fcinfo);
	const char *table = required_text_argument(fcinfo, 1, "table_name");
	const char *column = required_text_argument(fcinfo, 2, "column_name");
	ColumnRule given = {.target_name = text_argument(fcinfo, 3),
						.target_type = text_argument(fcinfo, 4)};
	bool reset = !PG_ARGISNULL(6) && PG_GETARG_BOOL(6);

	if (!PG_ARGISNULL(5))
		given.unfit_values = options_parse_unfit(text_argument(fcinfo, 5));
	else if (given.target_name == NULL && given.target_type == NULL && !reset)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("nothing to set"),
				errhint("Give target_name, target_type, unfit_values or reset => true."));
	set_column(stream, table, column, given, reset);
	stream_changed(stream);
	PG_RETURN_VOID();
}

static void
resync_table(const Stream *stream, const char *text)
{
	NamedTable table = streamed_table(stream, text, false);

	catalog_query("INSERT INTO cdc_bridge.table_rules AS r (stream, table_id, relid, resync)"
				  " VALUES ($1, $2, $3::oid, 1)"
				  " ON CONFLICT (stream, table_id) DO UPDATE SET resync = r.resync + 1",
				  stream->name, table.id, relid_text(&table));
	stream_changed(stream);
}

static void
resync_all(Stream *stream)
{
	runtime_stop_worker(stream->slot_name);
	(void) stream_ensure_slot(stream->direction, stream->slot_name);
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
