/*
 * define.c
 *		The SQL functions that define streams: check, create, alter and drop, and their options.
 */
#include "postgres.h"

#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/tuplestore.h"

#include "control/guard.h"
#include "control/proposal.h"
#include "control/secrecy.h"
#include "control/stream.h"
#include "core/attempt.h"
#include "core/problem.h"
#include "model/options.h"
#include "model/pattern.h"
#include "runtime/catalog.h"
#include "runtime/identity.h"
#include "runtime/runtime.h"
#include "core/spelling.h"

PG_FUNCTION_INFO_V1(cdc_bridge_check_stream);
PG_FUNCTION_INFO_V1(cdc_bridge_create_stream);
PG_FUNCTION_INFO_V1(cdc_bridge_alter_stream);
PG_FUNCTION_INFO_V1(cdc_bridge_drop_stream);
PG_FUNCTION_INFO_V1(cdc_bridge_describe_options);
PG_FUNCTION_INFO_V1(cdc_bridge_slot_name_for);

/* Adds a row of four text columns to the function's result. */
static void
put_row(FunctionCallInfo fcinfo, const char *const cells[4])
{
	const ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	Datum values[4];
	bool nulls[4];

	for (int i = 0; i < 4; i++)
	{
		nulls[i] = cells[i] == NULL;
		values[i] = nulls[i] ? (Datum) 0 : CStringGetTextDatum(cells[i]);
	}
	tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
}

static void
put_problems(FunctionCallInfo fcinfo, List *problems, bool errors)
{
	ListCell *cell;

	foreach(cell, problems)
	{
		const Problem *problem = lfirst(cell);

		if (problem->is_error == errors)
			put_row(fcinfo, (const char *[]){errors ? "error" : "warning", problem->object,
											 problem->message, problem->hint});
	}
}

static Datum
check_stream(FunctionCallInfo fcinfo)
{
	Proposal *proposal;

	guard_superuser(fcinfo);
	proposal = proposal_read(fcinfo, 0, "<stream>");
	proposal_check(proposal);
	InitMaterializedSRF(fcinfo, 0);
	put_problems(fcinfo, proposal->problems, true);
	put_problems(fcinfo, proposal->problems, false);
	return (Datum) 0;
}

Datum
cdc_bridge_check_stream(PG_FUNCTION_ARGS)
{
	return secrecy_call(check_stream, fcinfo);
}

static void
refuse_duplicate(const char *name)
{
	ereport(ERROR, errcode(ERRCODE_DUPLICATE_OBJECT), errmsg("stream \"%s\" already exists", name),
			errhint("Change it with cdc_bridge.alter_stream, or run: "
					"SELECT cdc_bridge.drop_stream(%s);",
					quote_literal_cstr(name)));
}

static char *
patterns_json(List *patterns)
{
	StringInfoData json;
	ListCell *cell;

	initStringInfo(&json);
	json_open(&json, NULL, '[');
	foreach(cell, patterns)
		json_put_string(&json, NULL, pattern_text(lfirst(cell)));
	json_close(&json, ']');
	return json.data;
}

static void
save_secret(const char *name, const char *url)
{
	catalog_query("INSERT INTO cdc_bridge.secrets VALUES ($1, $2)"
				  " ON CONFLICT (stream) DO UPDATE SET url = excluded.url",
				  name, url);
}

static void
save_proposal(const Proposal *proposal)
{
	const StreamConfig *config = &proposal->config;

	if (catalog_row("INSERT INTO cdc_bridge.streams (name, id, direction, url, slot_name, tables,"
					" exclude, publication, options, default_max_retained_wal, wanted)"
					" VALUES ($1, $2, $11, $3, $4,"
					" ARRAY(SELECT jsonb_array_elements_text($5::jsonb)),"
					" ARRAY(SELECT jsonb_array_elements_text($6::jsonb)),"
					" $7, $8::jsonb, $9::bigint, $10)"
					" ON CONFLICT (name) DO NOTHING RETURNING name",
					config->name, config->id, config->direction->url->without_password(config->url),
					config->slot_name, patterns_json(config->tables),
					patterns_json(config->exclude), config->publication,
					JsonbToCString(NULL, &proposal->options->root, 0),
					psprintf(INT64_FORMAT, proposal->default_max_retained_wal),
					proposal->start ? "running" : "draft", config->direction->name) == NULL)
		refuse_duplicate(config->name);
	save_secret(config->name, config->url);
	identity_adopt(config->name);
}

