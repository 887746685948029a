/*
 * observer.c
 *		The worker's part in verify: it notes a table's changes, and writes repairs.
 *
 * A repair was worked out from the past.  So it leaves alone each row that has changed since the
 * comparison began, as far as a bitmap of the changed keys can tell; verify then looks again.
 */
#include "postgres.h"

#include "lib/ilist.h"

#include "engine/pipeline.h"
#include "engine/stream.h"
#include "to_mysql/copy/window.h"
#include "to_mysql/decode/reader.h"
#include "to_mysql/follow/follow.h"
#include "to_mysql/tables/table_target.h"
#include "to_mysql/target/sessions.h"
#include "to_mysql/verify/digest.h"
#include "to_mysql/verify/observer.h"

#define MAX_NOTE_BYTES (32 * 1024 * 1024)
#define CHANGED_BITS (UINT64CONST(1) << 25)

typedef struct WalObserver
{
	Observer base;
	dlist_node node;
	uint64 version; /* of the table */
	StringInfoData notes; /* data is NULL once they are over, or too many */
	Digester *digester; /* these two only for a repair */
	uint8 *changed;
} WalObserver;

static dlist_head observers = DLIST_STATIC_INIT(observers);

static void
append_aligned(StringInfo out, const void *data, Size size)
{
	appendBinaryStringInfo(out, data, (int) size);
	appendStringInfoSpaces(out, (int) (MAXALIGN(size) - size));
}

void
note_write(StringInfo out, const Change *change, TransactionId xid)
{
	ChangeNote note = change_note(change, xid);

	append_aligned(out, &note, sizeof(note));
	if (change->old != NULL)
		append_aligned(out, change->old, note.old_size);
	if (change->new != NULL)
		append_aligned(out, change->new, note.new_size);
}

Size
note_read(const char *notes, Size offset, Change *change, TransactionId *xid)
{
	const ChangeNote *note = (const ChangeNote *) (notes + offset);
	const char *old = notes + offset + MAXALIGN(sizeof(ChangeNote));
	const char *new = old + MAXALIGN(note->old_size);

	*xid = note->xid;
	*change = (Change){.kind = note->kind,
					   .old = note->old_size > 0 ? (const Row *) old : NULL,
					   .new = note->new_size > 0 ? (const Row *) new : NULL,
					   .lsn = note->lsn};
	return new + MAXALIGN(note->new_size) - notes;
}

/* NULL once what was compared says nothing about the table any more. */
static Table *
observed_table(const WalObserver *observer)
{
	Table *table = table_find(observer->base.table);

	return table != NULL && table->version == observer->version ? table : NULL;
}

static uint64
bit_of(const WalObserver *observer, const Row *row)
{
	digester_read(observer->digester, row);
	return digest_cells(observer->digester).key % CHANGED_BITS;
}

static void
mark_changed(const WalObserver *observer, const Row *row)
{
	if (row != NULL && observer->changed != NULL)
	{
		uint64 bit = bit_of(observer, row);

		observer->changed[bit / 8] |= 1 << (bit % 8);
	}
}

static void
end_notes(WalObserver *observer)
{
	if (observer->notes.data != NULL)
		pfree(observer->notes.data);
	observer->notes.data = NULL;
}

void
observers_note(const Change *change, TransactionId xid)
{
	dlist_iter iter;

	dlist_foreach(iter, &observers)
	{
		WalObserver *observer = dlist_container(WalObserver, node, iter.cur);

		if (observer->base.table != change->table->id || observed_table(observer) == NULL)
			continue;
		mark_changed(observer, change->old);
		mark_changed(observer, change->new);
		if (observer->notes.data != NULL && observer->notes.len > MAX_NOTE_BYTES)
			end_notes(observer);
		if (observer->notes.data != NULL)
			note_write(&observer->notes, change, xid);
	}
}

static const char *
server(void)
{
	return connection_identity(session_get(SESSION_CONTROL));
}

/* The caller compares the shape with the catalogs, so it must be current in every detail. */
static bool
is_ready(StreamTable *base)
{
	Table *table = (Table *) base;

	if (base->is_busy)
		return false;
	reader_open_catalogs();
	follow_look_again(base->id);
	if (!base->is_gone && !base->is_busy)
		table_bound(table);
	reader_close_catalogs();
	return !base->is_gone && !base->is_busy && table->bound != NULL;
}

static void
begin(Observer *base, StringInfo description)
{
	WalObserver *observer = (WalObserver *) base;
	const Table *table = table_find(base->table);
	WalDescription head = {0};

	observer->version = table->version;
	initStringInfo(&observer->notes);
	if (base->will_repair)
	{
		observer->digester = digester_create(table->bound->binding, target_server());
		observer->changed = palloc0(CHANGED_BITS / 8);
	}
	table_add_reader(table, base->session);
	dlist_push_tail(&observers, &observer->node);
	strlcpy(head.target, table->target, sizeof(head.target));
	appendBinaryStringInfo(description, (const char *) &head, offsetof(WalDescription, shape_json));
	appendStringInfoString(description, table->shape_json);
}

static bool
reach(Observer *base, const void *place)
{
	pipeline_store_past(*(const XLogRecPtr *) place);
	return stream_status.applied_lsn >= *(const XLogRecPtr *) place;
}

static bool
collect(Observer *base, StringInfo changes)
{
	WalObserver *observer = (WalObserver *) base;

	if (observer->notes.data == NULL || observed_table(observer) == NULL)
		return false;
	appendBinaryStringInfo(changes, observer->notes.data, observer->notes.len);
	end_notes(observer);
	return true;
}

static bool
repair(Observer *base, const CallData *repairs)
{
	const WalObserver *observer = (WalObserver *) base;
	Table *table = observed_table(observer);
	bool is_complete = table != NULL;

	for (Size offset = 0; table != NULL && offset < repairs->size;)
	{
		Change change;
		TransactionId xid;
		uint64 bit;

		offset = note_read(repairs->data, offset, &change, &xid);
		change.table = &table->bound->batching;
		change.lenient = true;
		change.lsn = pipeline_position()->lsn;
		change.ordinal = -(int64) offset;
		bit = bit_of(observer, change.new ? change.new : change.old);
		if (observer->changed[bit / 8] & (1 << (bit % 8)))
			is_complete = false;
		else
			pipeline_add(&change);
	}
	return is_complete;
}

static void
end(void *argument)
{
	WalObserver *observer = argument;

	dlist_delete(&observer->node);
	table_remove_reader(observer->base.session);
}

static void
recopy(StreamTable *table, const char *reason)
{
	table_require_copy((Table *) table, reason);
}

const ObserverMethods wal_observer = {.size = sizeof(WalObserver),
									  .server = server,
									  .is_ready = is_ready,
									  .begin = begin,
									  .reach = reach,
									  .collect = collect,
									  .repair = repair,
									  .end = end,
									  .recopy = recopy};
