/*
 * transaction.c
 *		Takes decoded transactions into the pipeline.
 */
#include "postgres.h"

#include "replication/logical.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "compat.h"
#include "core/origin_filter.h"
#include "engine/pipeline.h"
#include "engine/stream.h"
#include "engine/syncpoints.h"
#include "to_mysql/copy/copy.h"
#include "to_mysql/decode/reader.h"
#include "to_mysql/decode/spool.h"
#include "to_mysql/follow/follow.h"
#include "to_mysql/tables/admit.h"
#include "to_mysql/tables/partitions.h"
#include "to_mysql/tables/table_target.h"
#include "to_mysql/target/sessions.h"
#include "to_mysql/transaction.h"
#include "to_mysql/verify/observer.h"

#define GATE_SPINS 20

typedef struct Decoder
{
	MemoryContext change_context;
	const EchoFilter *origin_filter; /* for the changes that came from the target */

	/* Of the transaction being decoded. */
	int64 ordinal; /* of the current change, from 1 */
	int64 first_unapplied;
	bool skipping;
} Decoder;

static Decoder decoder;

static void
on_startup(LogicalDecodingContext *decoding, OutputPluginOptions *options, bool is_init)
{
	decoder.change_context =
		AllocSetContextCreate(TopMemoryContext, "cdc_bridge change", ALLOCSET_DEFAULT_SIZES);
	options->output_type = OUTPUT_PLUGIN_BINARY_OUTPUT;
	options->receive_rewrites = true;
}

/*
 * A commit can be decoded before it is visible.  Once its lock is free it is, so every snapshot
 * that the copier takes sees all that we had decoded when we asked for it.
 */
static void
wait_until_visible(TransactionId xid)
{
	int attempts = 0;

	for (; !try_xact_lock_wait(xid); attempts++)
	{
		if (attempts < GATE_SPINS)
		{
			pg_usleep(20);
			continue;
		}
		if (attempts == GATE_SPINS + 100)
			stream_set_waiting(
				WAIT_FOR_SOURCE,
				psprintf("source transaction %u, which has not finished committing", xid));
		batcher_flush_if_idle(true);
		pipeline_sleep(attempts < GATE_SPINS + 100 ? 1 : 50);
	}
	if (attempts > GATE_SPINS)
		stream_set_waiting(WAIT_FOR_SOURCE, NULL);
}

static void
on_begin(LogicalDecodingContext *decoding, ReorderBufferTXN *txn)
{
	const Checkpoint *position = pipeline_position();

	wait_until_visible(txn->xid);
	if (txn->final_lsn == status_isolated_lsn())
		batcher_drain();
	if (position->ordinal == 0)
		syncpoints_before_transaction(txn->xact_time.commit_time);
	decoder.ordinal = 0;
	decoder.first_unapplied = position->lsn == txn->final_lsn ? Max(position->ordinal, 1) : 1;
	decoder.skipping = stream_skips(txn->final_lsn);
	pipeline_begin(txn->xact_time.commit_time);
	pipeline_set_ordinal(txn->final_lsn, decoder.first_unapplied);
}

static void
on_commit(LogicalDecodingContext *decoding, ReorderBufferTXN *txn, XLogRecPtr commit_lsn)
{
	pipeline_set_ordinal(txn->final_lsn, decoder.ordinal + 1);
	if (rbtxn_has_catalog_changes(txn))
		follow_commit();
	pipeline_end(txn->end_lsn);
	if (txn->final_lsn == status_isolated_lsn())
		batcher_drain();
}

/* Counts a change; returns false if the target has it already. */
static bool
next_change(void)
{
	pipeline_tick();
	if (++decoder.ordinal < decoder.first_unapplied)
		return false;
	pipeline_set_ordinal(pipeline_position()->lsn, decoder.ordinal);
	return true;
}

