/*
 * writing.c
 *		Gives each change to the writer that its table takes.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "utils/snapmgr.h"

#include "from_mysql/apply/writing.h"
#include "from_mysql/tables/owner.h"

/* Each open table takes memory, and a lock for each of its indexes. */
#define MAX_OPEN_TABLES 200

static uint64 attempt;
static MemoryContext attempt_context; /* SPI's */
static List *destinations;
static Destination *current;
static SavedUser saved_user;

void
writing_begin(void)
{
	attempt++;
	destinations = NIL;
	current = NULL;
	PushActiveSnapshot(GetTransactionSnapshot());
	SPI_connect();
	attempt_context = CurrentMemoryContext;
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

		table->destination = destination_open(table);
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
	if (current->direct != NULL && (write != WRITE_DELETE || current->table->sink.nkeys > 0))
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
	else
		write_row(change->lenient || change->kind == CHANGE_UPDATE ? WRITE_UPSERT : WRITE_INSERT,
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
		writing_begin();
	}
	if (change->kind == CHANGE_STATEMENT)
	{
		if (change->ordinal >= 0)
			writing_cascade(change);
		return;
	}
	writing_turn_to(table_of(change));
	if (change->sink->nkeys > 0)
		write_keyed(change);
	else
	{
		if (change->old != NULL)
			write_row(WRITE_DELETE, change->old);
		if (change->new != NULL)
			write_row(WRITE_INSERT, change->new);
	}
	if (op->ordered)
		flush();
}

void
writing_end(void)
{
	ListCell *cell;

	leave_table();
	foreach(cell, destinations)
		destination_close(lfirst(cell));
	SPI_finish();
	PopActiveSnapshot();
}
