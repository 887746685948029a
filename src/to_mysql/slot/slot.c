/*
 * slot.c
 *		Creates, inspects and drops the streams' replication slots.
 */
#include "postgres.h"

#include "access/xact.h"
#include "access/xlogutils.h"
#include "miscadmin.h"
#include "replication/logical.h"
#include "replication/slot.h"
#include "storage/lmgr.h"
#include "storage/procarray.h"
#include "utils/builtins.h"
#include "utils/guc.h"

#include "compat.h"
#include "runtime/runtime.h"
#include "to_mysql/slot/slot.h"
#include "core/problem.h"
#include "core/query.h"
#include "engine/status.h"
#include "runtime/prerequisites.h"

#define PLUGIN "cdc_bridge"

SlotState
slot_inspect(const char *slot_name, XLogRecPtr *restart_lsn)
{
	SlotState state = SLOT_MISSING;
	ReplicationSlot *slot;

	LWLockAcquire(ReplicationSlotControlLock, LW_SHARED);
	slot = SearchNamedReplicationSlot(slot_name, false);
	if (slot != NULL)
	{
		SpinLockAcquire(&slot->mutex);
		if (slot->data.database != MyDatabaseId)
			state = SLOT_FOREIGN;
		else
			state = compat_slot_is_lost(slot) ? SLOT_LOST : SLOT_USABLE;
		if (state == SLOT_USABLE && restart_lsn != NULL)
			*restart_lsn = slot->data.restart_lsn;
		SpinLockRelease(&slot->mutex);
	}
	LWLockRelease(ReplicationSlotControlLock);
	return state;
}

static List *
list_slots(void)
{
	List *names = NIL;

	LWLockAcquire(ReplicationSlotControlLock, LW_SHARED);
	for (int i = 0; i < max_replication_slots; i++)
	{
		const ReplicationSlot *slot = &ReplicationSlotCtl->replication_slots[i];

		if (slot->in_use && slot->data.database == MyDatabaseId &&
			slot->data.persistency == RS_PERSISTENT &&
			runtime_is_slot_name(NameStr(slot->data.name)) &&
			strcmp(NameStr(slot->data.plugin), PLUGIN) == 0)
			names = lappend(names, pstrdup(NameStr(slot->data.name)));
	}
	LWLockRelease(ReplicationSlotControlLock);
	return names;
}

static int
count_free_slots(void)
{
	int count = 0;

	LWLockAcquire(ReplicationSlotControlLock, LW_SHARED);
	for (int i = 0; i < max_replication_slots; i++)
		count += !ReplicationSlotCtl->replication_slots[i].in_use;
	LWLockRelease(ReplicationSlotControlLock);
	return count;
}

void
slot_drop(const char *slot_name)
{
	SlotState state = slot_inspect(slot_name, NULL);

	if (state == SLOT_USABLE || state == SLOT_LOST)
		ReplicationSlotDrop(slot_name, true);
}

/*
 * A commit from before the slot's start is never decoded, yet under synchronous replication it may
 * stay invisible for long.  The copy would miss it, so all that are running now must end first.
 */
static void
wait_for_running_transactions(void)
{
	TransactionId *xids = palloc(GetMaxSnapshotXidCount() * sizeof(TransactionId));
	const RunningTransactionsData *running = GetRunningTransactionData();
	int count = running->xcnt;

	memcpy(xids, running->xids, count * sizeof(TransactionId));
	LWLockRelease(ProcArrayLock);
	LWLockRelease(XidGenLock);
	for (int i = 0; i < count; i++)
		XactLockTableWait(xids[i], NULL, NULL, XLTW_None);
	pfree(xids);
}

