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
#include "core/text.h"
#include "engine/stream.h"
#include "from_mysql/read/spool.h"
#include "mysql/inspect.h"

#define BLOCK_BYTES (1024 * 1024)

/* Changes are counted from 0. */
typedef struct ChangeRange
{
	int64 from;
	int64 to;
	char *name; /* of a savepoint */
} ChangeRange;

struct ChangeSpool
{
	MemoryContext context;
	StringInfoData block;
	BufFile *file;
	int64 blocks_in_file;
	int64 count;
	bool has_statements;
	bool is_sealed; /* the last block is in the file too */
	List *savepoints;
	List *undone; /* in order, and apart */
};

void
spool_reset(ChangeSpool *spool)
{
	if (spool->file != NULL)
		BufFileClose(spool->file);
	if (spool->block.data == NULL || spool->block.maxlen > 2 * BLOCK_BYTES ||
		spool->savepoints != NIL)
	{
		MemoryContext caller = MemoryContextSwitchTo(spool->context);

		MemoryContextReset(spool->context);
		initStringInfo(&spool->block);
		MemoryContextSwitchTo(caller);
	}
	spool->file = NULL;
	spool->block.len = 0;
	spool->blocks_in_file = spool->count = 0;
	spool->has_statements = spool->is_sealed = false;
	spool->savepoints = spool->undone = NIL;
}

ChangeSpool *
spool_create(void)
{
	ChangeSpool *spool = MemoryContextAllocZero(TopMemoryContext, sizeof(ChangeSpool));

	spool->context =
		AllocSetContextCreate(TopMemoryContext, "cdc_bridge spool", ALLOCSET_DEFAULT_SIZES);
	spool_reset(spool);
	return spool;
}

static void
write_block(ChangeSpool *spool)
{
	if (spool->file == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(spool->context);

		spool->file = scratch_file_create();
		MemoryContextSwitchTo(caller);
	}
	scratch_file_write(spool->file, &spool->block.len, sizeof(spool->block.len));
	scratch_file_write(spool->file, spool->block.data, spool->block.len);
	spool->blocks_in_file++;
	spool->block.len = 0;
}

void
spool_add(ChangeSpool *spool, const Change *change)
{
	Assert(!spool->is_sealed);
	if (spool->block.len >= BLOCK_BYTES)
		write_block(spool);
	ops_add(&spool->block, change, false);
	spool->has_statements |= change->kind == CHANGE_STATEMENT;
	spool->count++;
}

void
spool_add_mark(ChangeSpool *spool, SourceTable *table, ChangeMark mark)
{
	spool_add(spool, &(Change){.table = &table->batching, .kind = CHANGE_STATEMENT, .mark = mark});
}

void
spool_add_record(ChangeSpool *spool, SourceTable *table, const char *record)
{
	StringInfoData row;

	initStringInfo(&row);
	row_begin(&row, 1);
	appendStringInfoString(&row, record);
	row_end_value(&row, 0, false);
	spool_add(spool, &(Change){.table = &table->batching,
							   .kind = CHANGE_STATEMENT,
							   .mark = MARK_RECORD,
							   .new = (const Row *) row.data});
	pfree(row.data);
}

static List *
add_range(ChangeSpool *spool, List *ranges, int64 from, const char *name)
{
	MemoryContext caller = MemoryContextSwitchTo(spool->context);
	ChangeRange *range = palloc(sizeof(ChangeRange));

	*range = (ChangeRange){from, spool->count, copy_or_null(name)};
	ranges = lappend(ranges, range);
	MemoryContextSwitchTo(caller);
	return ranges;
}

void
spool_set_savepoint(ChangeSpool *spool, const char *name)
{
	spool->savepoints = add_range(spool, spool->savepoints, spool->count, name);
}

/* A savepoint that was set before the transaction's first change is not logged. */
void
spool_roll_back_to(ChangeSpool *spool, const char *name)
{
	int64 from;

	while (spool->savepoints != NIL &&
		   !inspect_same_column(((ChangeRange *) llast(spool->savepoints))->name, name))
		spool->savepoints = list_delete_last(spool->savepoints);
	from = spool->savepoints != NIL ? ((ChangeRange *) llast(spool->savepoints))->from : 0;
	while (spool->undone != NIL && ((ChangeRange *) llast(spool->undone))->from >= from)
		spool->undone = list_delete_last(spool->undone);
	spool->undone = add_range(spool, spool->undone, from, NULL);
	if (spool->savepoints == NIL)
		spool_set_savepoint(spool, name);
	((ChangeRange *) llast(spool->savepoints))->from = from;
}

