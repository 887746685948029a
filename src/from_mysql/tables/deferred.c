/*
 * deferred.c
 *		Calls the triggers by which the server checks deferrable keys.
 *
 * The index of such a key takes duplicates, and leaves the verdict to a trigger that does not fire
 * under session_replication_role = replica.
 */
#include "postgres.h"

#include "access/table.h"
#include "commands/trigger.h"
#include "executor/tuptable.h"
#include "miscadmin.h"
#include "utils/fmgroids.h"
#include "utils/fmgrprotos.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "from_mysql/tables/deferred.h"
#include "from_mysql/tables/owner.h"

#define ROWS_PER_FETCH 10000

typedef struct RowPlace
{
	Oid relid;
	ItemPointerData tid;
} RowPlace;

void
deferred_add(StringInfo places, const SPITupleTable *rows)
{
	for (uint64 i = 0; i < rows->numvals; i++)
	{
		bool is_null;
		Datum relid = SPI_getbinval(rows->vals[i], rows->tupdesc, 1, &is_null);
		Datum tid = SPI_getbinval(rows->vals[i], rows->tupdesc, 2, &is_null);
		RowPlace place = {DatumGetObjectId(relid), *(ItemPointer) DatumGetPointer(tid)};

		appendBinaryStringInfo(places, (const char *) &place, sizeof(place));
	}
}

static void
check_row(Relation relation, ItemPointerData tid)
{
	TupleTableSlot slot = {.tts_tid = tid};
	TriggerData data = {.type = T_TriggerData,
						.tg_event = TRIGGER_EVENT_INSERT | TRIGGER_EVENT_ROW,
						.tg_relation = relation,
						.tg_trigslot = &slot};
	TriggerDesc *triggers = CopyTriggerDesc(relation->trigdesc);
	LOCAL_FCINFO(call, 0);

	InitFunctionCallInfoData(*call, NULL, 0, InvalidOid, (Node *) &data, NULL);
	for (int i = 0; triggers != NULL && i < triggers->numtriggers; i++)
	{
		data.tg_trigger = &triggers->triggers[i];
		if (data.tg_trigger->tgfoid == F_UNIQUE_KEY_RECHECK && data.tg_trigger->tgisinternal)
			unique_key_recheck(call);
	}
}

void
deferred_check(const StringInfoData *places)
{
	const RowPlace *place = (const RowPlace *) places->data;
	const RowPlace *end = (const RowPlace *) (places->data + places->len);
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "deferred keys", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);

	PushActiveSnapshot(GetTransactionSnapshot());
	while (place < end)
	{
		Relation relation = table_open(place->relid, RowExclusiveLock);
		SavedUser saved = owner_become(relation->rd_rel->relowner);

		for (; place < end && place->relid == RelationGetRelid(relation); place++)
		{
			CHECK_FOR_INTERRUPTS();
			check_row(relation, place->tid);
			MemoryContextReset(context);
		}
		owner_restore(saved);
		table_close(relation, NoLock);
	}
	PopActiveSnapshot();
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
}

void
deferred_check_table(Oid relid)
{
	SavedUser saved = owner_become(relation_owner(relid));
	StringInfoData places;
	Portal portal;

	initStringInfo(&places);
	PushActiveSnapshot(GetTransactionSnapshot());
	SPI_connect();
	portal = SPI_cursor_open_with_args(
		NULL, psprintf("SELECT " ROW_PLACE " FROM %s", relation_rows(relid)), 0, NULL, NULL, NULL,
		false, 0);
	do
	{
		resetStringInfo(&places);
		SPI_cursor_fetch(portal, true, ROWS_PER_FETCH);
		deferred_add(&places, SPI_tuptable);
		SPI_freetuptable(SPI_tuptable);
		deferred_check(&places);
	} while (places.len > 0);
	SPI_cursor_close(portal);
	SPI_finish();
	PopActiveSnapshot();
	owner_restore(saved);
}
