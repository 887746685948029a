/*
 * pipeline.c
 *		Gathers changes into batches, and decides when one goes to the target.
 *
 * A batch ends between source transactions: at once if the target is idle and there is no more to
 * read, otherwise when it is full.  So batches grow only under load.  A transaction that overfills
 * a batch goes out in pieces, which share one target transaction.
 *
 * Where batches keep waiting for each other's rows, more connections gain nothing, but a larger
 * batch saves the target those rows altogether.  So such crowded batches may grow many times over.
 */
#include "postgres.h"

#include <limits.h>

#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "to_mysql/apply/lanes.h"
#include "to_mysql/apply/pipeline.h"
#include "to_mysql/apply/render.h"
#include "to_mysql/target/rejected.h"
#include "to_mysql/target/sessions.h"

#define CROWDED_PERCENT 5 /* of a batch's rows had to wait */
#define CROWDED_GROWTH 16
#define LINGER_MS 20 /* how long a batch waits for more while the target is idle */

static PipelineHooks hooks;
static Watermark position;
static Watermark committed;
static TimestampTz commit_time; /* of the transaction being read, or 0 */
static Size sealed_bytes;
static bool crowded;

static Delivery *filling;
static TimestampTz open_since; /* when it first had a reason to commit, or 0 */
static Size open_record_bytes;
static int changes_at_boundary; /* its size when the last transaction ended */
static Size bytes_at_boundary;
static bool carries_data; /* something was added since data_lsn was set */

static int64 committed_batch;
static int64 finished_batch;
static bool uncommitted_records;

static void
open_batch(int64 number, bool is_first_piece)
{
	Batch *batch = batch_create(number);

	filling = MemoryContextAllocZero(batch->context, sizeof(Delivery));
	filling->batch = batch;
	filling->is_first_piece = is_first_piece;
	open_since = is_first_piece ? 0 : GetCurrentTimestamp();
	open_record_bytes = bytes_at_boundary = changes_at_boundary = 0;
}

static void
finish_delivery(Delivery *delivery)
{
	finished_batch = delivery->batch->number;
	uncommitted_records |= delivery->records != NIL || delivery->sifted_records != NIL;
	sealed_bytes -= delivery->batch->bytes;
	hooks.finished(delivery->batch);
	if (delivery->continues)
		stream_status.effort++;
	else
	{
		committed_batch = finished_batch;
		committed = delivery->watermark;
		stream_status.applied_lsn = delivery->watermark.lsn;
		stream_status.commits++;
		if (uncommitted_records)
			rejected_note_commit();
		uncommitted_records = false;
	}
	MemoryContextDelete(delivery->batch->context);
}

void
pipeline_start(const Watermark *watermark, const PipelineHooks *given_hooks)
{
	hooks = *given_hooks;
	position = committed = *watermark;
	stream_status.applied_lsn = stream_status.current_lsn = watermark->lsn;
	session_idle_hook = lanes_pump;
	lanes_start(finish_delivery);
	open_batch(1, true);
}

Size
pipeline_batch_bytes(void)
{
	return batch_byte_limit(&stream_config->options);
}

bool
pipeline_is_idle(void)
{
	return open_since == 0 && lanes_deliveries() == NIL;
}

int64
pipeline_committed_batch(void)
{
	return committed_batch;
}

bool
pipeline_has_uncommitted_pieces(void)
{
	return finished_batch > committed_batch;
}

const Watermark *
pipeline_position(void)
{
	return &position;
}

const Watermark *
pipeline_committed(void)
{
	return &committed;
}

Schedule *
pipeline_schedule(void)
{
	return &position.schedule;
}

TimestampTz
pipeline_oldest_commit(void)
{
	ListCell *cell;

	foreach(cell, lanes_deliveries())
		if (((Delivery *) lfirst(cell))->oldest_commit != 0)
			return ((Delivery *) lfirst(cell))->oldest_commit;
	return filling->oldest_commit != 0 ? filling->oldest_commit : commit_time;
}

static void
update_status(void)
{
	const Delivery *oldest = lanes_deliveries() ? linitial(lanes_deliveries()) : filling;

	stream_status.oldest_unapplied = pipeline_oldest_commit();
	stream_status.current_lsn = pipeline_is_idle()
									? position.lsn
									: Max(stream_status.current_lsn, stream_status.applied_lsn);
	stream_status.has_work =
		!pipeline_is_idle() || commit_time != 0 || stream_status.phase != PHASE_STREAMING;
	batch_list_tables(oldest->batch, &stream_status);
}

void
pipeline_pump(void)
{
	lanes_pump();
	update_status();
	stream_publish();
}

void
pipeline_sleep(long timeout_ms)
{
	connection_sleep(lanes_deliveries() ? Min(timeout_ms, lanes_timeout()) : timeout_ms);
	pipeline_pump();
}

void
pipeline_tick(void)
{
	static uint32 ticks;

	if (++ticks % 32 != 0)
		return;
	if (ticks % 8192 == 0 && lanes_deliveries() == NIL)
		stream_status.effort++;
	if (ticks % 8192 == 0 || lanes_need_pump())
		pipeline_pump();
}

