/*
 * table_store.c
 *		Keeps the tables' state at the target.
 *
 * A stored shape keeps its table in the stream, and its withheld columns out, whatever they are
 * renamed to.  So it is signed, or whoever can write at the target could have any table sent there.
 */
#include "postgres.h"

#include "access/xlog.h"

#include "core/json.h"
#include "mysql/quote.h"
#include "to_mysql/tables/table.h"
#include "to_mysql/tables/table_store.h"
#include "to_mysql/target/bookkeeping.h"
#include "to_mysql/target/sessions.h"

static const char *const phase_names[] = {[TABLE_PENDING] = "pending",
										  [TABLE_COPYING] = "copying",
										  [TABLE_COPIED] = "copied",
										  [TABLE_STREAMING] = "streaming"};

static char *
progress_to_json(const Table *table)
{
	StringInfoData out;
	ListCell *cell;

	initStringInfo(&out);
	json_open(&out, NULL, '{');
	json_put_string(&out, "phase", phase_names[table->base.stage]);
	json_put_int(&out, "shape_lsn", (int64) table->shape_lsn);
	json_put_int(&out, "natts", table->natts);
	json_put_string(&out, "target", table->target);
	json_put_bool(&out, "in_shadow", table->in_shadow);
	json_put_bool(&out, "swappable", table->swappable);
	json_put_bool(&out, "may_overwrite", table->may_overwrite);
	json_put_bool(&out, "whole_copy", table->whole_copy);
	json_put_int(&out, "resync", table->base.resync);
	json_put_int(&out, "announced", (int64) table->announced);
	json_put_int(&out, "rows_copied", table->base.rows_copied);
	json_put_int(&out, "min_rows", table->stored_min_rows);
	json_put_strings(&out, "replaced_columns", table->replaced_columns);
	json_open(&out, "large_object_columns", '[');
	foreach(cell, table->large_object_columns)
		json_put_string(&out, NULL, psprintf("%d", lfirst_int(cell)));
	json_close(&out, ']');
	json_open(&out, "uncopied", '[');
	foreach(cell, table->uncopied)
		json_put_string(&out, NULL, psprintf("%u", lfirst_oid(cell)));
	json_close(&out, ']');
	json_put_bool(&out, "begun", table->leaf.begun);
	json_put_string(&out, "cursor", table->leaf.cursor);
	json_put_bool(&out, "range_done", table->leaf.range_done);
	json_open(&out, "debts", '[');
	foreach(cell, table->leaf.keys_to_reread)
		json_put_string(&out, NULL, lfirst(cell));
	json_close(&out, ']');
	json_close(&out, '}');
	return out.data;
}

static TableStage
phase_named(const char *name)
{
	for (size_t phase = TABLE_PENDING; name != NULL && phase < lengthof(phase_names); phase++)
		if (strcmp(name, phase_names[phase]) == 0)
			return (TableStage) phase;
	return TABLE_PENDING;
}

static void
progress_from_json(Table *table, JsonbContainer *json)
{
	List *uncopied = json_get_strings(json, "uncopied");
	MemoryContext caller = MemoryContextSwitchTo(table->base.context);
	ListCell *cell;

	table->base.stage = phase_named(json_get_string(json, "phase"));
	table->shape_lsn = (XLogRecPtr) json_get_int(json, "shape_lsn");
	table->natts = (int) json_get_int(json, "natts");
	table->target = json_get_string(json, "target");
	table->in_shadow = json_get_bool(json, "in_shadow");
	table->swappable = json_get_bool(json, "swappable");
	table->may_overwrite = json_get_bool(json, "may_overwrite");
	table->whole_copy = json_get_bool(json, "whole_copy");
	table->base.resync = json_get_int(json, "resync");
	table->announced = (uint64) json_get_int(json, "announced");
	table->base.rows_copied = json_get_int(json, "rows_copied");
	table->min_rows = table->stored_min_rows =
		Min(Max(json_get_int(json, "min_rows"), 0), PG_INT32_MAX);
	table->replaced_columns = json_get_strings(json, "replaced_columns");
	foreach(cell, json_get_strings(json, "large_object_columns"))
		table->large_object_columns =
			lappend_int(table->large_object_columns, (int) strtol(lfirst(cell), NULL, 10));
	foreach(cell, uncopied)
		table->uncopied = lappend_oid(table->uncopied, atooid(lfirst(cell)));
	table->leaf.begun = json_get_bool(json, "begun");
	table->leaf.cursor = json_get_string(json, "cursor");
	table->leaf.range_done = json_get_bool(json, "range_done");
	table->leaf.keys_to_reread = json_get_strings(json, "debts");
	MemoryContextSwitchTo(caller);
}