/* The table whose target needs this leaf's changes, with the leaf mapped to it; or NULL. */
static Table *
table_wanting(const ReorderBufferTXN *txn, Relation relation, Leaf *leaf, XLogRecPtr lsn)
{
	Table *table = table_find(leaf->owner);

	if (table == NULL || table->base.stage == TABLE_PENDING)
		return NULL;
	if (leaf->rewrites)
	{
		follow_rewrite(table);
		return NULL;
	}
	if ((!table->shape_verified || (table->shape_suspect && rbtxn_has_catalog_changes(txn))) &&
		!follow_before_row(table, lsn))
		return NULL;
	if (table->base.stage == TABLE_PENDING || table_bound(table) == NULL)
		return NULL;
	leaf_map(leaf, table, relation);
	return leaf->in_shape ? table : NULL;
}

static void
fail_without_identity(const Table *table, Relation relation, const Change *change)
{
	const char *leaf_name = quote_qualified_identifier(
		get_namespace_name(RelationGetNamespace(relation)), RelationGetRelationName(relation));

	stream_prepare_failure(table->base.id, change->lsn);
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("the %s on table %s at %X/%X does not say which row it changed, because the "
				   "table has no replica identity%s",
				   change->kind == CHANGE_UPDATE ? "UPDATE" : "DELETE", leaf_name,
				   LSN_FORMAT_ARGS(change->lsn),
				   table->shape->row_filter ? " that covers its key and its row filter" : ""),
			errhint("ALTER TABLE %s REPLICA IDENTITY FULL; %s", leaf_name,
					stream_call("resync", table->shape->name)));
}

/*
 * Encodes the rows of a change.  An update becomes an insert or a delete if one of its rows fails
 * the row filter or is set aside; but a row that keeps its key stays as it was.  Returns false if
 * nothing is left of the change.
 */
static bool
encode_change(Change *change, const Leaf *leaf, bool has_old, bool has_new)
{
	const BatchTable *batching = change->table;
	const Row *old = NULL;
	const Row *new = NULL;
	bool arrives =
		has_new && leaf_accepts(leaf, &leaf->new) && admit_new_row(change, &leaf->new, &new);
	bool leaves =
		has_old && leaf_accepts(leaf, &leaf->old) && admit_old_row(change, &leaf->old, &old);

	change->new = arrives ? new : NULL;
	if (leaves && new != NULL && batching->nkeys > 0 &&
		row_keys_equal(old, new, batching->keys, batching->nkeys))
		return arrives;
	change->old = leaves ? old : NULL;
	if (has_old && arrives != leaves)
		change->kind = arrives ? CHANGE_INSERT : CHANGE_DELETE;
	return arrives || leaves;
}

static ChangeKind
kind_of(const DecodedRow *decoded)
{
	if (decoded->action == REORDER_BUFFER_CHANGE_INSERT)
		return CHANGE_INSERT;
	return decoded->action == REORDER_BUFFER_CHANGE_UPDATE ? CHANGE_UPDATE : CHANGE_DELETE;
}

static void
take_row(const ReorderBufferTXN *txn, Relation relation, const DecodedRow *decoded)
{
	Leaf *leaf = leaf_find(relation);
	Table *table = table_wanting(txn, relation, leaf, decoded->lsn);
	HeapTuple old = decoded->old;
	HeapTuple new = decoded->new;
	Change change = {.kind = kind_of(decoded), .lsn = txn->final_lsn, .ordinal = decoder.ordinal};

	if (table == NULL || (table->uncopied != NIL && copy_will_bring(table, leaf->relid)) ||
		!follow_row_types(table, decoded->lsn))
		return;
	change.table = &table->bound->batching;
	if (old != NULL)
		leaf_read_old(leaf, relation, old);
	if (new != NULL)
		leaf_read_new(leaf, relation, new, old != NULL);

	if (decoder.skipping)
		admit_record_skipped(&change, new ? &leaf->new : old ? &leaf->old : NULL);
	else if (change.kind != CHANGE_INSERT && !leaf->logs_old_rows)
		fail_without_identity(table, relation, &change);
	else if (!encode_change(&change, leaf, old != NULL, new != NULL))
		return;
	else if (change.kind == CHANGE_INSERT && change.new->partial)
		table_require_copy(table, "a row entered it with a large value that the WAL does not hold");
	else if (table->uncopied != NIL && linitial_oid(table->uncopied) == leaf->relid)
		copy_take_change(table, &change, txn->xid, leaf);
	else
	{
		observers_note(&change, txn->xid);
		pipeline_add(&change);
	}
}

