/*
 * subscribe.c
 *		The SQL functions that define subscriptions to events.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "control/guard.h"
#include "control/secrecy.h"
#include "core/server.h"
#include "core/spelling.h"
#include "model/option_value.h"
#include "notify/webhook.h"
#include "runtime/catalog.h"
#include "runtime/runtime.h"

#define MAX_KINDS 100
#define MAX_SECRET_BYTES 1024
#define MAX_SUBSCRIPTIONS 10000

/* Each may have a connection and a name lookup open at once, within the usual 1,024 files. */
#define MAX_WEBHOOKS 200

/* Taken as a stream's lock is, which also wakes the supervisor at commit. */
#define SUBSCRIPTIONS_LOCK "subscriptions"

PG_FUNCTION_INFO_V1(cdc_bridge_subscribe);
PG_FUNCTION_INFO_V1(cdc_bridge_unsubscribe);

enum
{
	ARG_NAME,
	ARG_KINDS,
	ARG_STREAM,
	ARG_CHANNEL,
	ARG_WEBHOOK,
	ARG_SECRET,
	ARG_CA_FILE,
	ARG_TIMEOUT,
	ARG_CHECKIN_INTERVAL,
	ARG_REPLACE
};

typedef struct Subscription
{
	const char *name;
	const char *delivery;
	const char *kinds; /* a JSON array, or NULL */
	const char *stream;
	const char *channel;
	const char *checkin_interval;
	const char *url;
	const char *secret;
	const char *ca_file;
	const char *timeout;
} Subscription;

static const char *const event_kinds[] = {"started",          "stopped",
										  "copy_started",     "copy_finished",
										  "copy_required",    "schema_changed",
										  "table_renamed",    "table_dropped",
										  "table_removed",    "table_set_aside",
										  "stalled",          "retrying",
										  "recovered",        "failed",
										  "heartbeat_failed", "wal_warning",
										  "cut_over",         "standby",
										  "took_over",        "transaction_skipped",
										  "withheld",         "large_objects_found",
										  "diverged"};

static char *
checked_name(char *name, const char *what)
{
	if (name != NULL)
		guard_name(name, what, "Name the argument: webhook => '...'");
	return name;
}

static char *
read_name(FunctionCallInfo fcinfo)
{
	return checked_name(required_text_argument(fcinfo, ARG_NAME, "subscription"),
						"a subscription's name");
}

static void
warn_if_unknown(const char *kind)
{
	List *known = NIL;
	const char *nearest;

	for (size_t i = 0; i < lengthof(event_kinds); i++)
	{
		if (strcmp(event_kinds[i], kind) == 0)
			return;
		known = lappend(known, unconstify(char *, event_kinds[i]));
	}
	nearest = spelling_nearest(kind, known);
	ereport(WARNING, errmsg("no stream records events of kind \"%s\"", kind),
			nearest ? errhint("Did you mean \"%s\"?", nearest) : 0);
}

static char *
read_kinds(ArrayType *array)
{
	int count = ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array));
	StringInfoData json;
	Datum *kinds;

	if (count == 0 || count > MAX_KINDS || array_contains_nulls(array))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("kinds must have 1 to %d elements, none of them null", MAX_KINDS),
				errhint("Leave it out for events of all kinds."));
	deconstruct_array(array, TEXTOID, -1, false, TYPALIGN_INT, &kinds, NULL, &count);
	initStringInfo(&json);
	json_open(&json, NULL, '[');
	for (int i = 0; i < count; i++)
	{
		const char *kind = spelling_keyword(checked_name(TextDatumGetCString(kinds[i]), "a kind"));

		warn_if_unknown(kind);
		json_put_string(&json, NULL, kind);
	}
	json_close(&json, ']');
	return json.data;
}

static char *
read_duration(FunctionCallInfo fcinfo, int position, const char *name)
{
	int64 duration;

	guard_not_null(fcinfo, position, name);
	duration = interval_microseconds(PG_GETARG_INTERVAL_P(position));
	if (duration < USECS_PER_SEC / 10 || duration > USECS_PER_DAY)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s must be from 100ms to 1 day", name));
	return psprintf(INT64_FORMAT " microseconds", duration);
}

static void
read_webhook(FunctionCallInfo fcinfo, Subscription *new)
{
	new->secret = text_argument(fcinfo, ARG_SECRET);
	new->ca_file = text_argument(fcinfo, ARG_CA_FILE);
	new->timeout = read_duration(fcinfo, ARG_TIMEOUT, "timeout");
	if (!PG_ARGISNULL(ARG_WEBHOOK))
	{
		new->url = spelling_trim(text_argument(fcinfo, ARG_WEBHOOK));
		webhook_check_url(new->url);
	}
	else if (new->secret != NULL || new->ca_file != NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("secret and ca_file are for a webhook, and none is given"));
	if (new->secret != NULL && (new->secret[0] == '\0' || strlen(new->secret) > MAX_SECRET_BYTES))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("secret must have 1 to %d bytes", MAX_SECRET_BYTES));
	if (new->ca_file != NULL && pg_strncasecmp(new->url, "https://", 8) != 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("ca_file is for a webhook whose URL begins with https://"));
	if (new->ca_file != NULL &&
		(!is_absolute_path(new->ca_file) || strlen(new->ca_file) >= MAXPGPATH))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("ca_file must be the absolute path of a file on the PostgreSQL server"));
}

