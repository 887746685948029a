/*
 * writing.c
 *		Gives each change to the writer that its table takes.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "utils/snapmgr.h"

#include "from_mysql/apply/writing.h"
#include "from_mysql/tables/fitness.h"
#include "from_mysql/tables/owner.h"

/* Each open table takes memory, and a lock for each of its indexes. */
#define MAX_OPEN_TABLES 200

/* The state of the current attempt at some changes. */
typedef struct Writing
{
	uint64 attempt; /* its number */
	MemoryContext context; /* SPI's */
	List *destinations; /* that are open */
	Destination *current; /* as whose owner the process acts; or NULL */
	SavedUser saved_user;
	Findings *findings;
	bool in_source_order;
	const SourceTable *refused; /* an error now would be about this table, not about a row */
} Writing;

static Writing writing;

void
writing_begin(Findings *findings, bool in_source_order)
{
	writing.attempt++;
	writing.destinations = NIL;
	writing.current = NULL;
	writing.findings = findings;
	writing.in_source_order = in_source_order;
	writing.refused = NULL;
	PushActiveSnapshot(GetTransactionSnapshot());
	SPI_connect();
	writing.context = CurrentMemoryContext;
}

const SourceTable *
writing_refused_table(void)
{
	return writing.refused;
}

/* A table that is being copied is expected to lack rows, and to have some of a chunk already. */
static void
note_divergence(Destination *destination, XLogRecPtr lsn)
{
	if (destination->missing + destination->extra == 0 ||
		destination->table->base.stage != TABLE_STREAMING)
		return;
	if (!writing.in_source_order)
		ereport(ERROR, errcode(ERRCODE_NO_DATA_FOUND),
				errmsg("the target does not have the rows that MySQL had"));
	findings_add_divergence(writing.findings, destination->table, lsn, destination->missing,
							destination->extra);
	destination->missing = destination->extra = 0;
}

/* The next worker describes the table anew, and then merges none of its changes. */
static void
raise_outdated(const SourceTable *table)
{
	writing.refused = table;
	ereport(ERROR, errcode(ERRCODE_OPERATOR_INTERVENTION),
			errmsg("target table %s has gained a trigger or a column",
				   definition_target(table->definition)),
			errhint("The stream starts again by itself."));
}

static void
flush(void)
{
	Assert(writing.current != NULL);
	sql_flush(writing.current);
	if (writing.current->direct != NULL)
		direct_flush(writing.current->direct);
	CommandCounterIncrement();
}

static void
leave_table(void)
{
	if (writing.current == NULL)
		return;
	flush();
	owner_restore(writing.saved_user);
	writing.current = NULL;
}

Destination *
writing_turn_to(SourceTable *table)
{
	if (writing.current != NULL && writing.current->table == table)
		return writing.current;
	leave_table();
	if (table->open_in != writing.attempt)
	{
		MemoryContext caller = MemoryContextSwitchTo(writing.context);

		writing.refused = table;
		fitness_require(table);
		table->destination = destination_open(table);
		table->destination->written = &writing.findings->written;
		writing.refused = NULL;
		table->open_in = writing.attempt;
		writing.destinations = lappend(writing.destinations, table->destination);
		MemoryContextSwitchTo(caller);
	}
	writing.current = table->destination;
	writing.saved_user = owner_become(writing.current->relation->rd_rel->relowner);
	return writing.current;
}

static void
write_row(Write write, const Row *row)
{
	if (writing.current->direct != NULL &&
		(write != WRITE_DELETE || writing.current->table->batching.nkeys > 0))
		direct_write(writing.current->direct, write, row);
	else
		sql_write(writing.current, write, row);
}

/* Where the target lacks a row that is updated, the whole row is there to put it back. */
static void
write_keyed(const Change *change)
{
	if (change->new == NULL)
		write_row(WRITE_DELETE, change->old);
	else if (change->old != NULL && writing.current->direct != NULL)
		direct_move(writing.current->direct, change->old, change->new);
	else if (change->old != NULL)
		sql_move(writing.current, change->old, change->new);
	else if (change->kind == CHANGE_COPY)
		write_row(change->lenient ? WRITE_KEEP : WRITE_INSERT, change->new);
	else if (change->lenient || change->kind == CHANGE_UPDATE)
		write_row(WRITE_UPSERT, change->new);
	else
		write_row(writing.current->refuses_duplicates && !writing.in_source_order ? WRITE_INSERT
																				  : WRITE_REPLACE,
				  change->new);
}

void
writing_apply(const Op *op)
{
	const Change *change = &op->change;

	CHECK_FOR_INTERRUPTS();
	if (list_length(writing.destinations) > MAX_OPEN_TABLES)
	{
		writing_end();
		writing_begin(writing.findings, writing.in_source_order);
	}
	if (change->kind == CHANGE_STATEMENT)
	{
		if (change->mark == MARK_CASCADE)
			writing_cascade(change);
		return;
	}
	writing_turn_to(table_of(change));
	if ((writing.current->has_triggers && !op->order_matters) ||
		(writing.current->has_own_columns && !op->moves_in_place))
		raise_outdated(writing.current->table);
	if (change->table->nkeys > 0)
		write_keyed(change);
	else
	{
		if (change->old != NULL)
			write_row(WRITE_DELETE, change->old);
		if (change->new != NULL)
			write_row(WRITE_INSERT, change->new);
	}
	if (op->ordered)
	{
		flush();
		note_divergence(writing.current, change->lsn);
	}
}

/* A partition is locked only by the statement that writes it, so it may have changed till then. */
static void
require_same_partitions(const Destination *destination)
{
	const PartitionFacts *partitions = fitness_partitions(destination->table);

	if (partitions->has_triggers > destination->has_triggers ||
		partitions->has_deferrable_keys > destination->has_deferrable_keys)
		raise_outdated(destination->table);
	writing.refused = destination->table;
	fitness_require_partitions(destination->table);
	writing.refused = NULL;
}

void
writing_end(void)
{
	ListCell *cell;

	leave_table();
	foreach(cell, writing.destinations)
	{
		require_same_partitions(lfirst(cell));
		note_divergence(lfirst(cell), InvalidXLogRecPtr);
		destination_close(lfirst(cell));
	}
	SPI_finish();
	PopActiveSnapshot();
}
