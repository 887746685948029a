/*
 * hooks.c
 *		Ties streams to the transactions that change or drop them.
 *
 * Dropping a slot cannot be rolled back, so it waits until the transaction is about to commit, and
 * then looks at what that will leave.  This also covers savepoints, and an extension that is
 * dropped and created again.  A slot that escapes is an orphan, which the supervisor removes.
 */
#include "postgres.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_database.h"
#include "catalog/pg_extension.h"
#include "commands/extension.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/resowner.h"
#include "utils/wait_event.h"

#include "core/crash.h"
#include "core/origin_filter.h"
#include "engine/direction.h"
#include "runtime/catalog.h"
#include "runtime/hooks.h"
#include "runtime/prerequisites.h"
#include "runtime/runtime.h"
#include "runtime/shared.h"

#define STOP_TIMEOUT_MS 5000
#define STOP_POLL_MS 2

typedef struct PendingDrop
{
	char *slot_name;
	const SlotMethods *slot; /* or NULL */
	StreamConfig *config; /* only what its direction's forget reads; or NULL */
} PendingDrop;

static object_access_hook_type next_access_hook;

/* What the hooks know of the session's current transaction. */
static struct
{
	List *pending_drops; /* in TopTransactionContext */
	bool changes_streams;
} transaction;

/* slot_name is NULL for all the database's processes.  Returns whether they ended in time. */
static bool
stop_and_wait(Oid database, const char *slot_name)
{
	for (int waited = 0; waited < STOP_TIMEOUT_MS; waited += STOP_POLL_MS)
	{
		bool supervised = slot_name == NULL && shared_stop_supervisor(database);

		if (!shared_stop_workers(database, slot_name) && !supervised)
			return true;
		CHECK_FOR_INTERRUPTS();
		pgstat_report_wait_start(PG_WAIT_EXTENSION);
		pg_usleep(STOP_POLL_MS * 1000L);
		pgstat_report_wait_end();
	}
	return false;
}

void
runtime_lock_stream(const char *slot_name)
{
	prerequisites_require_preloaded();
	transaction.changes_streams = true;
	shared_lock_stream(slot_name);
}

bool
runtime_end_crash_pauses(const char *slot_name)
{
	bool paused = crash_end_wait(slot_name);

	paused |= crash_end_wait(crash_scope("launcher", InvalidOid));
	paused |= crash_end_wait(crash_scope("supervisor", MyDatabaseId));
	paused |= crash_end_wait(crash_scope("notifier", MyDatabaseId));
	return paused;
}

void
runtime_stop_worker(const char *slot_name)
{
	prerequisites_require_preloaded();
	if (!stop_and_wait(MyDatabaseId, slot_name))
		ereport(WARNING, errcode(ERRCODE_OBJECT_IN_USE),
				errmsg("the stream's worker was told to stop, but has not ended yet"));
}

static StreamConfig *
copy_identity(const StreamConfig *config)
{
	StreamConfig *copy = palloc0(sizeof(StreamConfig));

	copy->name = pstrdup(config->name);
	copy->id = pstrdup(config->id);
	copy->direction = config->direction;
	copy->url = pstrdup(config->url);
	copy->slot_name = pstrdup(config->slot_name);
	copy->generation = config->generation;
	copy->generation_begun = config->generation_begun;
	copy->is_cut_over = config->is_cut_over;
	copy->ownership = config->ownership;
	copy->options = config->options;
	copy->options.exclude_columns = NIL;
	if (config->options.heartbeat_table != NULL)
		copy->options.heartbeat_table = pstrdup(config->options.heartbeat_table);
	copy->options.target_schema = NULL;
	return copy;
}

void
runtime_drop_at_commit(const char *slot_name, const Direction *direction,
					   const StreamConfig *config)
{
	MemoryContext previous;
	PendingDrop *drop;

	runtime_lock_stream(slot_name);
	previous = MemoryContextSwitchTo(TopTransactionContext);
	drop = palloc(sizeof(PendingDrop));
	drop->slot_name = pstrdup(slot_name);
	drop->slot = direction != NULL ? direction->slot : NULL;
	drop->config = config ? copy_identity(config) : NULL;
	transaction.pending_drops = lappend(transaction.pending_drops, drop);
	MemoryContextSwitchTo(previous);
}

