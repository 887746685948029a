/*
 * follow.c
 *		Keeps the stream's tables and their shapes in step with the catalogs.
 *
 * A shape is a table's columns, key and partitions, with the names and types that they have at the
 * target.  There is no event trigger and no DDL text.  Decoding replays each transaction's cache
 * invalidations, which say which tables to look at.  Each is described under the historic snapshot,
 * and compared with its shape on record.  A table is in one of these states:
 *
 *   current     its shape is the catalogs' as of the change being decoded
 *   suspect     an invalidation has named it; it is described again before its next row, and at
 *               the end of the transaction
 *   in trouble  it cannot be streamed as described, or needs a name that another table has
 *
 * For example, take BEGIN; INSERT INTO t; ALTER TABLE t ADD c int; INSERT INTO t; COMMIT.  The
 * first row goes into the batch.  The ALTER makes t suspect.  Before the second row t is described,
 * and reshape.c finds the new column.  It commits the first row, since MySQL commits around DDL
 * anyway, and alters the target.  The second row is encoded by the new shape.  At the COMMIT t is
 * described once more, and nothing differs.
 *
 * A table in trouble may have been mended or dropped further on in the WAL, and the user can do
 * nothing about the past.  So its changes are passed over, and it is looked at again at what was
 * then the end of the WAL.  It then gets a fresh copy, or fails the stream.
 *
 * A worker looks at all tables when it starts, which is how it finds a changed stream definition.
 *
 * A row is decoded under the snapshot of the moment when it was written.  That may be older than
 * the shape on record, because attaching a partition does not lock out writers.  Such a row is
 * compared only by its columns, which cannot change under a writer.  Their types can: renaming an
 * enum label or altering a composite type locks no table that uses it.
 */
#include "postgres.h"

#include "access/transam.h"
#include "access/xlog.h"
#include "catalog/index.h"
#include "catalog/pg_class.h"
#include "utils/hsearch.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"

#include "core/problem.h"
#include "engine/pipeline.h"
#include "engine/stream.h"
#include "to_mysql/follow/dependencies.h"
#include "to_mysql/follow/follow.h"
#include "to_mysql/follow/names.h"
#include "to_mysql/follow/reshape.h"
#include "to_mysql/schema/selection.h"
#include "to_mysql/schema/type_marks.h"
#include "to_mysql/schema/withholding.h"
#include "to_mysql/tables/leaf.h"
#include "to_mysql/tables/placement.h"
#include "to_mysql/tables/table_target.h"
#include "to_mysql/target/watermark.h"

#define RECORD_POLL_MS 10

typedef struct Follower
{
	HTAB *invalidated; /* a set of OIDs */
	bool all_invalidated;
	bool all_suspect;
	uint64 invalidations;
	XLogRecPtr types_settled_at; /* no type that matters was altered after this */
	bool first_look_due;
	bool begins_generation;

	/* A table that is in trouble fails the stream only if it still is at this position. */
	XLogRecPtr verdict_lsn;
	ReshapeCause verdict_cause;
} Follower;

static Follower follower;

static void
defer_verdict(ReshapeCause cause)
{
	follower.verdict_lsn = Max(GetFlushRecPtr(NULL), follower.verdict_lsn);
	follower.verdict_cause = cause;
}

static void
invalidate_all(Datum argument, int cache, uint32 hash)
{
	ListCell *cell;

	follower.invalidations++;
	follower.all_invalidated = true;
	foreach(cell, follower.all_suspect ? NIL : tables_all())
		((Table *) lfirst(cell))->shape_suspect = true;
	follower.all_suspect = true;
}

static void
invalidate_type(Datum argument, int cache, uint32 hash)
{
	if (dependencies_have_type(hash))
		invalidate_all(argument, cache, hash);
}

static void
invalidate_relation(Datum argument, Oid relid)
{
	Table *table = table_find(relid);

	follower.invalidations++;
	leaf_invalidate(relid);
	if (!OidIsValid(relid) || dependencies_have_relation(relid))
		invalidate_all(argument, 0, 0);
	if (relid >= FirstNormalObjectId)
		hash_search(follower.invalidated, &relid, HASH_ENTER, NULL);
	if (table != NULL)
		table->shape_suspect = true;
}