static Datum
create_stream(FunctionCallInfo fcinfo)
{
	const char *name;
	Proposal *proposal;
	StreamConfig *config;

	guard_writable(fcinfo);
	name = required_text_argument(fcinfo, 0, "name");
	stream_check_name(name);
	if (catalog_row("SELECT name FROM cdc_bridge.streams WHERE name = $1", name) != NULL)
		refuse_duplicate(name);
	proposal = proposal_read(fcinfo, 1, name);
	if (!proposal->is_complete)
		problems_raise(proposal->problems);
	config = &proposal->config;
	config->slot_name = runtime_slot_name(name, config->id);
	config->is_proposal = proposal->start;

	proposal_check(proposal);
	if (proposal->start)
		problems_enforce(proposal->problems);
	else
		problems_warn(proposal->problems);

	runtime_lock_stream(config->slot_name);
	if (proposal->start)
		stream_make_slot(config);
	save_proposal(proposal);
	if (!proposal->start)
		stream_tidy_draft(name);
	else if (config->direction->begin != NULL)
		config->direction->begin(config);
	PG_RETURN_VOID();
}

Datum
cdc_bridge_create_stream(PG_FUNCTION_ARGS)
{
	return secrecy_call(create_stream, fcinfo);
}

static void
alter_options(const Stream *stream, Jsonb *given)
{
	Jsonb *options = json_to_jsonb(stream->options);
	const char *excluded = json_get_string(&options->root, "exclude_columns");
	const char *now_excluded;
	const StreamConfig *before = NULL;
	List *problems = NIL;

	options = proposal_merge_options(stream->direction, options, given, &problems);
	problems_raise(problems);
	now_excluded = json_get_string(&options->root, "exclude_columns");
	if (now_excluded != NULL && (excluded == NULL || strcmp(excluded, now_excluded) != 0))
		before = catalog_load_config(stream->name);
	catalog_query("UPDATE cdc_bridge.streams SET options = $2::jsonb WHERE name = $1", stream->name,
				  JsonbToCString(NULL, &options->root, 0));
	if (before != NULL && stream->direction->rules->check_excluded_columns != NULL)
		stream->direction->rules->check_excluded_columns(catalog_load_config(stream->name), before);
}

static void
alter_url(const Stream *stream, const char *url)
{
	stream->direction->url->check(url, true);
	catalog_query("UPDATE cdc_bridge.streams SET url = $2 WHERE name = $1", stream->name,
				  stream->direction->url->without_password(url));
	save_secret(stream->name, url);
}

static Datum
alter_stream(FunctionCallInfo fcinfo)
{
	const Stream *stream = stream_lock(fcinfo);
	const char *url = text_argument(fcinfo, 1);

	if (url == NULL && PG_ARGISNULL(2))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("nothing to alter"),
				errhint("Give url, options or both."));
	if (url != NULL && *(url + strspn(url, " \t\r\n")) == '{')
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("the second argument is the URL, not the options"),
				errhint("Name the argument: options => '{...}'"));
	if (!PG_ARGISNULL(2))
		alter_options(stream, PG_GETARG_JSONB_P(2));
	if (url != NULL)
		alter_url(stream, url);
	stream_changed(stream);
	PG_RETURN_VOID();
}

Datum
cdc_bridge_alter_stream(PG_FUNCTION_ARGS)
{
	return secrecy_call(alter_stream, fcinfo);
}

static void *
try_load_config(void *name)
{
	return catalog_load_config(name);
}

Datum
cdc_bridge_drop_stream(PG_FUNCTION_ARGS)
{
	const Stream *stream = stream_lock_any(fcinfo);
	const StreamConfig *config = NULL;
	List *problems = NIL;

	/* A draft has left nothing at the target, and even a damaged definition can be dropped. */
	if (!stream->is_draft && !stream->is_cut_over)
		config = attempt(try_load_config, stream->name, stream->name, &problems);
	problems_warn(problems);
	runtime_drop_at_commit(stream->slot_name, stream->direction, config);
	catalog_query("DELETE FROM cdc_bridge.streams WHERE name = $1", stream->name);
	PG_RETURN_VOID();
}

Datum
cdc_bridge_describe_options(PG_FUNCTION_ARGS)
{
	List *options = options_describe(spelling_keyword(text_argument(fcinfo, 2)),
									 PG_GETARG_JSONB_P(0), PG_GETARG_INT64(1));
	ListCell *cell;

	InitMaterializedSRF(fcinfo, 0);
	foreach(cell, options)
	{
		const OptionDescription *option = lfirst(cell);

		put_row(fcinfo, (const char *[]){option->name, option->value, option->default_value,
										 option->description});
	}
	return (Datum) 0;
}

Datum
cdc_bridge_slot_name_for(PG_FUNCTION_ARGS)
{
	PG_RETURN_TEXT_P(
		cstring_to_text(runtime_slot_name(text_argument(fcinfo, 0), text_argument(fcinfo, 1))));
}