/* Whether the copier would be sent to the table's own leaves, and to each just once. */
static bool
uncopied_are_leaves(const Table *table)
{
	List *sorted = list_copy(table->uncopied);

	list_sort(sorted, list_oid_cmp);
	for (int i = 0; i < list_length(sorted); i++)
		if (shape_leaf(table->shape, list_nth_oid(sorted, i)) == NULL ||
			(i > 0 && list_nth_oid(sorted, i) == list_nth_oid(sorted, i - 1)))
			return false;
	return true;
}

static void
load_table(Table *table, const char *shape, const char *progress)
{
	table_set_shape(table, shape);
	if (table->shape->relid != table->base.id)
		ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED), errmsg("it describes another table"));
	progress_from_json(table, json_parse(progress));

	/* State that contradicts itself is mended by a copy. */
	if ((table->base.stage == TABLE_COPYING) != (table->uncopied != NIL) ||
		!uncopied_are_leaves(table) ||
		(table->target == NULL && !(table->in_shadow && table->swappable)))
		table->base.stage = TABLE_PENDING;
	if (table->base.stage == TABLE_PENDING)
	{
		table->uncopied = NIL;
		table->in_shadow = false;
		table->leaf = (LeafProgress){0};

		/* What the user has mended at the source since must be decoded before the copy begins. */
		table->copy_not_before = GetFlushRecPtr(NULL);
	}
	table_touch(&table->base);
}

/* Returns what is wrong with the stored state, or NULL.  Loading holds nothing but memory. */
static const char *
try_load_table(Table *table, const char *shape, const char *progress)
{
	MemoryContext context = CurrentMemoryContext;
	const char *volatile damage = NULL;

	PG_TRY();
	{
		load_table(table, shape, progress);
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(context);
		if (geterrcode() != ERRCODE_DATA_CORRUPTED &&
			ERRCODE_TO_CATEGORY(geterrcode()) != ERRCODE_DATA_EXCEPTION)
			PG_RE_THROW();
		damage = CopyErrorData()->message;
		FlushErrorState();
	}
	PG_END_TRY();
	return damage;
}

void
table_store_load(bool fresh)
{
	const ResultSet *rows =
		target_query(psprintf("SELECT relid, shape, progress, signature FROM " TABLE_TABLE
							  " WHERE stream_id = '%s' ORDER BY relid",
							  stream_config->id));

	for (int row = 0; row < rows->nrows; row++)
	{
		const char *damage;
		Table *table;

		if (!result_cell(rows, row, 0) || !result_cell(rows, row, 1) ||
			!result_cell(rows, row, 2) || table_find(atooid(result_cell(rows, row, 0))) != NULL)
			continue;
		table = table_create(atooid(result_cell(rows, row, 0)));
		if (!shape_is_signed(stream_config, result_cell(rows, row, 1), result_cell(rows, row, 3)))
			damage = "its shape is not the one that the stream signed";
		else
			damage = try_load_table(table, result_cell(rows, row, 1), result_cell(rows, row, 2));
		if (damage != NULL && !fresh)
			ereport(
				ERROR, errcode(ERRCODE_DATA_CORRUPTED),
				errmsg("the target's record of the table with OID %u is damaged", table->base.id),
				errdetail("In " TABLE_TABLE ": %s.", damage),
				errhint("Copy all tables again: %s", stream_call("resync", NULL)));
		if (damage != NULL)
			tables_remove(&table->base);
	}
}

static void
write_table(Writer *writer, Table *table)
{
	StringInfo sql = &writer->sql;

	if (table->shape_unsaved)
	{
		appendStringInfoString(sql, "REPLACE INTO " TABLE_TABLE " SET shape = ");
		append_string(sql, table->shape_json);
		appendStringInfo(sql, ", signature = '%s', progress = ",
						 shape_signature(stream_config, table->shape_json));
		append_string(sql, progress_to_json(table));
		appendStringInfo(sql, ", stream_id = '%s', relid = %u", stream_config->id, table->base.id);
		writer_end(writer, ANY_ROWS);
	}
	else
	{
		appendStringInfoString(sql, "UPDATE " TABLE_TABLE " SET progress = ");
		append_string(sql, progress_to_json(table));
		appendStringInfo(sql, " WHERE stream_id = '%s' AND relid = %u", stream_config->id,
						 table->base.id);
		writer_end(writer, 1);
	}
	table->shape_unsaved = false;
}

void
table_store_write(Writer *writer)
{
	ListCell *cell;

	foreach(cell, tables_take_unsaved())
	{
		Table *table = lfirst(cell);

		if (table->base.is_gone)
			writer_add(writer,
					   psprintf("DELETE FROM " TABLE_TABLE " WHERE stream_id = '%s' AND relid = %u",
								stream_config->id, table->base.id),
					   false);
		else
			write_table(writer, table);
	}
}
