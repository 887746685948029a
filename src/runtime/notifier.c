/*
 * notifier.c
 *		The process that delivers a database's webhooks.
 *
 * Each subscription has one request under way at most, for the first event of its queue, which
 * keeps the order.  An event leaves the queue only after the endpoint has accepted it.  No
 * transaction stays open across a wait for the network.
 */
#include "postgres.h"

#include "common/pg_prng.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/ipc.h"
#include "storage/pmsignal.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "core/background.h"
#include "core/backoff.h"
#include "core/crash.h"
#include "core/utf8.h"
#include "notify/webhook.h"
#include "runtime/catalog.h"
#include "runtime/notifier.h"
#include "runtime/stream.h"

#define LOOK_MS 250
#define IDLE_MS 5000
#define FIRST_RETRY_MS 500
#define LONGEST_RETRY_MS 60000
#define LONGEST_RETRY_AFTER 3600

typedef struct WebhookDelivery
{
	char subscription[40];
	int64 event;
	int retry_count;
	WebhookCall call;
} WebhookDelivery;

PGDLLEXPORT void cdc_bridge_notifier_main(Datum arg);

/* The notifier's own state. */
typedef struct WebhookSender
{
	WebhookClient client;
	List *deliveries; /* of WebhookDelivery, in TopMemoryContext */
} WebhookSender;

/* What the supervisor knows of it. */
struct Notifier
{
	BackgroundWorkerHandle *handle; /* NULL while there is none */
	bool has_webhooks;
};

static bool
is_under_way(WebhookSender *sender, const char *subscription)
{
	ListCell *cell;

	foreach(cell, sender->deliveries)
		if (strcmp(((WebhookDelivery *) lfirst(cell))->subscription, subscription) == 0)
			return true;
	return false;
}

static void
start_delivery(WebhookSender *sender, JsonbContainer *row)
{
	WebhookDelivery *delivery = MemoryContextAllocZero(TopMemoryContext, sizeof(WebhookDelivery));
	MemoryContext previous;

	strlcpy(delivery->subscription, json_get_string(row, "subscription"),
			sizeof(delivery->subscription));
	delivery->event = json_get_int(row, "id");
	delivery->retry_count = (int) json_get_int(row, "retry_count");
	webhook_start(&sender->client, &delivery->call,
				  &(WebhookRequest){.url = json_get_string(row, "url"),
									.secret = json_get_string(row, "secret"),
									.ca_file = json_get_string(row, "ca_file"),
									.timeout_ms = json_get_int(row, "timeout_ms"),
									.key = json_get_string(row, "key"),
									.body = json_get_string(row, "body")});
	previous = MemoryContextSwitchTo(TopMemoryContext);
	sender->deliveries = lappend(sender->deliveries, delivery);
	MemoryContextSwitchTo(previous);
}

static void
start_due(void *arg)
{
	WebhookSender *sender = arg;
	List *rows;
	ListCell *cell;

	if (!catalog_is_installed())
		return;
	utf8_prepare();
	rows = catalog_query(
		"SELECT subscription, id, retry_count, key, url, secret, ca_file,"
		" (extract(epoch FROM timeout) * 1000)::bigint AS timeout_ms,"
		" cdc_bridge.event_json(name, id, stream, kind, created_at, detail)::text AS body"
		" FROM cdc_bridge.due_webhooks JOIN cdc_bridge.webhooks USING (subscription)");
	foreach(cell, rows)
		if (!is_under_way(sender, json_get_string(lfirst(cell), "subscription")))
			start_delivery(sender, lfirst(cell));
}

static void
record_failure(const WebhookDelivery *delivery)
{
	int64 delay = backoff_delay(delivery->retry_count + 1, FIRST_RETRY_MS, LONGEST_RETRY_MS,
								pg_prng_double(&pg_global_prng_state));
	JsonbContainer *row;

	delay = Max(delay, Min(delivery->call.retry_after, LONGEST_RETRY_AFTER) * 1000);
	row = catalog_row("UPDATE cdc_bridge.subscription_states SET retry_count = retry_count + 1,"
					  " retry_at = clock_timestamp() + $2::bigint * interval '1ms', last_error = $3"
					  " FROM cdc_bridge.subscriptions WHERE subscription = $1::uuid"
					  " AND id = subscription RETURNING name",
					  delivery->subscription, catalog_int(delay), delivery->call.error);
	if (row != NULL && delivery->retry_count == 0)
		ereport(WARNING,
				errmsg("cdc_bridge could not deliver to subscription \"%s\": %s",
					   json_get_string(row, "name"), delivery->call.error),
				errhint("It goes on trying. See cdc_bridge.subscription_status."));
}

static void
record_outcome(void *arg)
{
	const WebhookDelivery *delivery = arg;

	if (!catalog_is_installed())
		return;
	if (delivery->call.error[0] != '\0')
		record_failure(delivery);
	else
		catalog_query("WITH sent AS (DELETE FROM cdc_bridge.queued_events"
					  " WHERE subscription = $1::uuid AND id = $2::bigint)"
					  " UPDATE cdc_bridge.subscription_states SET retry_count = 0, retry_at = NULL,"
					  " last_error = NULL, last_checkin_at = now() WHERE subscription = $1::uuid",
					  delivery->subscription, catalog_int(delivery->event));
}

