/*
 * options.c
 *		The one table of a stream's options, and the JSON object that holds their values.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "core/json.h"
#include "core/spelling.h"
#include "model/option_value.h"
#include "model/options.h"

#define MAX_ENTRIES 100

#define KB INT64CONST(1024)
#define MB (KB * KB)
#define TB (MB * MB)
#define MILLISECOND INT64CONST(1000)

#define OPTION(name_, kind_, field, default_, description_)                                        \
	.name = (name_), .kind = (kind_), .offset = offsetof(StreamOptions, field),                    \
	.default_value = (default_), .description = (description_)

static const Option known_options[] = {
	{OPTION("copy", OPTION_BOOLEAN, copy, "true",
			"Whether existing rows are copied; false if the target already holds them.")},
	{OPTION("replace_existing", OPTION_BOOLEAN, replace_existing, "false",
			"Whether a target table that holds rows may be overwritten.")},
	{OPTION("copy_rate_limit", OPTION_RATE, copy_rate_limit, "none",
			"Bytes per second that a copy reads from the source."),
	 .min = KB, .max = TB, .has_none = true},
	{OPTION("exclude_columns", OPTION_COLUMNS, exclude_columns, "none",
			"Patterns of columns whose values never leave the source.")},
	{OPTION("on_ddl", OPTION_SWITCH, stop_on_ddl, "apply",
			"Whether a schema change is applied to the target or stops the stream."),
	 .choices = {"apply", "stop"}},
	{OPTION("keep_dropped_partitions", OPTION_BOOLEAN, keep_dropped_partitions, "false",
			"Whether the rows of a dropped or detached partition stay at the target."),
	 .direction = "to_mysql"},
	{OPTION("max_retained_wal", OPTION_SIZE, max_retained_wal, NULL,
			"Retained WAL past which the stream gives up its slot; it warns at half."),
	 .direction = "to_mysql", .min = MB, .max = KB * TB, .has_none = true, .none = PG_INT64_MAX},
	{OPTION("workers", OPTION_COUNT, workers, "4", "Connections that apply changes."), .min = 1,
	 .max = 32},
	{OPTION("memory_limit", OPTION_SIZE, memory_limit, "256MB",
			"Memory for decoding and batches together."),
	 .min = 4 * MB, .max = TB},
	{OPTION("batch_rows", OPTION_COUNT, batch_rows, "16000",
			"Changes at which a batch, or rows at which a chunk of a copy, is full."),
	 .min = 1, .max = 1000000},
	{OPTION("unfit_values", OPTION_CHOICE, unfit_values, "stop",
			"What becomes of a value that the target's column cannot hold."),
	 .choices = {"stop", "nearest", "null"}},
	{OPTION("on_error", OPTION_SWITCH, skip_rejected, "stop",
			"Whether a row that the target rejects stops the stream or is skipped."),
	 .choices = {"stop", "skip"}},
	{OPTION("transaction_retries", OPTION_COUNT, transaction_retries, "100",
			"How often a batch is tried again after a deadlock or a lock wait timeout."),
	 .min = 0, .max = 1000000},
	{OPTION("heartbeat_interval", OPTION_DURATION, heartbeat_interval, "10s",
			"Time between heartbeats; 0 turns them off."),
	 .min = 10 * MILLISECOND, .max = 30 * USECS_PER_DAY, .has_none = true},
	{OPTION("heartbeat_table", OPTION_TABLE, heartbeat_table, "cdc_bridge.heartbeat",
			"The table that heartbeats are written to; it is created if missing."),
	 .direction = "to_mysql"},
	{OPTION("heartbeat_table", OPTION_NAME, heartbeat_table, "_cdc_bridge_heartbeat",
			"The table in MySQL that heartbeats are written to; it is created if missing."),
	 .direction = "from_mysql"},
	{OPTION("target_schema", OPTION_NAME, target_schema, "as in MySQL",
			"The schema that the tables go into; it is created if missing."),
	 .direction = "from_mysql", .has_none = true},
	{OPTION("tinyint1_as_boolean", OPTION_BOOLEAN, tinyint1_as_boolean, "false",
			"Whether TINYINT(1) becomes boolean instead of smallint."),
	 .direction = "from_mysql"},
	{OPTION("allow_replica_filters", OPTION_BOOLEAN, allow_replica_filters, "false",
			"Whether tables that the source's replication filters keep out are written there."),
	 .direction = "from_mysql"},
	{OPTION("checkin_interval", OPTION_DURATION, checkin_interval, "20s",
			"How long the owner must be silent before a promoted standby replaces it."),
	 .direction = "to_mysql", .min = USECS_PER_SEC, .max = USECS_PER_DAY},
	{OPTION("stall_threshold", OPTION_DURATION, stall_threshold, "1min",
			"Time without progress after which the stream reconnects."),
	 .min = 100 * MILLISECOND, .max = 30 * USECS_PER_DAY},
	{OPTION("stall_warning_interval", OPTION_DURATION, stall_warning_interval, "10s",
			"The least time between two warnings about a stall."),
	 .min = 10 * MILLISECOND, .max = 30 * USECS_PER_DAY},
	{OPTION("syncpoint_interval", OPTION_DURATION, syncpoints.interval, "10min",
			"Source time between syncpoints; 0 turns them and the scan cap off."),
	 .min = 10 * MILLISECOND, .max = 30 * USECS_PER_DAY, .has_none = true},
	{OPTION("syncpoint_retention", OPTION_DURATION, syncpoints.retention, "24h",
			"How long syncpoints are kept; 0 keeps them for ever."),
	 .min = 10 * MILLISECOND, .max = 3650 * USECS_PER_DAY, .has_none = true},
	{OPTION("syncpoint_cap_multiplier", OPTION_COUNT, syncpoints.cap_multiplier, "2",
			"How many syncpoint intervals reading may run ahead of the watermark."),
	 .min = 1, .max = 1000000},
	{OPTION("syncpoint_suppress_lag", OPTION_DURATION, syncpoints.suppress_lag, "20min",
			"The lag above which no syncpoints are written."),
	 .min = MILLISECOND, .max = 3650 * USECS_PER_DAY},
	{OPTION("syncpoint_resume_lag", OPTION_DURATION, syncpoints.resume_lag, "15min",
			"The lag at or below which they are written again."),
	 .min = MILLISECOND, .max = 3650 * USECS_PER_DAY},
};

static const Option *const options_end = known_options + lengthof(known_options);

StaticAssertDecl(sizeof(UnfitPolicy) == sizeof(int) && UNFIT_STOP == 1,
				 "UnfitPolicy must suit OPTION_CHOICE");

/* direction is NULL for any. */
static bool
belongs_to(const Option *option, const char *direction)
{
	return option->direction == NULL || direction == NULL ||
		   strcmp(option->direction, direction) == 0;
}