static Subscription
read_subscription(FunctionCallInfo fcinfo)
{
	Subscription new = {0};

	new.name = read_name(fcinfo);
	new.kinds = PG_ARGISNULL(ARG_KINDS) ? NULL : read_kinds(PG_GETARG_ARRAYTYPE_P(ARG_KINDS));
	new.stream = checked_name(text_argument(fcinfo, ARG_STREAM), "a stream's name");
	new.channel = checked_name(text_argument(fcinfo, ARG_CHANNEL), "a channel's name");
	new.checkin_interval = read_duration(fcinfo, ARG_CHECKIN_INTERVAL, "checkin_interval");
	read_webhook(fcinfo, &new);
	new.delivery = new.url ? "webhook" : new.channel ? "notify" : "pull";
	if (new.stream != NULL &&
		catalog_row("SELECT FROM cdc_bridge.streams WHERE name = $1", new.stream) == NULL)
		ereport(WARNING, errmsg("stream \"%s\" does not exist yet", new.stream));
	return new;
}

/* All that the caller gave, to compare. */
static char *
definition_of(const char *name)
{
	JsonbContainer *row =
		catalog_row("SELECT ((to_jsonb(s) - 'server') || coalesce(to_jsonb(w), '{}'))::text AS json"
					" FROM cdc_bridge.subscriptions s LEFT JOIN cdc_bridge.webhooks w"
					" ON w.subscription = s.id WHERE s.name = $1",
					name);

	return row ? json_get_string(row, "json") : NULL;
}

static void
save(const Subscription *new)
{
	const char *id = json_get_string(
		catalog_row("INSERT INTO cdc_bridge.subscriptions"
					" (name, delivery, kinds, stream, channel, checkin_interval, server)"
					" SELECT $1, $2, array_agg(DISTINCT kind), $4, $5, $6::interval, $7::jsonb"
					" FROM jsonb_array_elements_text($3::jsonb) kind ON CONFLICT (name) DO UPDATE"
					" SET delivery = excluded.delivery, kinds = excluded.kinds,"
					" stream = excluded.stream, channel = excluded.channel,"
					" checkin_interval = excluded.checkin_interval, server = excluded.server"
					" RETURNING id",
					new->name, new->delivery, new->kinds, new->stream, new->channel,
					new->checkin_interval, server_describe()),
		"id");

	catalog_query("INSERT INTO cdc_bridge.subscription_states AS t VALUES ($1::uuid)"
				  " ON CONFLICT (subscription) DO UPDATE"
				  " SET retry_count = 0, retry_at = NULL, last_error = NULL",
				  id);
	catalog_query("DELETE FROM cdc_bridge.webhooks WHERE subscription = $1::uuid", id);
	if (new->url != NULL)
		catalog_query("INSERT INTO cdc_bridge.webhooks VALUES ($1::uuid, $2, $3, $4, $5::interval)",
					  id, new->url, new->secret, new->ca_file, new->timeout);
	if (strcmp(new->delivery, "notify") == 0)
		catalog_query("DELETE FROM cdc_bridge.queued_events WHERE subscription = $1::uuid", id);
}

static void
enforce_limits(void)
{
	JsonbContainer *row =
		catalog_row("SELECT count(*) AS total, count(*) FILTER (WHERE delivery = 'webhook')"
					" AS webhooks FROM cdc_bridge.subscriptions");

	if (json_get_int(row, "total") > MAX_SUBSCRIPTIONS ||
		json_get_int(row, "webhooks") > MAX_WEBHOOKS)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("a database can have %d subscriptions, and %d of them with a webhook",
					   MAX_SUBSCRIPTIONS, MAX_WEBHOOKS));
}

static Datum
subscribe(FunctionCallInfo fcinfo)
{
	Subscription new;
	const char *before;

	guard_writable(fcinfo);
	guard_not_null(fcinfo, ARG_REPLACE, "replace");
	new = read_subscription(fcinfo);
	runtime_lock_stream(SUBSCRIPTIONS_LOCK);
	before = definition_of(new.name);
	save(&new);
	if (before != NULL && !PG_GETARG_BOOL(ARG_REPLACE) &&
		strcmp(before, definition_of(new.name)) != 0)
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
				errmsg("subscription \"%s\" already exists, with another definition", new.name),
				errhint("Give replace => true to change it. It keeps its pending events."));
	enforce_limits();
	PG_RETURN_VOID();
}

Datum
cdc_bridge_subscribe(PG_FUNCTION_ARGS)
{
	return secrecy_call(subscribe, fcinfo);
}

Datum
cdc_bridge_unsubscribe(PG_FUNCTION_ARGS)
{
	const char *name;
	JsonbContainer *row;

	guard_writable(fcinfo);
	name = read_name(fcinfo);
	runtime_lock_stream(SUBSCRIPTIONS_LOCK);
	row = catalog_row("DELETE FROM cdc_bridge.subscriptions WHERE name = $1 RETURNING id", name);
	if (row == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("subscription \"%s\" does not exist", name),
				errhint("The view cdc_bridge.subscription_status lists the subscriptions."));
	catalog_query("DELETE FROM cdc_bridge.queued_events WHERE subscription = $1::uuid",
				  json_get_string(row, "id"));
	PG_RETURN_VOID();
}