static void
render_delivery(Delivery *delivery)
{
	List *earlier = NIL;
	ListCell *cell;

	foreach(cell, lanes_deliveries())
		earlier = lappend(earlier, ((Delivery *) lfirst(cell))->batch);
	batch_merge(delivery->batch, earlier);
	if (earlier != NIL)
		crowded = delivery->batch->nlate * 100 > delivery->batch->nrows * CROWDED_PERCENT;

	writer_init(&delivery->early);
	writer_init(&delivery->late);
	writer_init(&delivery->ending);
	if (!delivery->is_first_piece)
		writer_add(&delivery->early, "SAVEPOINT piece", false);
	render_batch(delivery->batch, &delivery->early, &delivery->late);
	if (delivery->continues)
		return;
	hooks.sealing(&delivery->ending);
	watermark_write(&delivery->ending, &delivery->watermark);
	writer_add(&delivery->ending, "COMMIT", true);
}

/* For the open batch to be sealed, and for the next to fill. */
static bool
has_room(void)
{
	return lanes_deliveries() == NIL ||
		   (lanes_have_room() &&
			sealed_bytes + 2 * filling->batch->bytes <= batch_byte_budget(&stream_config->options));
}

static void
seal(bool continues)
{
	Delivery *delivery = filling;
	MemoryContext caller;

	while (!has_room())
		pipeline_sleep(INT_MAX);

	/* Within a transaction, its commit record counts as written. */
	if (carries_data)
		position.data_lsn = Max(position.data_lsn, position.lsn + (position.ordinal > 0));
	carries_data = continues;
	delivery->continues = continues;
	delivery->watermark = position;

	/* Statements grow by doubling, which the batch's own kind of context is not made for. */
	caller = MemoryContextSwitchTo(AllocSetContextCreate(
		delivery->batch->context, "cdc_bridge statements", ALLOCSET_DEFAULT_SIZES));
	render_delivery(delivery);
	MemoryContextSwitchTo(caller);

	open_batch(delivery->batch->number + 1, !continues);
	sealed_bytes += delivery->batch->bytes;
	lanes_add(delivery);
	pipeline_pump();
}

static bool
open_exceeds(int times)
{
	return batch_exceeds(filling->batch, &stream_config->options, open_record_bytes, times);
}

/* How many times its usual size the open batch may reach. */
static int
growth(void)
{
	return crowded && filling->is_first_piece && lanes_deliveries() != NIL ? CROWDED_GROWTH : 1;
}

/* Whether the current transaction, or chunk, has by itself brought twice a batch's worth. */
static bool
is_overfilled(void)
{
	return filling->batch->nchanges - changes_at_boundary >=
			   2 * stream_config->options.batch_rows ||
		   filling->batch->bytes + open_record_bytes - bytes_at_boundary >=
			   2 * pipeline_batch_bytes();
}

int64
pipeline_request_commit(void)
{
	if (open_since == 0)
		open_since = GetCurrentTimestamp();
	return filling->batch->number;
}

int64
pipeline_request_state_commit(void)
{
	carries_data = true;
	if (filling->oldest_commit == 0)
		filling->oldest_commit = commit_time;
	return pipeline_request_commit();
}

void
pipeline_store_past(XLogRecPtr lsn)
{
	if (committed.lsn < lsn && position.lsn >= lsn && pipeline_is_idle())
		pipeline_request_commit();
}

static void
make_room(void)
{
	if (is_overfilled())
		seal(true);
	pipeline_request_state_commit();
}

void
pipeline_add(const Change *change)
{
	make_room();
	batch_add(filling->batch, change);
}

void
pipeline_add_record(const char *record)
{
	MemoryContext caller;

	make_room();
	caller = MemoryContextSwitchTo(filling->batch->context);
	filling->records = lappend(filling->records, pstrdup(record));
	open_record_bytes += strlen(record);
	MemoryContextSwitchTo(caller);
}

void
pipeline_retire(MemoryContext context)
{
	MemoryContextSetParent(context, filling->batch->context);
}

void
pipeline_begin(XLogRecPtr commit_lsn, TimestampTz time, int64 first_ordinal)
{
	position.lsn = commit_lsn;
	position.ordinal = first_ordinal;
	commit_time = time;
}

void
pipeline_set_ordinal(int64 next_ordinal)
{
	position.ordinal = Max(position.ordinal, next_ordinal);
}

void
pipeline_end(XLogRecPtr end_lsn)
{
	position.ordinal = 0;
	commit_time = 0;
	pipeline_advance(end_lsn);
}

void
pipeline_advance(XLogRecPtr lsn)
{
	if (position.ordinal == 0)
		position.lsn = Max(position.lsn, lsn);
	if (open_exceeds(growth()) || !filling->is_first_piece)
		seal(false);
	changes_at_boundary = filling->batch->nchanges;
	bytes_at_boundary = filling->batch->bytes + open_record_bytes;
}

void
pipeline_flush_if_idle(bool caught_up)
{
	bool idle = lanes_deliveries() == NIL;

	if (open_since == 0)
		return;
	if (caught_up
			? idle ||
				  (has_room() && filling->batch->nchanges >= stream_config->options.batch_rows / 4)
			: idle && TimestampDifferenceExceeds(open_since, GetCurrentTimestamp(), LINGER_MS))
		seal(false);
}

void
pipeline_flush_if_full(void)
{
	if (open_exceeds(1))
		seal(false);
}

void
pipeline_drain(void)
{
	if (open_since != 0)
		seal(false);
	while (lanes_deliveries() != NIL)
		pipeline_sleep(INT_MAX);
}