static void
on_row(const ReorderBufferTXN *txn, Relation relation, const DecodedRow *decoded)
{
	MemoryContext caller;

	if (!next_change())
		return;
	caller = MemoryContextSwitchTo(decoder.change_context);
	if (!origin_filter_matches(decoded->origin_id, decoder.origin_filter))
		take_row(txn, relation, decoded);
	MemoryContextSwitchTo(caller);
	MemoryContextReset(decoder.change_context);
}

void
transaction_start(void)
{
	const char *database = result_cell(target_query(ORIGIN_DATABASE_QUERY), 0, 0);

	decoder.origin_filter = origin_filter_create(database, stream_config->id);
}

static void
on_change(LogicalDecodingContext *decoding, ReorderBufferTXN *txn, Relation relation,
		  ReorderBufferChange *change)
{
	DecodedRow decoded = decoded_row(change);

	on_row(txn, relation, &decoded);
}

static void
on_spooled_commit(LogicalDecodingContext *decoding, ReorderBufferTXN *txn, XLogRecPtr commit_lsn)
{
	spool_require_replayable(txn);
	reader_open_catalogs();
	on_begin(decoding, txn);
	spool_replay(txn, on_row);
	on_commit(decoding, txn, commit_lsn);
	reader_close_catalogs();
}

/* Truncates those of the leaves that are the first one's table's, and takes them off the lists. */
static void
truncate_next_table(const ReorderBufferTXN *txn, List **owners, List **relids)
{
	Table *table = table_find(linitial_oid(*owners));
	Oid owner = linitial_oid(*owners);
	List *emptied = NIL;

	for (int i = list_length(*owners) - 1; i >= 0; i--)
		if (list_nth_oid(*owners, i) == owner)
		{
			emptied = lappend_oid(emptied, list_nth_oid(*relids, i));
			*owners = list_delete_nth_cell(*owners, i);
			*relids = list_delete_nth_cell(*relids, i);
		}
	if (table == NULL || table->base.stage == TABLE_PENDING || table_bound(table) == NULL)
		return;
	if (decoder.skipping)
		admit_record_skipped(&(Change){.table = &table->bound->batching,
									   .kind = CHANGE_STATEMENT,
									   .lsn = txn->final_lsn,
									   .ordinal = decoder.ordinal},
							 NULL);
	else
		partitions_empty(table, emptied);
}

static void
on_truncate(LogicalDecodingContext *decoding, ReorderBufferTXN *txn, int count,
			Relation relations[], ReorderBufferChange *decoded)
{
	List *owners = NIL;
	List *relids = NIL;
	MemoryContext caller;

	if (!next_change())
		return;
	caller = MemoryContextSwitchTo(decoder.change_context);

	/* Following a schema change may commit, which must not happen with half of this applied. */
	for (int i = 0; i < count; i++)
	{
		const Table *table =
			table_wanting(txn, relations[i], leaf_find(relations[i]), decoded->lsn);

		if (table != NULL)
		{
			owners = lappend_oid(owners, table->base.id);
			relids = lappend_oid(relids, RelationGetRelid(relations[i]));
		}
	}
	while (owners != NIL)
		truncate_next_table(txn, &owners, &relids);
	MemoryContextSwitchTo(caller);
	MemoryContextReset(decoder.change_context);
}

const OutputPluginCallbacks transaction_callbacks = {.startup_cb = on_startup,
													 .begin_cb = on_begin,
													 .change_cb = on_change,
													 .truncate_cb = on_truncate,
													 .commit_cb = on_commit,
													 .stream_start_cb = spool_block,
													 .stream_stop_cb = spool_block,
													 .stream_change_cb = spool_change,
													 .stream_abort_cb = spool_abort,
													 .stream_commit_cb = on_spooled_commit};