/* An outcome that cannot be recorded just now is kept, so that the event is not sent again. */
static bool
record_finished(WebhookSender *sender)
{
	bool any = false;
	ListCell *cell;

	foreach(cell, sender->deliveries)
	{
		WebhookDelivery *delivery = lfirst(cell);
		const ErrorData *caught;

		if (!delivery->call.finished)
			continue;
		caught = transact(record_outcome, delivery);
		transact_warn(caught, "write", "cdc_bridge.subscription_states");
		if (caught != NULL)
			continue;
		sender->deliveries = foreach_delete_current(sender->deliveries, cell);
		pfree(delivery);
		any = true;
	}
	return any;
}

void
cdc_bridge_notifier_main(Datum arg)
{
	MemoryContext round_context =
		AllocSetContextCreate(TopMemoryContext, "cdc_bridge notifier", ALLOCSET_DEFAULT_SIZES);
	WebhookSender *sender = MemoryContextAllocZero(TopMemoryContext, sizeof(WebhookSender));
	TimestampTz looked_at = 0;
	TimestampTz busy_at = GetCurrentTimestamp();

	background_handle_signals();
	background_connect(DatumGetObjectId(arg));
	SetConfigOption("lock_timeout", "10ms", PGC_SUSET, PGC_S_OVERRIDE);
	if (!shared_try_lock_notifier())
		proc_exit(0);
	MemoryContextSwitchTo(round_context);
	while (PostmasterIsAlive())
	{
		TimestampTz now = GetCurrentTimestamp();

		background_process_interrupts();
		if (record_finished(sender) || now < looked_at ||
			TimestampDifferenceExceeds(looked_at, now, LOOK_MS))
		{
			transact_warn(transact(start_due, sender), "read", "cdc_bridge.due_webhooks");
			looked_at = now;
			pgstat_report_activity(
				STATE_IDLE, psprintf("webhooks under way: %d", list_length(sender->deliveries)));
			pgstat_report_stat(false);
		}
		if (sender->deliveries != NIL)
			busy_at = now;
		else if (TimestampDifferenceExceeds(busy_at, now, IDLE_MS))
			proc_exit(0);
		MemoryContextReset(round_context);
		webhooks_advance(&sender->client, LOOK_MS);
	}
	proc_exit(1);
}

static void
end_notifier(int code, Datum arg)
{
	const Notifier *notifier = (Notifier *) DatumGetPointer(arg);

	if (notifier->handle != NULL)
		background_terminate(notifier->handle);
}

Notifier *
notifier_create(void)
{
	Notifier *notifier = MemoryContextAllocZero(TopMemoryContext, sizeof(Notifier));

	before_shmem_exit(end_notifier, PointerGetDatum(notifier));
	return notifier;
}

static void
report_obstacle(const char *message)
{
	catalog_query("UPDATE cdc_bridge.subscription_states SET last_error = $1"
				  " WHERE last_error IS DISTINCT FROM $1"
				  " AND subscription IN (SELECT subscription FROM cdc_bridge.due_webhooks)",
				  message);
}

static void
start_notifier(Notifier *notifier)
{
	const char *scope = crash_scope("notifier", MyDatabaseId);
	MemoryContext previous;
	BackgroundWorker worker;
	CrashRecord crash;

	if (crash_must_wait(scope, &crash))
	{
		report_obstacle(crash_message(&crash));
		return;
	}
	background_describe(&worker, "notifier", "cdc_bridge_notifier_main");
	background_set_scope(&worker, scope);
	worker.bgw_main_arg = ObjectIdGetDatum(MyDatabaseId);
	previous = MemoryContextSwitchTo(TopMemoryContext);
	RegisterDynamicBackgroundWorker(&worker, &notifier->handle);
	MemoryContextSwitchTo(previous);
	if (notifier->handle == NULL)
		report_obstacle("max_worker_processes leaves no process free for the notifier");
}

static void
start_if_due(void *arg)
{
	Notifier *notifier = arg;

	notifier->has_webhooks =
		catalog_is_installed() && catalog_row("SELECT FROM cdc_bridge.webhooks LIMIT 1") != NULL;
	if (notifier->has_webhooks && catalog_row("SELECT FROM cdc_bridge.due_webhooks LIMIT 1"))
		start_notifier(notifier);
}

bool
notifier_tend(Notifier *notifier)
{
	pid_t pid;

	notifier->has_webhooks = true;
	if (notifier->handle != NULL && GetBackgroundWorkerPid(notifier->handle, &pid) == BGWH_STOPPED)
	{
		pfree(notifier->handle);
		notifier->handle = NULL;
	}
	if (notifier->handle == NULL)
		transact_warn(transact(start_if_due, notifier), "read", "cdc_bridge.due_webhooks");
	return notifier->has_webhooks;
}