/* The slot is ephemeral until it is ready, so no failure leaves one that is not. */
static void
create_slot(const char *slot_name)
{
	CheckLogicalDecodingRequirements();
	compat_create_slot(slot_name);
	PG_TRY();
	{
		LogicalDecodingContext *context = CreateInitDecodingContext(
			PLUGIN, NIL, false, InvalidXLogRecPtr,
			XL_ROUTINE(.page_read = read_local_xlog_page, .segment_open = wal_segment_open,
					   .segment_close = wal_segment_close),
			NULL, NULL, NULL);

		DecodingContextFindStartpoint(context);
		FreeDecodingContext(context);
		wait_for_running_transactions();
		ReplicationSlotPersist();
	}
	PG_CATCH();
	{
		ReplicationSlotRelease();
		PG_RE_THROW();
	}
	PG_END_TRY();
	ReplicationSlotRelease();
}

static bool
ensure_slot(const char *slot_name)
{
	SlotState state = slot_inspect(slot_name, NULL);

	if (state == SLOT_USABLE)
		return true;
	if (TransactionIdIsValid(GetTopTransactionIdIfAny()))
		return false;
	slot_drop(slot_name);
	create_slot(slot_name);
	return true;
}

static void
create_slot_in_worker(const char *slot_name)
{
	MemoryContext caller = CurrentMemoryContext;
	WorkerStatus status = {.has_work = true,
						   .waiting_on =
							   "source transactions that must end before the slot is created"};

	status_publish(&status);
	StartTransactionCommand();
	ensure_slot(slot_name);
	CommitTransactionCommand();
	MemoryContextSwitchTo(caller);
	status.waiting_on[0] = '\0';
	status_publish(&status);
}

void
slot_prepare(const StreamConfig *config)
{
	SlotState state = slot_inspect(config->slot_name, NULL);

	if (state == SLOT_USABLE)
		return;
	if (config->generation_begun)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("replication slot \"%s\" is lost: it was %s", config->slot_name,
					   state == SLOT_LOST ? "invalidated" : "dropped, or not kept in a failover"),
				errhint("Changes are missing, so copy the tables again: "
						"SELECT cdc_bridge.resync(%s);",
						quote_literal_cstr(config->name)));
	create_slot_in_worker(config->slot_name);
}

static void
check_plugin_allowed(List **problems)
{
	const char *allowed = GetConfigOption("output_plugin_libraries", true, false);
	const char *wanted = allowed ? prerequisites_list_with_library(allowed) : NULL;

	if (wanted != NULL)
		problem_error(
			problems, ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, "output_plugin_libraries",
			psprintf("ALTER SYSTEM SET output_plugin_libraries = %s; SELECT pg_reload_conf();",
					 wanted),
			"output_plugin_libraries does not list cdc_bridge");
}

/* A server without standbys has no failover to be ready for. */
static void
check_failover(List **problems)
{
	List *gaps =
		catalog_query("SELECT * FROM cdc_bridge.failover_gaps(NULL) WHERE setting <> 'standby'");
	ListCell *cell;

	foreach(cell, gaps)
		problem_warning(problems, json_get_string(lfirst(cell), "setting"),
						json_get_string(lfirst(cell), "hint"), "not ready for a failover: %s",
						json_get_string(lfirst(cell), "message"));
}

static void
check_server(List **problems)
{
	if (wal_level < WAL_LEVEL_LOGICAL)
		problem_error(problems, ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, "wal_level",
					  prerequisites_restart_hint("wal_level", "logical"),
					  "wal_level is not logical");
	check_plugin_allowed(problems);
	if (!RecoveryInProgress())
		check_failover(problems);
	if (count_free_slots() == 0)
		problem_error(
			problems, ERRCODE_CONFIGURATION_LIMIT_EXCEEDED, "max_replication_slots",
			prerequisites_restart_hint("max_replication_slots",
									   psprintf("%d", max_replication_slots + PREREQUISITES_SPARE)),
			"max_replication_slots leaves no replication slot free");
}

static SlotState
inspect_slot(const char *slot_name)
{
	return slot_inspect(slot_name, NULL);
}

const SlotMethods wal_slot_methods = {.check_server = check_server,
									  .inspect = inspect_slot,
									  .ensure = ensure_slot,
									  .drop = slot_drop,
									  .list = list_slots};