static void
obey_resync(Table *table, bool fresh)
{
	const TableRule *rule = config_table_rule(stream_config, table->base.id);
	int64 resync = rule ? rule->resync : 0;

	if (!fresh && resync == table->base.resync)
		return;
	table->base.resync = resync;
	table->may_overwrite = true;
	table_require_copy(table, "resync was called");
}

void
follow_start(bool fresh)
{
	static const int caches[] = {
		NAMESPACEOID, ENUMOID,        TSCONFIGOID,       TSDICTOID,
		COLLOID,      PUBLICATIONOID, PUBLICATIONRELMAP, PUBLICATIONNAMESPACEMAP};
	HASHCTL control = {.keysize = sizeof(Oid), .entrysize = sizeof(Oid)};
	ListCell *cell;

	follower.invalidated =
		hash_create("cdc_bridge invalidated", 64, &control, HASH_ELEM | HASH_BLOBS);
	CacheRegisterRelcacheCallback(invalidate_relation, 0);
	for (size_t i = 0; i < lengthof(caches); i++)
		CacheRegisterSyscacheCallback(caches[i], invalidate_all, 0);
	CacheRegisterSyscacheCallback(TYPEOID, invalidate_type, 0);
	invalidate_all(0, 0, 0);
	follower.types_settled_at = pipeline_position()->lsn;
	follower.first_look_due = true;
	follower.begins_generation = fresh;
	if (!fresh)
		withheld_end_first_start(stream_config);
	foreach(cell, tables_all())
		obey_resync(lfirst(cell), fresh);
}

/* NULL if the table cannot be streamed as it is here. */
static Shape *
describe(Oid relid, ReshapeCause cause, bool final)
{
	List *problems = NIL;
	Table *table = table_find(relid);
	Shape *shape = table != NULL ? shape_describe_again(stream_config, table->shape, &problems)
								 : shape_describe(stream_config, relid, &problems);

	if (shape != NULL)
	{
		dependencies_add(shape);
		return shape;
	}
	if (final)
	{
		batcher_drain();
		status_blame_table(relid);
		problems_raise(problems);
	}
	if (table != NULL)
		table_require_copy(table, "for a time it could not be streamed");
	defer_verdict(cause);
	return NULL;
}

/* A new file is the only trace that SET UNLOGGED, any writes and SET LOGGED leave of an empty leaf.
 */
static bool
has_missed_writes(const Table *table, const Shape *shape)
{
	ListCell *cell;

	foreach(cell, shape->leaves)
	{
		const ShapeLeaf *leaf = lfirst(cell);
		const ShapeLeaf *before = shape_leaf(table->shape, leaf->relid);

		if (before != NULL && before->filenode != leaf->filenode &&
			catalog_was_undecodable(leaf->relid))
			return true;
	}
	return false;
}

static void
follow_shape(Table *table, const Shape *shape, ReshapeCause cause)
{
	if (table->base.stage != TABLE_PENDING && has_missed_writes(table, shape))
		reshape_by_copy(table, shape, "for a time its changes were not logged");
	else
		reshape_table(table, shape, cause);
}

static void
join(const Shape *shape)
{
	const TableRule *rule = config_table_rule(stream_config, shape->relid);
	Table *table = table_create(shape->relid);

	follower.all_suspect = false;
	table->base.resync = rule ? rule->resync : 0;
	table->may_overwrite =
		table->base.resync > 0 || (follower.begins_generation && stream_config->generation > 1);
	reshape_table(table, shape, RESHAPE_DEFINITION);
	if (follower.begins_generation && stream_config->generation == 1 &&
		!stream_config->options.copy)
	{
		table_set_target(table, shape->target_name);
		table_set_phase(table, TABLE_STREAMING);
	}
	else
		table_set_phase(table, TABLE_PENDING);
	leaf_invalidate(InvalidOid);
}

