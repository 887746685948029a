/*
 * batcher.c
 *		Keeps the open batch and the unfinished ones, and decides when the open one is sealed.
 *
 * A batch ends between source transactions: at once if the target is idle and there is no more to
 * read, otherwise when it is full.  So batches grow only under load.  A transaction that overfills
 * a batch goes out in pieces, which share one target transaction.
 *
 * Where batches keep waiting for each other's rows, more connections gain nothing, but a larger
 * batch saves the target those rows altogether.  Where a batch is spread over many tables, a larger
 * one saves statements.  Both kinds may grow many times over while the target is busy.
 */
#include "postgres.h"

#include <limits.h>

#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "engine/batcher.h"
#include "engine/stream.h"

#define CROWDED_PERCENT 5 /* of a batch's rows had to wait */
#define MANY_TABLES 64
#define MAX_GROWTH 16

typedef struct Batcher
{
	BatcherHooks hooks;
	TimestampTz commit_time; /* of the source transaction that is being read; or 0 */

	List *unfinished;
	Size unfinished_bytes;
	bool is_crowded; /* the last batch that had others before it waited for many of their rows */
	int64 finished_number;
	int64 committed_number;

	Batch *open;
	TimestampTz open_since; /* when it first had a reason to commit; or 0 */
	int changes_at_boundary; /* its size when the last transaction ended */
	Size bytes_at_boundary;
} Batcher;

static void
open_batch(int64 number, bool is_first_piece)
{
	Batcher *batcher = stream_parts.batcher;

	batcher->open = batch_create(number);
	batcher->open->is_first_piece = is_first_piece;
	batcher->open_since = is_first_piece ? 0 : GetCurrentTimestamp();
	batcher->bytes_at_boundary = batcher->changes_at_boundary = 0;
}

void
batcher_start(const BatcherHooks *given_hooks)
{
	stream_parts.batcher = MemoryContextAllocZero(TopMemoryContext, sizeof(Batcher));
	stream_parts.batcher->hooks = *given_hooks;
	open_batch(1, true);
}

Batch *
batcher_open_batch(void)
{
	return stream_parts.batcher->open;
}

List *
batcher_unfinished(void)
{
	return stream_parts.batcher->unfinished;
}

static Batch *
oldest_batch(void)
{
	Batcher *batcher = stream_parts.batcher;

	return batcher->unfinished != NIL ? linitial(batcher->unfinished) : batcher->open;
}

Batch *
batcher_batch(int64 number)
{
	Assert(number > stream_parts.batcher->finished_number && number < batcher_open_batch()->number);
	return list_nth(stream_parts.batcher->unfinished, (int) (number - oldest_batch()->number));
}

void
batcher_finish(int64 last_number)
{
	Batcher *batcher = stream_parts.batcher;

	while (batcher->unfinished != NIL && oldest_batch()->number <= last_number)
	{
		Batch *batch = oldest_batch();

		Assert(batch->number == batcher->finished_number + 1);
		batcher->unfinished = list_delete_first(batcher->unfinished);
		batcher->unfinished_bytes -= batch->bytes;
		stream_status.effort += batch->continues;
		batcher->finished_number = batch->number;
		if (!batch->continues)
			batcher->committed_number = batch->number;
		batcher->hooks.finished(batch);
		MemoryContextDelete(batch->context);
	}
	Assert(batcher->unfinished != NIL || batcher->unfinished_bytes == 0);
}

bool
batcher_is_idle(void)
{
	return stream_parts.batcher->open_since == 0 && stream_parts.batcher->unfinished == NIL;
}

bool
batcher_has_committed(int64 number)
{
	return number <= stream_parts.batcher->committed_number;
}

bool
batcher_has_uncommitted_pieces(void)
{
	return stream_parts.batcher->finished_number > stream_parts.batcher->committed_number;
}

void
batcher_set_commit_time(TimestampTz time)
{
	stream_parts.batcher->commit_time = time;
}

TimestampTz
batcher_oldest_commit(void)
{
	Batcher *batcher = stream_parts.batcher;
	ListCell *cell;

	foreach(cell, batcher->unfinished)
		if (((Batch *) lfirst(cell))->oldest_commit != 0)
			return ((Batch *) lfirst(cell))->oldest_commit;
	return batcher->open->oldest_commit != 0 ? batcher->open->oldest_commit : batcher->commit_time;
}

void
batcher_update_status(XLogRecPtr position)
{
	WorkerStatus *status = &stream_status;
	const List *parts = oldest_batch()->parts;

	status->oldest_unapplied = batcher_oldest_commit();
	status->current_lsn =
		batcher_is_idle() ? position : Max(status->current_lsn, status->applied_lsn);
	status->has_work = !batcher_is_idle() || stream_parts.batcher->commit_time != 0 ||
					   status->phase != PHASE_STREAMING;
	status->ntables = Min(list_length(parts), STATUS_MAX_TABLES);
	for (int i = 0; i < status->ntables; i++)
		status->tables[i] = ((const BatchPart *) list_nth(parts, i))->table->id;
}

