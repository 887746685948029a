/*
 * slot.c
 *		Names, creates, inspects and drops the streams' replication slots.
 */
#include "postgres.h"

#include "access/xact.h"
#include "access/xlogutils.h"
#include "miscadmin.h"
#include "replication/logical.h"
#include "replication/slot.h"
#include "storage/lmgr.h"
#include "storage/procarray.h"

#include "compat.h"
#include "runtime/runtime.h"
#include "runtime/slot.h"

#define PLUGIN "cdc_bridge"
#define PREFIX "cdc_bridge_"
#define PREFIX_LENGTH (sizeof(PREFIX) - 1)
#define ID_LENGTH 16
#define MAX_LABEL_LENGTH (NAMEDATALEN - 1 - PREFIX_LENGTH - 1 - ID_LENGTH)

char *
runtime_slot_name(const char *stream_name, const char *stream_id)
{
	char *label = pnstrdup(stream_name, MAX_LABEL_LENGTH);

	for (char *c = label; *c != '\0'; c++)
	{
		*c = (char) pg_ascii_tolower(*c);
		if ((*c < 'a' || *c > 'z') && (*c < '0' || *c > '9'))
			*c = '_';
	}
	return psprintf(PREFIX "%s_%s", label, stream_id);
}

static bool
has_our_form(const char *name)
{
	size_t length = strlen(name);

	return length > PREFIX_LENGTH + 1 + ID_LENGTH && strncmp(name, PREFIX, PREFIX_LENGTH) == 0 &&
		   name[length - ID_LENGTH - 1] == '_' &&
		   strspn(name + length - ID_LENGTH, "0123456789abcdef") == ID_LENGTH;
}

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

List *
slot_list(void)
{
	List *names = NIL;

	LWLockAcquire(ReplicationSlotControlLock, LW_SHARED);
	for (int i = 0; i < max_replication_slots; i++)
	{
		const ReplicationSlot *slot = &ReplicationSlotCtl->replication_slots[i];

		if (slot->in_use && slot->data.database == MyDatabaseId &&
			slot->data.persistency == RS_PERSISTENT && has_our_form(NameStr(slot->data.name)) &&
			strcmp(NameStr(slot->data.plugin), PLUGIN) == 0)
			names = lappend(names, pstrdup(NameStr(slot->data.name)));
	}
	LWLockRelease(ReplicationSlotControlLock);
	return names;
}

int
slot_count_free(void)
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

bool
runtime_ensure_slot(const char *slot_name)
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