static void
leave(Table *table)
{
	bool dropped = get_rel_relkind(table->base.id) == '\0';

	placement_abandon(table);
	stream_event(dropped ? "table_dropped" : "table_removed", table->shape->name, "target_table",
				 table->target);
	tables_remove(&table->base);
	leaf_invalidate(InvalidOid);
}

/* Returns whether the table's name at the target may need attention. */
static bool
look_at(Oid relid, ReshapeCause cause, bool final)
{
	Table *table = table_find(relid);
	bool is_included = selection_includes(stream_config, relid, table != NULL);
	const Shape *shape;

	withholding_note_outcome(
		stream_config, relid, is_included,
		is_included ? NULL : selection_held_back(stream_config, catalog_table(relid)));
	if (!is_included)
	{
		if (table != NULL)
			leave(table);
		return false;
	}
	shape = describe(relid, cause, final);
	if (shape == NULL)
		return false;
	if (table != NULL && follower.first_look_due && watermark_follows_upgrade())
		reshape_after_upgrade(table, shape);
	if (table == NULL)
		join(shape);
	else
		follow_shape(table, shape, cause);
	return table == NULL || table->target == NULL || strcmp(table->target, shape->target_name) != 0;
}

/*
 * Whether the relation is a leaf of the table, and as its shape has it.  ANALYZE invalidates each
 * partition in turn, and attaching or detaching one invalidates its parent too.
 */
static bool
is_unchanged_leaf(Oid relid, const Table *table)
{
	const ShapeLeaf *leaf =
		table && table->base.id != relid ? shape_leaf(table->shape, relid) : NULL;
	const CatalogTable *now = leaf ? catalog_table(relid) : NULL;

	return now != NULL && now->filenode == leaf->filenode &&
		   !withholding_excludes(stream_config, now);
}

static WithholdingNews
note_rules(Oid relid)
{
	const Table *table = table_find(relid);

	return withholding_note_rules(stream_config, relid, table ? table->shape->name : NULL,
								  !follower.first_look_due);
}

/* Empties the set of invalidated relations; returns the tables that they may concern. */
static List *
take_invalidated(void)
{
	List *relids = NIL;
	List *tables = NIL;
	HASH_SEQ_STATUS scan;
	const Oid *entry;
	bool has_new_layout = false;
	ListCell *cell;

	hash_seq_init(&scan, follower.invalidated);
	while ((entry = hash_seq_search(&scan)) != NULL)
	{
		relids = lappend_oid(relids, *entry);
		hash_search(follower.invalidated, entry, HASH_REMOVE, NULL);
	}
	foreach(cell, relids)
	{
		Oid changed = lfirst_oid(cell);
		char kind = get_rel_relkind(changed);
		WithholdingNews news;

		leaf_sweep(changed);
		news = note_rules(changed);
		follower.all_invalidated |= news == NEWS_COLUMN_NAME;
		has_new_layout |= news == NEWS_LAYOUT;
		if (kind == RELKIND_INDEX || kind == RELKIND_PARTITIONED_INDEX)
			changed = IndexGetRelation(changed, true);
		for (Oid relid = changed; OidIsValid(relid); relid = catalog_parent(relid))
			if (!is_unchanged_leaf(changed, table_find(relid)))
				tables = lappend_oid(tables, relid);
	}
	foreach(cell, has_new_layout ? tables_all() : NIL)
		withholding_note_outcome(stream_config, ((Table *) lfirst(cell))->base.id, true, NULL);
	if (follower.all_invalidated)
	{
		follower.all_invalidated = false;
		follower.types_settled_at = Max(pipeline_position()->lsn, follower.types_settled_at);
		relids = catalog_user_relations();
		foreach(cell, relids)
		{
			tables = lappend_oid(tables, ((CatalogTable *) lfirst(cell))->relid);
			(void) note_rules(llast_oid(tables));
		}
		foreach(cell, tables_all())
			tables = lappend_oid(tables, ((Table *) lfirst(cell))->base.id);
	}
	list_sort(tables, list_oid_cmp);
	list_deduplicate_oid(tables);
	return tables;
}

