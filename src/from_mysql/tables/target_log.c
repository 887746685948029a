/*
 * target_log.c
 *		Records each TRUNCATE of a target table, and each type that one of its columns is given.
 *
 * The catalog cannot show these afterwards.  A column may have been narrowed and widened again, and
 * a new file is also what VACUUM FULL, CLUSTER and pg_repack leave.  So the session that runs the
 * statement notes it, and writes the note into cdc_bridge.target_log as it commits.  That works
 * while the stream is stopped too.  The table has no key, so that no statement can fail over it.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "catalog/objectaccess.h"
#include "catalog/partition.h"
#include "catalog/pg_class.h"
#include "commands/extension.h"
#include "storage/lmgr.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "core/query.h"
#include "engine/stream.h"
#include "from_mysql/tables/target_log.h"

typedef struct TargetNote
{
	SubTransactionId subtransaction;
	Oid relid;
	AttrNumber attnum; /* 0 for a TRUNCATE */
	Oid type;
	int32 typmod;
} TargetNote;

typedef struct TargetLog
{
	object_access_hook_type next_hook;
	List *notes; /* of the current transaction, oldest first, in TopTransactionContext */
} TargetLog;

static TargetLog target_log;

/* False also before ALTER EXTENSION UPDATE, and for another role's table of that name. */
static bool
log_exists(void)
{
	Oid extension = get_extension_oid("cdc_bridge", true);
	Oid table = get_relname_relid("target_log", get_namespace_oid("cdc_bridge", true));

	return OidIsValid(extension) && getExtensionOfObject(RelationRelationId, table) == extension;
}

static void
add_note(TargetNote note)
{
	MemoryContext caller = MemoryContextSwitchTo(TopTransactionContext);

	note.subtransaction = GetCurrentSubTransactionId();
	target_log.notes =
		lappend(target_log.notes, memcpy(palloc(sizeof(TargetNote)), &note, sizeof(TargetNote)));
	MemoryContextSwitchTo(caller);
}

static void
note_truncate(Oid relid)
{
	ListCell *cell;

	add_note((TargetNote){.relid = relid});
	foreach(cell, get_rel_relispartition(relid) ? get_partition_ancestors(relid) : NIL)
		add_note((TargetNote){.relid = lfirst_oid(cell)});
}

/* The caches still have the column as it was before the current command. */
static void
note_column(Oid relid, AttrNumber attnum)
{
	Relation attributes = table_open(AttributeRelationId, AccessShareLock);
	ScanKeyData keys[2];
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&keys[0], Anum_pg_attribute_attrelid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(relid));
	ScanKeyInit(&keys[1], Anum_pg_attribute_attnum, BTEqualStrategyNumber, F_INT2EQ,
				Int16GetDatum(attnum));
	scan = systable_beginscan(attributes, AttributeRelidNumIndexId, true, SnapshotSelf, 2, keys);
	if ((tuple = systable_getnext(scan)) != NULL)
	{
		Form_pg_attribute column = (Form_pg_attribute) GETSTRUCT(tuple);

		add_note((TargetNote){.relid = relid,
							  .attnum = attnum,
							  .type = column->atttypid,
							  .typmod = column->atttypmod});
	}
	systable_endscan(scan);
	table_close(attributes, AccessShareLock);
}

/* A worker knows what it does to its own targets' columns. */
static void
on_object_access(ObjectAccessType access, Oid class_id, Oid relid, int attnum, void *argument)
{
	bool alters_column = access == OAT_POST_ALTER && attnum > 0 && stream_config == NULL;

	if (target_log.next_hook != NULL)
		target_log.next_hook(access, class_id, relid, attnum, argument);
	if (class_id != RelationRelationId || (access != OAT_TRUNCATE && !alters_column) ||
		isTempNamespace(get_rel_namespace(relid)) || !log_exists())
		return;
	if (alters_column)
		note_column(relid, (AttrNumber) attnum);
	else
		note_truncate(relid);
}

static char *
notes_as_json(List *notes)
{
	StringInfoData json;
	ListCell *cell;

	initStringInfo(&json);
	json_open(&json, NULL, '[');
	foreach(cell, notes)
	{
		const TargetNote *note = lfirst(cell);

		json_open(&json, NULL, '{');
		json_put_int(&json, "relid", note->relid);
		json_put_int(&json, "attnum", note->attnum);
		json_put_int(&json, "type", note->type);
		json_put_int(&json, "typmod", note->typmod);
		json_close(&json, '}');
	}
	json_close(&json, ']');
	return json.data;
}

/* The transaction's snapshot may be older than the stream, and it may have turned read-only. */
static void
write_notes(List *notes)
{
	bool was_read_only = XactReadOnly;
	const char *rows = json_get_string(
		catalog_first(catalog_query_with(
			CATALOG_LATEST,
			"SELECT jsonb_agg(note || jsonb_build_object('stream_id', s.id))::text AS rows"
			" FROM jsonb_array_elements($1::jsonb) note"
			" JOIN cdc_bridge.binlog_tables t ON t.progress->>'target' = note->>'relid'"
			" JOIN cdc_bridge.streams s ON s.name = t.stream AND s.wanted <> 'cut_over'",
			notes_as_json(notes))),
		"rows");

	if (rows == NULL)
		return;
	XactReadOnly = false;
	catalog_query("INSERT INTO cdc_bridge.target_log SELECT DISTINCT *"
				  " FROM jsonb_populate_recordset(NULL::cdc_bridge.target_log, $1::jsonb)",
				  rows);
	XactReadOnly = was_read_only;
}

/* The locks wait out a DROP EXTENSION, which must not make the application's commit fail. */
static bool
lock_tables(void)
{
	static const char *const names[] = {"streams", "binlog_tables", "target_log"};

	for (size_t i = 0; i < lengthof(names) && log_exists(); i++)
	{
		Oid relid = get_relname_relid(names[i], get_namespace_oid("cdc_bridge", true));

		if (OidIsValid(relid))
			LockRelationOid(relid, AccessShareLock);
	}
	return log_exists();
}

static void
on_transaction_event(XactEvent event, void *argument)
{
	List *notes = target_log.notes;

	target_log.notes = NIL;
	if (notes != NIL && (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE) &&
		lock_tables())
		write_notes(notes);
}

/* Subtransactions are numbered as they begin, so the notes of this one and its children are last.
 */
static void
on_subtransaction_event(SubXactEvent event, SubTransactionId id, SubTransactionId parent,
						void *argument)
{
	while (event == SUBXACT_EVENT_ABORT_SUB && target_log.notes != NIL &&
		   ((const TargetNote *) llast(target_log.notes))->subtransaction >= id)
		target_log.notes = list_delete_last(target_log.notes);
}

void
target_log_install(void)
{
	RegisterXactCallback(on_transaction_event, NULL);
	RegisterSubXactCallback(on_subtransaction_event, NULL);
	target_log.next_hook = object_access_hook;
	object_access_hook = on_object_access;
}
