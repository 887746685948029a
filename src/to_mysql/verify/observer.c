/*
 * observer.c
 *		The worker's part in verify.
 *
 * A repair was worked out from the past.  So it leaves alone each row that has changed since the
 * comparison began, as far as a bitmap of the changed keys can tell; verify then looks again.
 */
#include "postgres.h"

#include "lib/ilist.h"
#include "utils/memutils.h"

#include "engine/pipeline.h"
#include "engine/stream.h"
#include "to_mysql/decode/reader.h"
#include "to_mysql/follow/follow.h"
#include "to_mysql/tables/table_target.h"
#include "to_mysql/target/sessions.h"
#include "to_mysql/verify/digest.h"
#include "to_mysql/verify/observer.h"

#define MAX_NOTE_BYTES (32 * 1024 * 1024)
#define CHANGED_BITS (UINT64CONST(1) << 25)

typedef struct Observer
{
	dlist_node node;
	MemoryContextCallback on_end;
	MemoryContext context;
	Oid relid;
	uint64 version;
	uint64 session;
	StringInfoData notes; /* data is NULL once they are over, or too many */
	Digester *digester; /* these two only for a repair */
	uint8 *changed;
} Observer;

static dlist_head observers = DLIST_STATIC_INIT(observers);

static void
append_aligned(StringInfo out, const void *data, Size size)
{
	appendBinaryStringInfo(out, data, (int) size);
	appendStringInfoSpaces(out, (int) (MAXALIGN(size) - size));
}

void
note_write(StringInfo out, TransactionId xid, XLogRecPtr lsn, const Row *old, const Row *new)
{
	Note note = {xid, lsn, old ? row_size(old) : 0, new ? row_size(new) : 0};

	append_aligned(out, &note, sizeof(note));
	if (old != NULL)
		append_aligned(out, old, note.old_size);
	if (new != NULL)
		append_aligned(out, new, note.new_size);
}

Size
note_read(const char *notes, Size offset, const Note **note, const Row **old, const Row **new)
{
	*note = (const Note *) (notes + offset);
	offset += MAXALIGN(sizeof(Note));
	*old = (*note)->old_size > 0 ? (const Row *) (notes + offset) : NULL;
	offset += MAXALIGN((*note)->old_size);
	*new = (*note)->new_size > 0 ? (const Row *) (notes + offset) : NULL;
	return offset + MAXALIGN((*note)->new_size);
}

/* NULL once what was compared says nothing about the table any more. */
static Table *
observed_table(const Observer *observer)
{
	Table *table = table_find(observer->relid);

	return table != NULL && table->version == observer->version ? table : NULL;
}

static uint64
bit_of(const Observer *observer, const Row *row)
{
	digester_read(observer->digester, row);
	return digest_cells(observer->digester).key % CHANGED_BITS;
}

static void
mark_changed(const Observer *observer, const Row *row)
{
	if (row != NULL && observer->changed != NULL)
	{
		uint64 bit = bit_of(observer, row);

		observer->changed[bit / 8] |= 1 << (bit % 8);
	}
}

static void
end_notes(Observer *observer)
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
		Observer *observer = dlist_container(Observer, node, iter.cur);

		if (observer->relid != change->table->id || observed_table(observer) == NULL)
			continue;
		mark_changed(observer, change->old);
		mark_changed(observer, change->new);
		if (observer->notes.data != NULL && observer->notes.len > MAX_NOTE_BYTES)
			end_notes(observer);
		if (observer->notes.data != NULL)
			note_write(&observer->notes, xid, change->lsn, change->old, change->new);
	}
}

static void
end_observer(void *argument)
{
	Observer *observer = argument;

	dlist_delete(&observer->node);
	table_remove_reader(observer->session);
}

static void
start_observer(Callee *callee, const Table *table)
{
	MemoryContext context =
		AllocSetContextCreate(callee->context, "cdc_bridge observer", ALLOCSET_SMALL_SIZES);
	MemoryContext previous = MemoryContextSwitchTo(context);
	Observer *observer = callee->state = palloc0(sizeof(Observer));

	observer->context = context;
	observer->relid = table->base.id;
	observer->version = table->version;
	observer->session = (uint64) json_get_int(callee->request.json, "session");
	initStringInfo(&observer->notes);
	if (json_get_bool(callee->request.json, "repair"))
	{
		observer->digester = digester_create(table->bound->binding, target_server());
		observer->changed = palloc0(CHANGED_BITS / 8);
	}
	observer->on_end = (MemoryContextCallback){.func = end_observer, .arg = observer};
	MemoryContextRegisterResetCallback(context, &observer->on_end);
	dlist_push_tail(&observers, &observer->node);
	table_add_reader(table, observer->session);
	MemoryContextSwitchTo(previous);
}