/* No later position may commit first: a next worker would not find out the same. */
static void
save_withheld(void)
{
	const char *notes = withheld_take_notes(stream_config);
	int64 receipt = status_recorded_receipt() + 1;

	if (notes == NULL)
		return;
	receipt = Max(receipt, GetCurrentTimestamp());
	status_report(psprintf("{\"kind\": \"withheld\", \"receipt\": " INT64_FORMAT ", \"notes\": %s}",
						   receipt, notes));
	stream_set_waiting(WAIT_FOR_SOURCE, "the supervisor, to record what is withheld");
	while (status_flush_reports() > 0 || status_recorded_receipt() != receipt)
		pipeline_sleep(RECORD_POLL_MS);
	stream_set_waiting(WAIT_FOR_SOURCE, NULL);
}

static void
look_at_invalidated(ReshapeCause cause, bool final)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "cdc_bridge follow", ALLOCSET_DEFAULT_SIZES);
	List *relids = take_invalidated();
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	bool names_changed = false;
	ListCell *cell;

	foreach(cell, relids)
	{
		names_changed |= look_at(lfirst_oid(cell), cause, final);
		MemoryContextReset(scratch);
	}
	withheld_end_first_start(stream_config);
	save_withheld();
	if (names_changed && !final && names_clash())
		defer_verdict(cause);
	else if (names_changed)
		names_reconcile(cause);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
	follower.first_look_due = follower.begins_generation = false;
}

void
follow_commit(void)
{
	look_at_invalidated(RESHAPE_DDL, false);
}

void
follow_look_again(Oid relid)
{
	hash_search(follower.invalidated, &relid, HASH_ENTER, NULL);
	look_at_invalidated(RESHAPE_DDL, false);
}

XLogRecPtr
follow_due_at(void)
{
	const Checkpoint *position = pipeline_position();

	/* A worker that starts within a transaction first looks at that transaction's end. */
	if (follower.first_look_due)
		return position->ordinal > 0 ? position->lsn + 1 : position->lsn;
	return follower.verdict_lsn;
}

void
follow_catch_up(void)
{
	bool final = !follower.first_look_due;

	follower.verdict_lsn = InvalidXLogRecPtr;
	follower.all_invalidated = true;
	look_at_invalidated(final ? follower.verdict_cause : RESHAPE_DEFINITION, final);
}

bool
follow_before_row(Table *table, XLogRecPtr change_lsn)
{
	const Shape *shape;

	/* Each partition makes its table suspect when it is first seen, but one look serves them all.
	 */
	table->shape_suspect = follower.all_suspect = false;
	if (table->described_at == follower.invalidations)
		return true;
	table->described_at = follower.invalidations;
	if (!table->shape_verified && !selection_includes(stream_config, table->base.id, true))
	{
		leave(table);
		return false;
	}
	shape = describe(table->base.id, RESHAPE_DDL, false);
	if (shape == NULL)
		return true;
	if (change_lsn >= table->shape_lsn || !table->shape_verified ||
		!reshape_same_columns(table->shape, shape))
	{
		uint64 version = table->version;

		follow_shape(table, shape, RESHAPE_DDL);
		if (table->version != version)
			table->shape_lsn = change_lsn;
	}
	return true;
}

bool
follow_row_types(Table *table, XLogRecPtr change_lsn)
{
	for (int i = 0; change_lsn < follower.types_settled_at && i < table->shape->ncolumns; i++)
	{
		const ShapeColumn *column = &table->shape->columns[i];

		if (type_marks_lost(type_marks_read(column->type), column->type_marks))
		{
			table_require_copy(
				table,
				psprintf("type %s of column \"%s\" was altered while a transaction wrote to it",
						 column->source_type, column->name));
			return false;
		}
	}
	return true;
}

void
follow_rewrite(Table *table)
{
	const Shape *shape = describe(table->base.id, RESHAPE_DDL, false);

	if (shape != NULL)
		reshape_by_copy(table, shape, "ALTER TABLE rewrote its rows");
}
