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

static uint64 attempt;
static MemoryContext attempt_context; /* SPI's */
static List *destinations;
static Destination *current;
static SavedUser saved_user;

static struct
{
	Findings *findings;
	bool in_source_order;
	const SourceTable *refused;
} checks;

void
writing_begin(Findings *findings, bool in_source_order)
{
	attempt++;
	destinations = NIL;
	current = NULL;
	checks.findings = findings;
	checks.in_source_order = in_source_order;
	checks.refused = NULL;
	PushActiveSnapshot(GetTransactionSnapshot());
	SPI_connect();
	attempt_context = CurrentMemoryContext;
}

const SourceTable *
writing_refused_table(void)
{
	return checks.refused;
}

/* A table that is being copied is expected to lack rows, and to have some of a chunk already. */
static void
note_divergence(Destination *destination, XLogRecPtr lsn)
{
	if (destination->missing + destination->extra == 0 ||
		destination->table->base.stage != TABLE_STREAMING)
		return;
	if (!checks.in_source_order)
		ereport(ERROR, errcode(ERRCODE_NO_DATA_FOUND),
				errmsg("the target does not have the rows that MySQL had"));
	findings_add_divergence(checks.findings, destination->table, lsn, destination->missing,
							destination->extra);
	destination->missing = destination->extra = 0;
}

/* The next worker describes the table anew, and then merges none of its changes. */
static void
raise_outdated(const SourceTable *table)
{
	checks.refused = table;
	ereport(ERROR, errcode(ERRCODE_OPERATOR_INTERVENTION),
			errmsg("target table %s has gained a trigger or a column",
				   definition_target(table->definition)),
			errhint("The stream starts again by itself."));
}

static void
flush(void)
{
	sql_flush(current);
	if (current->direct != NULL)
		direct_flush(current->direct);
	CommandCounterIncrement();
}

static void
leave_table(void)
{
	if (current == NULL)
		return;
	flush();
	owner_restore(saved_user);
	current = NULL;
}

Destination *
writing_turn_to(SourceTable *table)
{
	if (current != NULL && current->table == table)
		return current;
	leave_table();
	if (table->open_in != attempt)
	{
		MemoryContext caller = MemoryContextSwitchTo(attempt_context);

		checks.refused = table;
		fitness_require(table);
		table->destination = destination_open(table);
		table->destination->written = &checks.findings->written;
		checks.refused = NULL;
		table->open_in = attempt;
		destinations = lappend(destinations, table->destination);
		MemoryContextSwitchTo(caller);
	}
	current = table->destination;
	saved_user = owner_become(current->relation->rd_rel->relowner);
	return current;
}

static void
write_row(Write write, const Row *row)
{
	if (current->direct != NULL && (write != WRITE_DELETE || current->table->batching.nkeys > 0))
		direct_write(current->direct, write, row);
	else
		sql_write(current, write, row);
}

/* Where the target lacks a row that is updated, the whole row is there to put it back. */
static void
write_keyed(const Change *change)
{
	if (change->new == NULL)
		write_row(WRITE_DELETE, change->old);
	else if (change->old != NULL && current->direct != NULL)
		direct_move(current->direct, change->old, change->new);
	else if (change->old != NULL)
		sql_move(current, change->old, change->new);
	else if (change->kind == CHANGE_COPY)
		write_row(change->lenient ? WRITE_KEEP : WRITE_INSERT, change->new);
	else if (change->lenient || change->kind == CHANGE_UPDATE)
		write_row(WRITE_UPSERT, change->new);
	else
		write_row(current->refuses_duplicates && !checks.in_source_order ? WRITE_INSERT
																		 : WRITE_REPLACE,
				  change->new);
}

void
writing_apply(const Op *op)
{
	const Change *change = &op->change;

	CHECK_FOR_INTERRUPTS();
	if (list_length(destinations) > MAX_OPEN_TABLES)
	{
		writing_end();
		writing_begin(checks.findings, checks.in_source_order);
	}
	if (change->kind == CHANGE_STATEMENT)
	{
		if (change->mark == MARK_CASCADE)
			writing_cascade(change);
		return;
	}
	writing_turn_to(table_of(change));
	if ((current->has_triggers && !op->order_matters) ||
		(current->has_own_columns && !op->moves_in_place))
		raise_outdated(current->table);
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
		note_divergence(current, change->lsn);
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
	checks.refused = destination->table;
	fitness_require_partitions(destination->table);
	checks.refused = NULL;
}

void
writing_end(void)
{
	ListCell *cell;

	leave_table();
	foreach(cell, destinations)
	{
		require_same_partitions(lfirst(cell));
		note_divergence(lfirst(cell), InvalidXLogRecPtr);
		destination_close(lfirst(cell));
	}
	SPI_finish();
	PopActiveSnapshot();
}