bool
spool_is_empty(ChangeSpool *spool)
{
	return spool->count == 0;
}

bool
spool_has_statements(ChangeSpool *spool)
{
	return spool->has_statements;
}

static void
read_block(ChangeSpool *spool)
{
	int length;

	scratch_file_read(spool->file, &length, sizeof(length));
	spool->block.len = 0;
	enlargeStringInfo(&spool->block, length);
	scratch_file_read(spool->file, spool->block.data, length);
	spool->block.len = length;
}

typedef struct Visit
{
	SpoolVisitor visit;
	void *argument;
	int64 number;
	int range;
} Visit;

static void
visit_block(ChangeSpool *spool, Visit *state)
{
	OpCursor cursor = {spool->block.data, spool->block.data + spool->block.len};
	Op op;

	for (; ops_next(&cursor, &op); state->number++)
	{
		const ChangeRange *range = NULL;

		while (state->range < list_length(spool->undone) &&
			   (range = list_nth(spool->undone, state->range))->to <= state->number)
			state->range++;
		if (op.change.table != NULL &&
			(range == NULL || state->number < range->from || state->number >= range->to))
			state->visit(&op.change, state->argument);
	}
}

void
spool_visit(ChangeSpool *spool, SpoolVisitor visit, void *argument)
{
	Visit state = {.visit = visit, .argument = argument};

	if (spool->file == NULL)
	{
		visit_block(spool, &state);
		return;
	}
	if (!spool->is_sealed)
		write_block(spool);
	spool->is_sealed = true;
	scratch_file_rewind(spool->file);
	for (int64 i = 0; i < spool->blocks_in_file; i++)
	{
		CHECK_FOR_INTERRUPTS();
		read_block(spool);
		visit_block(spool, &state);
	}
}

/* A prepared transaction on its way into the catalog. */
typedef struct Storing
{
	const char *xid;
	XLogRecPtr lsn;
	int64 parts;
	StringInfoData ops;
} Storing;

static void
store_part(Storing *storing)
{
	char *hex = hex_text(storing->ops.data, storing->ops.len);

	catalog_query("INSERT INTO cdc_bridge.binlog_prepared VALUES ($1, $2, $3::bigint, $4::pg_lsn,"
				  " decode($5, 'hex'))",
				  stream_config->name, storing->xid, catalog_int(storing->parts++),
				  catalog_lsn(storing->lsn), hex);
	pfree(hex);
	storing->ops.len = 0;
}

static void
store_change(Change *change, void *argument)
{
	Storing *storing = argument;

	ops_add(&storing->ops, change, false);
	if (storing->ops.len >= BLOCK_BYTES)
		store_part(storing);
}

void
spool_store(ChangeSpool *spool, const char *xid, XLogRecPtr lsn)
{
	Storing storing = {.xid = xid, .lsn = lsn};

	catalog_query("DELETE FROM cdc_bridge.binlog_prepared WHERE stream = $1 AND xid = $2",
				  stream_config->name, xid);
	initStringInfo(&storing.ops);
	spool_visit(spool, store_change, &storing);
	store_part(&storing);
}

XLogRecPtr
spool_load(ChangeSpool *spool, const char *xid)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "prepared", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	XLogRecPtr lsn = InvalidXLogRecPtr;
	JsonbContainer *row;

	Assert(spool_is_empty(spool));
	while ((row = catalog_row("SELECT lsn - '0/0' AS lsn, encode(changes, 'hex') AS changes"
							  " FROM cdc_bridge.binlog_prepared"
							  " WHERE stream = $1 AND xid = $2 AND part = $3::bigint",
							  stream_config->name, xid, catalog_int(spool->blocks_in_file))) !=
		   NULL)
	{
		const char *hex = json_get_string(row, "changes");

		lsn = json_get_int(row, "lsn");
		enlargeStringInfo(&spool->block, (int) (strlen(hex) / 2));
		spool->block.len = (int) hex_decode(hex, strlen(hex), spool->block.data);
		write_block(spool);
		spool->has_statements = true;
		spool->count++;
		MemoryContextReset(scratch);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
	return lsn;
}