static const Option *
find_option(const char *direction, const char *name)
{
	const char *keyword = spelling_keyword(name);
	const char *only_for = NULL;
	const char *nearest;
	List *names = NIL;

	for (const Option *option = known_options; option < options_end; option++)
	{
		if (strcmp(option->name, keyword) != 0)
			names = lappend(names, pstrdup(option->name));
		else if (belongs_to(option, direction))
			return option;
		else
			only_for = option->direction;
	}
	if (only_for != NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("option \"%s\" is only for direction \"%s\"", keyword, only_for));
	nearest = spelling_nearest(name, names);
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("unknown option \"%s\"", spelling_excerpt(name)),
			nearest ? errhint("Did you mean \"%s\"?", nearest)
					: errhint("The view cdc_bridge.stream_options lists the options."));
}

static void
refuse_repeat(List *entries, const char *name)
{
	const char *keyword = spelling_keyword(name);
	ListCell *cell;

	foreach(cell, entries)
	{
		if (strcmp(spelling_keyword(((GivenOption *) lfirst(cell))->name), keyword) == 0)
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("option \"%s\" is given twice", spelling_excerpt(keyword)));
	}
}

List *
options_entries(Jsonb *given)
{
	JsonbIterator *iterator = JsonbIteratorInit(&given->root);
	JsonbValue key;
	List *entries = NIL;

	if (!JB_ROOT_IS_OBJECT(given) || JB_ROOT_COUNT(given) > MAX_ENTRIES)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("options must be a JSON object with at most %d entries", MAX_ENTRIES),
				errhint("For example: options => '{\"workers\": 8, \"copy\": false}'"));
	(void) JsonbIteratorNext(&iterator, &key, true);
	while (JsonbIteratorNext(&iterator, &key, true) == WJB_KEY)
	{
		GivenOption *entry = palloc(sizeof(GivenOption));

		entry->name = pnstrdup(key.val.string.val, key.val.string.len);
		(void) JsonbIteratorNext(&iterator, &entry->value, true);
		refuse_repeat(entries, entry->name);
		entries = lappend(entries, entry);
	}
	return entries;
}

