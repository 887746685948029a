/*
 * stream.c
 *		One stream's row in the catalog: finding it, locking it and marking it as changed.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "control/guard.h"
#include "control/stream.h"
#include "core/attempt.h"
#include "engine/withheld.h"
#include "runtime/catalog.h"
#include "runtime/identity.h"
#include "runtime/runtime.h"

void
stream_check_name(const char *name)
{
	guard_name(name, "a stream's name", "The name comes first, then the URL.");
}

static Stream *
find_any(FunctionCallInfo fcinfo)
{
	Stream *stream = palloc(sizeof(Stream));
	JsonbContainer *row;

	stream->name = required_text_argument(fcinfo, 0, "name");
	stream_check_name(stream->name);
	row = catalog_row("SELECT s.slot_name, s.direction, s.revision,"
					  " s.wanted = 'draft' AS is_draft,"
					  " s.wanted = 'running' AS is_running, f.state, s.options::text,"
					  " f.is_anothers OR f.state = 'standby' AS is_anothers, f.awaits_upgrade"
					  " FROM cdc_bridge.streams s JOIN cdc_bridge.stream_facts f USING (name)"
					  " WHERE name = $1",
					  stream->name);
	if (row == NULL)
		catalog_refuse_unknown(stream->name);
	stream->slot_name = json_get_string(row, "slot_name");
	stream->direction = direction_lookup(json_get_string(row, "direction"));
	stream->direction_name = json_get_string(row, "direction");
	stream->is_draft = json_get_bool(row, "is_draft");
	stream->is_running = json_get_bool(row, "is_running");
	stream->is_anothers = json_get_bool(row, "is_anothers");
	stream->awaits_upgrade = json_get_bool(row, "awaits_upgrade");
	stream->state = json_get_string(row, "state");
	stream->options = json_get_string(row, "options");
	stream->revision = json_get_int(row, "revision");
	stream->is_cut_over = strcmp(stream->state, "cut_over") == 0;
	return stream;
}

static Stream *
if_usable(Stream *stream)
{
	if (stream->is_cut_over)
		runtime_refuse_cut_over(stream->name);
	stream->direction = catalog_direction(stream->direction_name);
	return stream;
}

Stream *
stream_find(FunctionCallInfo fcinfo)
{
	return if_usable(find_any(fcinfo));
}

Stream *
stream_lock_any(FunctionCallInfo fcinfo)
{
	const char *locked = NULL;

	guard_writable(fcinfo);

	/* While we wait for the lock, the stream may change, or give its name to another. */
	for (;;)
	{
		Stream *stream = find_any(fcinfo);

		if (locked != NULL && strcmp(locked, stream->slot_name) == 0)
			return stream;
		locked = stream->slot_name;
		runtime_lock_stream(locked);
	}
}

Stream *
stream_lock(FunctionCallInfo fcinfo)
{
	return if_usable(stream_lock_any(fcinfo));
}

void
stream_tidy_draft(const char *name)
{
	const StreamConfig *config;

	catalog_query("SELECT cdc_bridge.tidy_rules($1)", name);
	config = catalog_load_config(name);
	if (config->direction->note_withheld == NULL || !withheld_is_in_use(config))
		return;
	config->direction->note_withheld(config);
	withheld_save(config);
}

void
stream_changed(const Stream *stream)
{
	if (stream->is_draft)
		stream_tidy_draft(stream->name);
	catalog_query("UPDATE cdc_bridge.streams SET revision = revision + 1 WHERE name = $1",
				  stream->name);
}

void
stream_set_running(const Stream *stream, bool running)
{
	stream_changed(stream);
	catalog_query("UPDATE cdc_bridge.streams SET wanted = $2 WHERE name = $1", stream->name,
				  running ? "running" : "stopped");
}

bool
stream_ensure_slot(const Direction *direction, const char *slot_name)
{
	return direction->slot == NULL || direction->slot->ensure(slot_name);
}

/* A copy makes up for the changes before a slot that the worker makes later; nothing else does. */
void
stream_make_slot(const StreamConfig *config)
{
	if (!stream_ensure_slot(config->direction, config->slot_name) && !config->options.copy)
		ereport(
			ERROR, errcode(ERRCODE_ACTIVE_SQL_TRANSACTION),
			errmsg("cannot start a stream with copy = false in a transaction that has written"),
			errdetail("Its slot could be made only later, and changes until then would be lost."),
			errhint("Commit first, and start the stream in a transaction of its own."));
}

static void *
find_name(void *fcinfo)
{
	return stream_find(fcinfo)->name;
}

char *
stream_peek_name(FunctionCallInfo fcinfo)
{
	return catalog_peek(find_name, fcinfo);
}

void
stream_prepare_draft(const Stream *stream, const StreamConfig *config)
{
	List *problems = NIL;

	runtime_check(&problems, config->direction);
	problems_enforce(list_concat(problems, config->direction->check(config)));
	stream_make_slot(config);
	identity_adopt(stream->name);
	if (config->direction->begin != NULL)
		config->direction->begin(config);

	/* A restored draft has no secret, and may need none. */
	catalog_query("INSERT INTO cdc_bridge.secrets VALUES ($1, $2) ON CONFLICT DO NOTHING",
				  stream->name, config->url);
}

void
stream_require_methods(const Direction *direction, const void *methods, const char *feature)
{
	if (methods == NULL)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("direction \"%s\" does not support %s", direction->name, feature));
}

int
stream_hint_start(const Stream *stream)
{
	return errhint("Run: SELECT cdc_bridge.start_stream(%s);", quote_literal_cstr(stream->name));
}

void
stream_refuse_draft(const Stream *stream)
{
	if (stream->is_draft)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("stream \"%s\" has not been started yet", stream->name),
				stream_hint_start(stream));
}

void
stream_refuse_during_upgrade(const Stream *stream)
{
	if (stream->awaits_upgrade)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("stream \"%s\" is prepared for an upgrade", stream->name),
				errhint("After the upgrade, or to go on without one, run: "
						"SELECT cdc_bridge.finish_upgrade(%s);",
						quote_literal_cstr(stream->name)));
}

void
stream_notice_if_stopped(const Stream *stream, const char *what_happens)
{
	if (!stream->is_running)
		ereport(NOTICE,
				errmsg("stream \"%s\" is stopped; %s when it starts", stream->name, what_happens),
				stream_hint_start(stream));
}