static void
finish_drop(const PendingDrop *drop)
{
	if (catalog_is_installed() &&
		catalog_query_with(
			CATALOG_LATEST,
			"SELECT FROM cdc_bridge.streams LEFT JOIN cdc_bridge.owners ON stream = name"
			" WHERE slot_name = $1 AND wanted <> 'cut_over' AND fingerprints IS NULL",
			drop->slot_name) != NIL)
		return;

	/* In a copy of a database, the slot and the target are still the original's. */
	if (drop->slot != NULL && drop->slot->inspect(drop->slot_name) == SLOT_FOREIGN)
		return;
	if (!stop_and_wait(MyDatabaseId, drop->slot_name))
	{
		ereport(WARNING, errcode(ERRCODE_OBJECT_IN_USE),
				errmsg("replication slot \"%s\" will be dropped once its worker has ended",
					   drop->slot_name));
		return;
	}
	if (drop->slot != NULL)
		drop->slot->drop(drop->slot_name);

	/* With the slot gone, a cancel must not bring the stream back.  The wait is bounded. */
	if (drop->config != NULL && drop->config->direction->forget != NULL)
	{
		HOLD_CANCEL_INTERRUPTS();
		drop->config->direction->forget(drop->config);
		QueryCancelPending = false;
		RESUME_CANCEL_INTERRUPTS();
	}
}

static void
on_transaction_event(XactEvent event, void *arg)
{
	ListCell *cell;

	switch (event)
	{
		case XACT_EVENT_PRE_COMMIT:
			foreach(cell, transaction.pending_drops)
				finish_drop(lfirst(cell));
			break;
		case XACT_EVENT_PRE_PREPARE:
			if (transaction.changes_streams)
				ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
						errmsg("cannot prepare a transaction that has changed a stream"));
			break;
		case XACT_EVENT_COMMIT:
			if (TransactionIdIsValid(GetTopTransactionIdIfAny()))
				shared_note_commit(XactLastCommitEnd, !transaction.changes_streams &&
														  !shared_is_supervisor &&
														  MyBackendType != B_AUTOVAC_WORKER);
			transaction.pending_drops = NIL;
			break;
		default:
			transaction.pending_drops = NIL;
			break;
	}
}

/* Any earlier, and the supervisor would find the stream still locked. */
static void
on_release(ResourceReleasePhase phase, bool is_commit, bool is_top_level, void *arg)
{
	if (transaction.changes_streams && is_top_level && phase == RESOURCE_RELEASE_AFTER_LOCKS)
	{
		transaction.changes_streams = false;
		shared_wake_supervisor();
	}
}

static void
drop_slots_at_commit(const Direction *direction)
{
	ListCell *cell;

	foreach(cell, direction->slot != NULL ? direction->slot->list() : NIL)
		runtime_drop_at_commit(lfirst(cell), direction, NULL);
}

static void
on_object_access(ObjectAccessType access, Oid class_id, Oid object_id, int sub_id, void *arg)
{
	if (next_access_hook != NULL)
		next_access_hook(access, class_id, object_id, sub_id, arg);

	/* A supervisor may be waiting for ALTER EXTENSION ... UPDATE, or may have retired over it. */
	if (access == OAT_POST_ALTER && class_id == ExtensionRelationId &&
		object_id == get_extension_oid("cdc_bridge", true))
		transaction.changes_streams = true;
	if (access != OAT_DROP)
		return;

	/* DROP DATABASE has checked its privileges by now.  It drops the slots, if they are idle. */
	if (class_id == DatabaseRelationId)
	{
		stop_and_wait(object_id, NULL);
		origin_drop_all(object_id, NULL);
	}
	else if (class_id == ExtensionRelationId && object_id == get_extension_oid("cdc_bridge", true))
	{
		ListCell *cell;

		transaction.changes_streams = true;
		foreach(cell, direction_list())
			drop_slots_at_commit(lfirst(cell));
		origin_drop_all(MyDatabaseId, NULL);
	}
}

void
hooks_install(void)
{
	RegisterXactCallback(on_transaction_event, NULL);
	RegisterResourceReleaseCallback(on_release, NULL);
	next_access_hook = object_access_hook;
	object_access_hook = on_object_access;
}
