/*
 * spool.c
 *		Holds a transaction's changes until its end, in memory and then in a file.
 *
 * Only the end tells whether they count.  The binlog has transactions that are rolled back in part
 * or whole, that are merely prepared, and that a stream in the other direction wrote.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "core/query.h"
#include "core/scratch_file.h"
#include "engine/stream.h"
#include "from_mysql/read/spool.h"
#include "mysql/inspect.h"

#define BLOCK_BYTES (1024 * 1024)

/* Changes are counted from 0. */
typedef struct Range
{
	int64 from;
	int64 to;
	char *name; /* of a savepoint */
} Range;

static MemoryContext context;
static StringInfoData block;
static BufFile *file;
static int64 blocks_in_file;
static int64 count;
static bool has_statements;
static bool is_sealed; /* the last block is in the file too */
static List *savepoints;
static List *undone; /* in order, and apart */

void
spool_reset(void)
{
	if (context == NULL)
		context =
			AllocSetContextCreate(TopMemoryContext, "cdc_bridge spool", ALLOCSET_DEFAULT_SIZES);
	if (file != NULL)
		BufFileClose(file);
	if (block.data == NULL || block.maxlen > 2 * BLOCK_BYTES || savepoints != NIL)
	{
		MemoryContext caller = MemoryContextSwitchTo(context);

		MemoryContextReset(context);
		initStringInfo(&block);
		MemoryContextSwitchTo(caller);
	}
	file = NULL;
	block.len = 0;
	blocks_in_file = count = 0;
	has_statements = is_sealed = false;
	savepoints = undone = NIL;
}

static void
write_block(void)
{
	if (file == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(context);

		file = scratch_file_create();
		MemoryContextSwitchTo(caller);
	}
	scratch_file_write(file, &block.len, sizeof(block.len));
	scratch_file_write(file, block.data, block.len);
	blocks_in_file++;
	block.len = 0;
}

void
spool_add(const Change *change)
{
	Assert(!is_sealed);
	if (block.len >= BLOCK_BYTES)
		write_block();
	ops_add(&block, change, false);
	has_statements |= change->kind == CHANGE_STATEMENT;
	count++;
}

void
spool_add_mark(SourceTable *table, Mark mark)
{
	spool_add(&(Change){.table = &table->batching, .kind = CHANGE_STATEMENT, .mark = mark});
}

void
spool_add_record(SourceTable *table, const char *record)
{
	StringInfoData row;

	initStringInfo(&row);
	row_begin(&row, 1);
	appendStringInfoString(&row, record);
	row_end_value(&row, 0, false);
	spool_add(&(Change){.table = &table->batching,
						.kind = CHANGE_STATEMENT,
						.mark = MARK_RECORD,
						.new = (const Row *) row.data});
	pfree(row.data);
}

static List *
add_range(List *ranges, int64 from, const char *name)
{
	MemoryContext caller = MemoryContextSwitchTo(context);
	Range *range = palloc(sizeof(Range));

	*range = (Range){from, count, name != NULL ? pstrdup(name) : NULL};
	ranges = lappend(ranges, range);
	MemoryContextSwitchTo(caller);
	return ranges;
}

void
spool_set_savepoint(const char *name)
{
	savepoints = add_range(savepoints, count, name);
}

/* A savepoint that was set before the transaction's first change is not logged. */
void
spool_roll_back_to(const char *name)
{
	int64 from;

	while (savepoints != NIL && !inspect_same_column(((Range *) llast(savepoints))->name, name))
		savepoints = list_delete_last(savepoints);
	from = savepoints != NIL ? ((Range *) llast(savepoints))->from : 0;
	while (undone != NIL && ((Range *) llast(undone))->from >= from)
		undone = list_delete_last(undone);
	undone = add_range(undone, from, NULL);
	if (savepoints == NIL)
		spool_set_savepoint(name);
	((Range *) llast(savepoints))->from = from;
}

bool
spool_is_empty(void)
{
	return count == 0;
}

bool
spool_has_statements(void)
{
	return has_statements;
}

static void
read_block(void)
{
	int length;

	scratch_file_read(file, &length, sizeof(length));
	block.len = 0;
	enlargeStringInfo(&block, length);
	scratch_file_read(file, block.data, length);
	block.len = length;
}

typedef struct Visit
{
	void (*visit)(Change *change);
	int64 number;
	int range;
} Visit;

static void
visit_block(Visit *state)
{
	OpCursor cursor = {block.data, block.data + block.len};
	Op op;

	for (; ops_next(&cursor, &op); state->number++)
	{
		const Range *range = NULL;

		while (state->range < list_length(undone) &&
			   (range = list_nth(undone, state->range))->to <= state->number)
			state->range++;
		if (op.change.table != NULL &&
			(range == NULL || state->number < range->from || state->number >= range->to))
			state->visit(&op.change);
	}
}

void
spool_visit(void (*visit)(Change *change))
{
	Visit state = {.visit = visit};

	if (file == NULL)
	{
		visit_block(&state);
		return;
	}
	if (!is_sealed)
		write_block();
	is_sealed = true;
	scratch_file_rewind(file);
	for (int64 i = 0; i < blocks_in_file; i++)
	{
		CHECK_FOR_INTERRUPTS();
		read_block();
		visit_block(&state);
	}
}

static struct
{
	const char *xid;
	XLogRecPtr lsn;
	int64 parts;
	StringInfoData ops;
} storing;

static void
store_part(void)
{
	char *hex = palloc(2 * (Size) storing.ops.len + 1);

	hex[hex_encode(storing.ops.data, storing.ops.len, hex)] = '\0';
	catalog_query("INSERT INTO cdc_bridge.binlog_prepared VALUES ($1, $2, $3::bigint, $4::pg_lsn,"
				  " decode($5, 'hex'))",
				  stream_config->name, storing.xid, catalog_int(storing.parts++),
				  catalog_lsn(storing.lsn), hex);
	pfree(hex);
	storing.ops.len = 0;
}

static void
store_change(Change *change)
{
	ops_add(&storing.ops, change, false);
	if (storing.ops.len >= BLOCK_BYTES)
		store_part();
}

void
spool_store(const char *xid, XLogRecPtr lsn)
{
	catalog_query("DELETE FROM cdc_bridge.binlog_prepared WHERE stream = $1 AND xid = $2",
				  stream_config->name, xid);
	storing.xid = xid;
	storing.lsn = lsn;
	storing.parts = 0;
	initStringInfo(&storing.ops);
	spool_visit(store_change);
	store_part();
}

XLogRecPtr
spool_load(const char *xid)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "prepared", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	XLogRecPtr lsn = InvalidXLogRecPtr;
	JsonbContainer *row;

	Assert(spool_is_empty());
	while ((row = catalog_row("SELECT lsn - '0/0' AS lsn, encode(changes, 'hex') AS changes"
							  " FROM cdc_bridge.binlog_prepared"
							  " WHERE stream = $1 AND xid = $2 AND part = $3::bigint",
							  stream_config->name, xid, catalog_int(blocks_in_file))) != NULL)
	{
		const char *hex = json_get_string(row, "changes");

		lsn = json_get_int(row, "lsn");
		enlargeStringInfo(&block, (int) (strlen(hex) / 2));
		block.len = (int) hex_decode(hex, strlen(hex), block.data);
		write_block();
		has_statements = true;
		count++;
		MemoryContextReset(scratch);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
	return lsn;
}