/* For the open batch to be sealed, and for the next to fill. */
static bool
has_room(void)
{
	Batcher *batcher = stream_parts.batcher;

	return batcher->unfinished == NIL ||
		   (batcher->hooks.has_room() && batcher->unfinished_bytes + 2 * batcher->open->bytes <=
											 batch_byte_budget(&stream_config->options));
}

/* Whether the open batch has reached so many times the limit in rows or in bytes. */
static bool
open_exceeds(int times)
{
	Batcher *batcher = stream_parts.batcher;
	const StreamOptions *options = &stream_config->options;

	return batcher->open->nchanges >= times * options->batch_rows ||
		   batcher->open->bytes >=
			   Min(times * batch_byte_limit(options), batch_byte_budget(options) / 3);
}

static void
seal(bool continues)
{
	Batcher *batcher = stream_parts.batcher;
	Batch *batch = batcher->open;
	MemoryContext caller;

	while (!has_room())
		batcher->hooks.sleep(INT_MAX);
	Assert(batch == batcher->open); /* nothing that runs during a wait seals a batch */
	batch->continues = continues;
	batch->is_full = batch_is_piece(batch) || open_exceeds(1);
	batch_merge(batch, batcher->unfinished);
	if (batcher->unfinished != NIL)
		batcher->is_crowded = batch->nlate * 100 > batch->nrows * CROWDED_PERCENT;

	/* Buffers grow by doubling, which the batch's own kind of context is not made for. */
	caller = MemoryContextSwitchTo(
		AllocSetContextCreate(batch->context, "cdc_bridge payload", ALLOCSET_DEFAULT_SIZES));
	batcher->hooks.send(batch);
	MemoryContextSwitchTo(TopMemoryContext);
	batcher->unfinished = lappend(batcher->unfinished, batch);
	batcher->unfinished_bytes += batch->bytes;
	MemoryContextSwitchTo(caller);

	open_batch(batch->number + 1, !continues);
	batcher->hooks.pump();
}

int64
batcher_request_commit(void)
{
	Batcher *batcher = stream_parts.batcher;

	if (batcher->open_since == 0)
		batcher->open_since = GetCurrentTimestamp();
	return batcher->open->number;
}

int64
batcher_note_addition(void)
{
	Batcher *batcher = stream_parts.batcher;

	batcher->open->has_data = true;
	if (batcher->open->oldest_commit == 0)
		batcher->open->oldest_commit = batcher->commit_time;
	return batcher_request_commit();
}

/* Only a transaction, or chunk, that has by itself brought twice a batch's worth is split. */
void
batcher_make_room(void)
{
	Batcher *batcher = stream_parts.batcher;
	const StreamOptions *options = &stream_config->options;

	if (batcher->open->nchanges - batcher->changes_at_boundary >= 2 * options->batch_rows ||
		batcher->open->bytes - batcher->bytes_at_boundary >= 2 * batch_byte_limit(options))
		seal(true);
}

void
batcher_add(const Change *change)
{
	batcher_note_addition();
	batch_add(stream_parts.batcher->open, change);
}

void
batcher_add_record(const char *record)
{
	Batcher *batcher = stream_parts.batcher;
	MemoryContext caller = MemoryContextSwitchTo(batcher->open->context);

	batcher_note_addition();
	batcher->open->records = lappend(batcher->open->records, pstrdup(record));
	batcher->open->bytes += 2 * strlen(record);
	MemoryContextSwitchTo(caller);
}

/* How many times its usual size the open batch may reach. */
static int
growth(void)
{
	Batcher *batcher = stream_parts.batcher;
	bool thin = list_length(batcher->open->parts) >= MANY_TABLES;

	return (batcher->is_crowded || thin) && batcher->unfinished != NIL ? MAX_GROWTH : 1;
}

void
batcher_boundary(void)
{
	Batcher *batcher = stream_parts.batcher;

	if (!batcher->open->is_first_piece || open_exceeds(growth()))
		seal(false);
	batcher->changes_at_boundary = batcher->open->nchanges;
	batcher->bytes_at_boundary = batcher->open->bytes;
}

static bool
is_due(bool caught_up)
{
	Batcher *batcher = stream_parts.batcher;

	if (batcher->unfinished != NIL)
		return caught_up && has_room() &&
			   batcher->open->nchanges >= stream_config->options.batch_rows / 4;
	return caught_up || TimestampDifferenceExceeds(batcher->open_since, GetCurrentTimestamp(),
												   batcher->hooks.linger_ms);
}

void
batcher_flush_if_idle(bool caught_up)
{
	if (stream_parts.batcher->open_since != 0 && is_due(caught_up))
		seal(false);
}

void
batcher_flush_if_full(void)
{
	if (open_exceeds(1))
		seal(false);
}

void
batcher_flush(void)
{
	seal(false);
}

void
batcher_drain(void)
{
	Batcher *batcher = stream_parts.batcher;

	if (batcher->open_since != 0)
		seal(false);
	while (batcher->unfinished != NIL)
		batcher->hooks.sleep(INT_MAX);
	Assert(!batcher_has_uncommitted_pieces());
}
