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

static BatcherHooks hooks;
static TimestampTz commit_time;
static List *unfinished;
static Size unfinished_bytes;
static bool crowded;

static Batch *filling;
static TimestampTz open_since; /* when it first had a reason to commit, or 0 */
static int changes_at_boundary; /* its size when the last transaction ended */
static Size bytes_at_boundary;

static void
open_batch(int64 number, bool is_first_piece)
{
	filling = batch_create(number);
	filling->is_first_piece = is_first_piece;
	open_since = is_first_piece ? 0 : GetCurrentTimestamp();
	bytes_at_boundary = changes_at_boundary = 0;
}

void
batcher_start(const BatcherHooks *given_hooks)
{
	hooks = *given_hooks;
	open_batch(1, true);
}

Batch *
batcher_open_batch(void)
{
	return filling;
}

List *
batcher_unfinished(void)
{
	return unfinished;
}

static Batch *
oldest_batch(void)
{
	return unfinished != NIL ? linitial(unfinished) : filling;
}

Batch *
batcher_batch(int64 number)
{
	return list_nth(unfinished, (int) (number - oldest_batch()->number));
}

void
batcher_finish(int64 last_number)
{
	while (unfinished != NIL && oldest_batch()->number <= last_number)
	{
		Batch *batch = oldest_batch();

		unfinished = list_delete_first(unfinished);
		unfinished_bytes -= batch->bytes;
		stream_status.effort += batch->continues;
		hooks.finished(batch);
		MemoryContextDelete(batch->context);
	}
}

bool
batcher_is_idle(void)
{
	return open_since == 0 && unfinished == NIL;
}

void
batcher_set_commit_time(TimestampTz time)
{
	commit_time = time;
}

TimestampTz
batcher_oldest_commit(void)
{
	ListCell *cell;

	foreach(cell, unfinished)
		if (((Batch *) lfirst(cell))->oldest_commit != 0)
			return ((Batch *) lfirst(cell))->oldest_commit;
	return filling->oldest_commit != 0 ? filling->oldest_commit : commit_time;
}

void
batcher_update_status(XLogRecPtr position)
{
	WorkerStatus *status = &stream_status;
	const List *parts = oldest_batch()->parts;

	status->oldest_unapplied = batcher_oldest_commit();
	status->current_lsn =
		batcher_is_idle() ? position : Max(status->current_lsn, status->applied_lsn);
	status->has_work = !batcher_is_idle() || commit_time != 0 || status->phase != PHASE_STREAMING;
	status->ntables = Min(list_length(parts), STATUS_MAX_TABLES);
	for (int i = 0; i < status->ntables; i++)
		status->tables[i] = ((const BatchPart *) list_nth(parts, i))->sink->relid;
}

/* For the open batch to be sealed, and for the next to fill. */
static bool
has_room(void)
{
	return unfinished == NIL ||
		   (hooks.has_room() &&
			unfinished_bytes + 2 * filling->bytes <= batch_byte_budget(&stream_config->options));
}

/* Whether the open batch has reached so many times the limit in rows or in bytes. */
static bool
open_exceeds(int times)
{
	const StreamOptions *options = &stream_config->options;

	return filling->nchanges >= times * options->batch_rows ||
		   filling->bytes >= Min(times * batch_byte_limit(options), batch_byte_budget(options) / 3);
}

static void
seal(bool continues)
{
	Batch *batch = filling;
	MemoryContext caller;

	while (!has_room())
		hooks.sleep(INT_MAX);
	batch->continues = continues;
	batch->is_full = batch_is_piece(batch) || open_exceeds(1);
	batch_merge(batch, unfinished);
	if (unfinished != NIL)
		crowded = batch->nlate * 100 > batch->nrows * CROWDED_PERCENT;

	/* Buffers grow by doubling, which the batch's own kind of context is not made for. */
	caller = MemoryContextSwitchTo(
		AllocSetContextCreate(batch->context, "cdc_bridge payload", ALLOCSET_DEFAULT_SIZES));
	hooks.send(batch);
	MemoryContextSwitchTo(TopMemoryContext);
	unfinished = lappend(unfinished, batch);
	unfinished_bytes += batch->bytes;
	MemoryContextSwitchTo(caller);

	open_batch(batch->number + 1, !continues);
	hooks.pump();
}

int64
batcher_request_commit(void)
{
	if (open_since == 0)
		open_since = GetCurrentTimestamp();
	return filling->number;
}

int64
batcher_note_addition(void)
{
	if (filling->oldest_commit == 0)
		filling->oldest_commit = commit_time;
	return batcher_request_commit();
}

/* Only a transaction, or chunk, that has by itself brought twice a batch's worth is split. */
void
batcher_make_room(void)
{
	const StreamOptions *options = &stream_config->options;

	if (filling->nchanges - changes_at_boundary >= 2 * options->batch_rows ||
		filling->bytes - bytes_at_boundary >= 2 * batch_byte_limit(options))
		seal(true);
}

void
batcher_add(const Change *change)
{
	batcher_note_addition();
	batch_add(filling, change);
}

void
batcher_add_record(const char *record)
{
	MemoryContext caller = MemoryContextSwitchTo(filling->context);

	batcher_note_addition();
	filling->records = lappend(filling->records, pstrdup(record));
	filling->bytes += 2 * strlen(record);
	MemoryContextSwitchTo(caller);
}

/* How many times its usual size the open batch may reach. */
static int
growth(void)
{
	bool thin = list_length(filling->parts) >= MANY_TABLES;

	return (crowded || thin) && unfinished != NIL ? MAX_GROWTH : 1;
}

void
batcher_boundary(void)
{
	if (!filling->is_first_piece || open_exceeds(growth()))
		seal(false);
	changes_at_boundary = filling->nchanges;
	bytes_at_boundary = filling->bytes;
}

static bool
is_due(bool caught_up)
{
	if (unfinished != NIL)
		return caught_up && has_room() &&
			   filling->nchanges >= stream_config->options.batch_rows / 4;
	return caught_up ||
		   TimestampDifferenceExceeds(open_since, GetCurrentTimestamp(), hooks.linger_ms);
}

void
batcher_flush_if_idle(bool caught_up)
{
	if (open_since != 0 && is_due(caught_up))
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
	if (open_since != 0)
		seal(false);
	while (unfinished != NIL)
		hooks.sleep(INT_MAX);
}