/* Both set the option's field, and return the value's stored spelling. */
static const char *
read_value(const Option *option, const JsonbValue *value, StreamOptions *options)
{
	return option_value_read(option, option_value_text(option, value),
							 (char *) options + option->offset);
}

static const char *
read_default(const Option *option, int64 default_max_retained_wal, StreamOptions *options)
{
	const char *text = option->default_value;

	if (text == NULL)
		text = psprintf(INT64_FORMAT "MB", Max(Min(default_max_retained_wal, option->max) / MB, 1));
	return option_value_read(option, text, (char *) options + option->offset);
}

void
options_parse(const char *direction, Jsonb *given, int64 default_max_retained_wal,
			  StreamOptions *options)
{
	List *entries = options_entries(given);
	ListCell *cell;

	for (const Option *option = known_options; option < options_end; option++)
		if (belongs_to(option, direction))
			(void) read_default(option, default_max_retained_wal, options);
	foreach(cell, entries)
	{
		const GivenOption *entry = lfirst(cell);
		const Option *option = find_option(direction, entry->name);

		if (entry->value.type != jbvNull)
			(void) read_value(option, &entry->value, options);
	}
}

UnfitPolicy
options_parse_unfit(const char *text)
{
	int policy;

	(void) option_value_read(find_option(NULL, "unfit_values"), text, &policy);
	return (UnfitPolicy) policy;
}

const char *
options_unfit_name(UnfitPolicy policy)
{
	return find_option(NULL, "unfit_values")->choices[policy - UNFIT_STOP];
}

Jsonb *
options_set(const char *direction, Jsonb *stored, const GivenOption *given)
{
	const Option *changed = find_option(direction, given->name);
	StreamOptions scratch;
	StringInfoData json;

	initStringInfo(&json);
	json_open(&json, NULL, '{');
	for (const Option *option = known_options; option < options_end; option++)
	{
		const char *value = NULL;

		if (option != changed && belongs_to(option, direction))
			value = json_get_string(&stored->root, option->name);
		else if (option == changed && given->value.type != jbvNull)
			value = read_value(option, &given->value, &scratch);
		if (value != NULL)
			json_put_string(&json, option->name, value);
	}
	json_close(&json, '}');
	return json_to_jsonb(json.data);
}

List *
options_describe(const char *direction, Jsonb *stored, int64 default_max_retained_wal)
{
	StreamOptions scratch;
	List *rows = NIL;

	for (const Option *option = known_options; option < options_end; option++)
	{
		OptionDescription *row = palloc(sizeof(OptionDescription));
		const char *value = json_get_string(&stored->root, option->name);

		if (!belongs_to(option, direction))
			continue;
		row->name = option->name;
		row->default_value = read_default(option, default_max_retained_wal, &scratch);
		row->value = value ? value : row->default_value;
		row->description = option->description;
		rows = lappend(rows, row);
	}
	return rows;
}
