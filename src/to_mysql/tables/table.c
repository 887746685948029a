/*
 * table.c
 *		What a stream into MySQL knows of a table, besides what engine/tables.h does.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "utils/memutils.h"

#include "core/json.h"
#include "engine/pipeline.h"
#include "engine/stream.h"
#include "to_mysql/schema/ddl.h"
#include "to_mysql/tables/table.h"
#include "to_mysql/target/bookkeeping.h"

Table *
table_create(Oid relid)
{
	Table *table = tables_add(relid, sizeof(Table));

	table_new_version(table);
	return table;
}

void
table_set_shape(Table *table, const char *json)
{
	MemoryContext context =
		AllocSetContextCreate(table->base.context, "cdc_bridge shape", ALLOCSET_SMALL_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);

	table->shape_json = pstrdup(json);
	table->shape = shape_from_json(json_parse(json));
	MemoryContextSwitchTo(caller);

	/* Callers still compare with the old one. */
	if (table->shape_context != NULL)
		MemoryContextSetParent(table->shape_context, caller);
	table->shape_context = context;
	table->base.has_new_columns = true;
	table_new_version(table);
}

void
table_set_phase(Table *table, TableStage stage)
{
	if (table->bound != NULL)
		table->bound->is_filled = stage == TABLE_STREAMING;
	table->base.has_work |= stage == TABLE_COPIED;
	if (stage == TABLE_PENDING)
		table->copy_not_before = GetFlushRecPtr(NULL);
	table_set_stage(&table->base, stage);
}

void
table_set_target(Table *table, const char *name)
{
	char *old = table->target;

	table->target = name ? MemoryContextStrdup(table->base.context, name) : NULL;
	if (old != NULL)
		pfree(old);
	table_changed(&table->base);
}

void
table_new_version(Table *table)
{
	static uint64 last_version;

	table->version = ++last_version;
}

void
table_reset_leaf(Table *table)
{
	if (table->leaf.cursor != NULL)
		pfree(table->leaf.cursor);
	list_free_deep(table->leaf.keys_to_reread);
	table->leaf = (LeafProgress){0};
	table_new_version(table);
	table_changed(&table->base);
}

char *
table_comment(const Shape *shape)
{
	return psprintf(TABLE_COMMENT_PREFIX "%s:%u:%016llx", stream_config->id, shape->relid,
					(unsigned long long) shape_layout_hash(shape));
}

char *
table_shadow_name(const Table *table)
{
	return psprintf(SHADOW_PREFIX "%s_%u", stream_config->id, table->base.id);
}

AttrNumber
table_replaced_attnum(const Table *table, const char *name)
{
	ListCell *cell;

	foreach(cell, table->replaced_columns)
		if (inspect_same_column(lfirst(cell), name))
			return (AttrNumber) (foreach_current_index(cell) + 1);
	for (int i = 0; table->replaced_columns == NIL && i < table->shape->ncolumns; i++)
		if (inspect_same_column(table->shape->columns[i].target_name, name))
			return table->shape->columns[i].attnum;
	return InvalidAttrNumber;
}