static bool
serve_tables(Callee *callee, StringInfo reply, StringInfo bytes)
{
	ListCell *cell;

	json_open(reply, "tables", '[');
	foreach(cell, tables_all())
		json_put_raw(reply, NULL, psprintf("{\"relid\": %u}", ((Table *) lfirst(cell))->base.id));
	json_close(reply, ']');
	return true;
}

static bool
serve_observe(Callee *callee, StringInfo reply, StringInfo bytes)
{
	Oid relid = (Oid) json_get_int(callee->request.json, "relid");
	Table *table = table_find(relid);

	if (callee->state != NULL)
		MemoryContextDelete(((Observer *) callee->state)->context);
	callee->state = NULL;

	/* The caller compares the shape with the catalogs, so it must be current in every detail. */
	if (table != NULL && !table->base.is_busy)
	{
		reader_open_catalogs();
		follow_look_again(relid);
		if ((table = table_find(relid)) != NULL && !table->base.is_busy)
			table_bound(table);
		reader_close_catalogs();
	}
	if (table == NULL)
		return true;
	if (table->base.is_busy || table->bound == NULL)
		return false;
	if (strcmp(json_get_string(callee->request.json, "server"),
			   connection_identity(session_get(SESSION_CONTROL))) != 0)
	{
		json_put_bool(reply, "elsewhere", true);
		return true;
	}
	start_observer(callee, table);
	json_put_string(reply, "shape", table->shape_json);
	json_put_string(reply, "target", table->target);
	return true;
}

static bool
serve_reach(Callee *callee, StringInfo reply, StringInfo bytes)
{
	XLogRecPtr lsn = (XLogRecPtr) json_get_int(callee->request.json, "lsn");

	pipeline_store_past(lsn);
	return stream_status.applied_lsn >= lsn;
}

static bool
serve_changes(Callee *callee, StringInfo reply, StringInfo bytes)
{
	Observer *observer = callee->state;
	bool intact = observer != NULL && observer->notes.data != NULL && observed_table(observer);

	json_put_bool(reply, "intact", intact);
	if (intact)
	{
		appendBinaryStringInfo(bytes, observer->notes.data, observer->notes.len);
		end_notes(observer);
	}
	return true;
}

static bool
serve_repair(Callee *callee, StringInfo reply, StringInfo bytes)
{
	const Observer *observer = callee->state;
	Table *table = observer != NULL ? observed_table(observer) : NULL;
	const Message *request = &callee->request;
	int64 left = table == NULL;

	if (table != NULL && json_get_bool(request->json, "copy"))
		table_require_copy(table, "verify found differences in rows that keep changing");
	for (Size offset = 0; table != NULL && offset < request->size;)
	{
		Change change = {.table = &table->bound->batching,
						 .lenient = true,
						 .lsn = pipeline_position()->lsn,
						 .ordinal = -1 - (int64) offset};
		const Note *note;
		uint64 bit;

		offset = note_read(request->bytes, offset, &note, &change.old, &change.new);
		change.kind = change.new ? CHANGE_COPY : CHANGE_DELETE;
		bit = bit_of(observer, change.new ? change.new : change.old);
		if (observer->changed[bit / 8] & (1 << (bit % 8)))
			left++;
		else
			pipeline_add(&change);
	}
	batcher_drain();
	json_put_int(reply, "left", left);
	return true;
}

void
observer_serve(Callee *callee)
{
	static const struct
	{
		const char *kind;
		bool (*serve)(Callee *callee, StringInfo reply, StringInfo bytes); /* false: not yet */
	} servers[] = {{"tables", serve_tables},
				   {"observe", serve_observe},
				   {"reach", serve_reach},
				   {"changes", serve_changes},
				   {"repair", serve_repair}};
	const char *kind = json_get_string(callee->request.json, "kind");
	StringInfo reply = makeStringInfo();
	StringInfo bytes = makeStringInfo();

	json_open(reply, NULL, '{');
	for (size_t i = 0; i < lengthof(servers); i++)
		if (strcmp(kind, servers[i].kind) == 0 && servers[i].serve(callee, reply, bytes))
		{
			json_close(reply, '}');
			call_reply(callee, reply->data, bytes);
		}
}
