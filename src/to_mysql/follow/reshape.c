/*
 * reshape.c
 *		Takes one table, and its target table, from its old shape to a new one.
 *
 * The order is: commit all that came before, run one ALTER TABLE, and store the new shape with the
 * next batch.  After a crash in between, the replay arrives at the same difference and sees from
 * the table's comment that the statement has run.  Whatever an ALTER cannot do exactly is done by
 * a fresh copy.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "engine/pipeline.h"
#include "mysql/quote.h"
#include "to_mysql/follow/reshape.h"
#include "to_mysql/schema/catalog.h"
#include "to_mysql/schema/ddl.h"
#include "to_mysql/schema/wide_rows.h"
#include "to_mysql/tables/admit.h"
#include "to_mysql/tables/own_parts.h"
#include "to_mysql/tables/partitions.h"
#include "to_mysql/tables/placement.h"
#include "to_mysql/tables/table_target.h"
#include "to_mysql/tables/target_record.h"
#include "to_mysql/target/sessions.h"
#include "to_mysql/values/encode.h"

/* What an ALTER TABLE is to do. */
typedef struct AlterPlan
{
	Shape *shape;
	const char **defaults; /* for each column: what the ALTER fills it with, or NULL */
	StringInfoData fill; /* assignments for an UPDATE after it */
	bool interim; /* some NOT NULL must wait for that UPDATE */
} AlterPlan;

static char *
json_of(const Shape *shape)
{
	StringInfoData json;

	initStringInfo(&json);
	shape_to_json(&json, NULL, shape);
	return json.data;
}

static Shape *
copy_with_columns(const Shape *shape)
{
	Shape *copy = memcpy(palloc(sizeof(Shape)), shape, sizeof(Shape));
	Size size = shape->ncolumns * sizeof(ShapeColumn);

	copy->columns = memcpy(palloc(size), shape->columns, size);
	return copy;
}

bool
reshape_same_columns(const Shape *a, const Shape *b)
{
	if (shape_layout_hash(a) != shape_layout_hash(b) || a->ncolumns != b->ncolumns)
		return false;
	for (int i = 0; i < a->ncolumns; i++)
		if (a->columns[i].type != b->columns[i].type ||
			strcmp(a->columns[i].name, b->columns[i].name) != 0)
			return false;
	return true;
}

/* Whether a binding made for one shape serves the other, given that their layouts agree. */
static bool
same_encoding(const Shape *a, const Shape *b)
{
	bool same = reshape_same_columns(a, b) && strcmp(a->name, b->name) == 0;

	for (int i = 0; same && i < a->ncolumns; i++)
		same = a->columns[i].typmod == b->columns[i].typmod &&
			   a->columns[i].unfit_values == b->columns[i].unfit_values;
	return same;
}

/* Also a column that is not streamed may be written from here on, so it is no longer new. */
static void
note_columns(Table *table)
{
	int natts = catalog_table(table->base.id)->natts;

	if (natts <= table->natts)
		return;
	table->natts = natts;
	table_changed(&table->base);
}

static void
adopt(Table *table, const Shape *shape)
{
	if (table->shape == NULL)
		target_record_request(table);
	note_columns(table);
	table_set_shape(table, json_of(shape));
	table_reconsider_swap(table);
	admit_announce_large_objects(table);
	table->shape_lsn = pipeline_position()->lsn;
	table->shape_unsaved = table->shape_verified = true;
	table_changed(&table->base);
}

/* The user chose the types of their own table: only a change at the source asks for another. */
static Shape *
as_the_user_sees_it(const Shape *old, const Shape *new)
{
	Shape *seen = copy_with_columns(new);

	for (int i = 0; i < seen->ncolumns; i++)
	{
		ShapeColumn *column = &seen->columns[i];
		const ShapeColumn *before = shape_column(old, column->attnum);

		if (before != NULL && before->type == column->type && before->typmod == column->typmod)
		{
			column->target_type = before->target_type;
			column->target_not_null = before->target_not_null;
		}
	}
	return seen;
}

/* The literal that the rows which a leaf had before hold in an added column; NULL if unfit. */
static char *
value_in_old_rows(Oid leaf, const ShapeColumn *column)
{
	Relation relation = RelationIdGetRelation(leaf);
	bool is_null;
	Datum value =
		getmissingattr(RelationGetDescr(relation), get_attnum(leaf, column->name), &is_null);
	char *literal = is_null ? "NULL" : encode_planned(column, value);

	RelationClose(relation);
	return literal;
}

/* Sets *literal to what an added column holds in all existing rows, or returns why it cannot. */
static const char *
find_added_value(const Table *table, const Shape *new, const ShapeColumn *column,
				 const char **literal)
{
	ListCell *cell;

	*literal = NULL;
	if (column->attnum <= table->natts)
		return psprintf("column \"%s\" was not streamed before", column->name);
	foreach(cell, new->leaves)
	{
		const ShapeLeaf *leaf = lfirst(cell);
		const ShapeLeaf *before = shape_leaf(table->shape, leaf->relid);
		const char *value;

		if (before == NULL)
			continue;
		if (before->filenode != leaf->filenode)
			return psprintf("it was rewritten when column \"%s\" was added", column->name);
		value = value_in_old_rows(leaf->relid, column);
		if (value == NULL || (*literal != NULL && strcmp(value, *literal) != 0))
			return psprintf("column \"%s\" cannot be filled with one value", column->name);
		*literal = value;
	}
	if (*literal != NULL && strcmp(*literal, "NULL") == 0)
		*literal = NULL;
	return NULL;
}

/* Returns why the table needs a copy instead, or NULL.  by_us: the bridge runs the ALTER. */
static const char *
plan_added_columns(const Table *table, AlterPlan *plan, bool by_us)
{
	plan->defaults = palloc0(plan->shape->ncolumns * sizeof(char *));
	initStringInfo(&plan->fill);
	for (int i = 0; i < plan->shape->ncolumns; i++)
	{
		ShapeColumn *column = &plan->shape->columns[i];
		const char *literal;
		const char *why;

		if (shape_column(table->shape, column->attnum) != NULL)
			continue;
		if ((why = find_added_value(table, plan->shape, column, &literal)) != NULL)
			return why;
		if (literal != NULL && ddl_takes_default(column))
			plan->defaults[i] = literal;
		if (literal == NULL || (by_us && plan->defaults[i] != NULL))
			continue;
		appendStringInfo(&plan->fill, "%s %s = %s", plan->fill.len > 0 ? "," : "SET",
						 quoted_name(column->target_name), literal);
		if (by_us && column->target_not_null)
		{
			column->target_not_null = false;
			plan->interim = true;
		}
	}
	return NULL;
}

static bool
has_target_name(const Shape *shape, const char *name, AttrNumber other_than)
{
	for (int i = 0; i < shape->ncolumns; i++)
		if (shape->columns[i].attnum != other_than &&
			pg_strcasecmp(shape->columns[i].target_name, name) == 0)
			return true;
	return false;
}

/*
 * Whether the user has altered the target table as the new shape needs.  What its column names
 * cannot show, such as two columns that traded names, takes the user's word for it.
 */
static bool
user_has_altered(const Shape *old, const Shape *new, const TargetTable *target, bool asked)
{
	for (int i = 0; i < new->ncolumns; i++)
	{
		const ShapeColumn *column = &new->columns[i];
		const ShapeColumn *before = shape_column(old, column->attnum);

		if (target_column(target, column->target_name) == NULL)
			return false;
		if (!asked && (has_target_name(old, column->target_name, column->attnum) ||
					   (before && (strcmp(before->target_type, column->target_type) != 0 ||
								   before->target_not_null != column->target_not_null))))
			return false;
	}
	for (int i = 0; !asked && i < old->ncolumns; i++)
		if (!has_target_name(new, old->columns[i].target_name, InvalidAttrNumber) &&
			target_column(target, old->columns[i].target_name) != NULL)
			return false;
	return true;
}

/* Returns whether MySQL did it; throws if it may do so another time. */
static bool
try_alter(const Shape *shape, const char *statement)
{
	Connection *control = session_get(SESSION_CONTROL);
	List *problems = NIL; /* the copy that follows a refusal raises them */

	wide_rows_allow(control, shape, &problems);
	if (connection_try_query(control, statement) != NULL)
		return true;
	if (connection_failure(control)->kind == FAILURE_CONNECTION ||
		connection_failure(control)->kind == FAILURE_CONFLICT)
		connection_raise(control, connection_failure(control), "alter a target table");
	return false;
}

/*
 * A table of ours that the user has added to stays, and the copy is poured into it, so it needs the
 * new columns first.  What MySQL refuses here is asked of the user when the copy begins.
 */
static void
alter_kept_table(Table *table, const Shape *shape, ReshapeCause cause)
{
	const TargetTable *target;
	const char *statement;

	if (table->target == NULL || table->swappable ||
		shape_layout_hash(table->shape) == shape_layout_hash(shape))
		return;
	pipeline_store();
	placement_make_way(table);
	target = target_inspect(table->target);
	if (target == NULL || !permission_to_alter(table, target, cause) ||
		strcmp(target->comment, table_comment(table->shape)) != 0)
		return;
	target_read_attributes(target);
	statement =
		ddl_alter_table(table->shape, shape, target, target_server(), NULL, table_comment(shape));
	if (statement != NULL)
		(void) try_alter(shape, own_parts_follow(table, shape, target, statement));
}

static void
adopt_for_copy(Table *table, const Shape *shape, ReshapeCause cause)
{
	alter_kept_table(table, shape, cause);
	adopt(table, shape);
}

static const char *
statement_for_user(Table *table, const Shape *shape, const char *const *defaults)
{
	const TargetTable *target = table_inspect(table);

	target_read_attributes(target);
	return own_parts_follow(
		table, shape, target,
		ddl_alter_by_hand(table->shape, shape, target, target_server(), defaults));
}

static void
require_copy(Table *table, const Shape *shape, const char *why, ReshapeCause cause)
{
	const TargetTable *target = table_inspect(table);

	/* A copy that is under way anyway just starts again. */
	if (cause == RESHAPE_DDL && !table->whole_copy && !permission_to_alter(table, target, cause))
		permission_ask(
			table,
			table_is_ours(table, target)
				? NULL
				: statement_for_user(table, as_the_user_sees_it(table->shape, shape), NULL),
			why);
	table_require_copy(table, why);
	adopt_for_copy(table, shape, cause);
}

/* Under on_ddl = stop, it is for the user to add the source's columns. */
static void
refuse_clash(Table *table, const Shape *shape)
{
	if (table->shape != NULL && !stream_config->options.stop_on_ddl)
		own_parts_refuse_clash(table, shape);
}

void
reshape_by_copy(Table *table, const Shape *shape, const char *why)
{
	refuse_clash(table, shape);
	require_copy(table, shape, why, RESHAPE_DDL);
}

static bool
alter_lightly(const Table *table, const AlterPlan *plan, const TargetTable *target)
{
	const char *statement =
		ddl_alter_lightly(table->shape, plan->shape, target, target_server(), plan->defaults);

	return table->base.stage == TABLE_STREAMING && statement != NULL &&
		   try_alter(plan->shape, statement);
}

/* Returns why the table needs a copy instead, or NULL. */
static const char *
run_alter(Table *table, const AlterPlan *plan, bool columns_are_done)
{
	const TargetTable *target = table_inspect(table);
	const char *comment = table_comment(plan->shape);
	Connection *control = session_get(SESSION_CONTROL);
	const char *statement = NULL;

	if (strcmp(target->comment, comment) == 0)
		return NULL;
	if (strcmp(target->comment, table_comment(table->shape)) != 0)
		return "its layout at the target is not the one on record";
	target_read_attributes(target);
	if (!columns_are_done && !alter_lightly(table, plan, target))
		statement = own_parts_follow(table, plan->shape, target,
									 ddl_alter_table(table->shape, plan->shape, target,
													 target_server(), plan->defaults, comment));
	if (statement == NULL)
		statement = ddl_set_comment(target, comment);

	if (try_alter(plan->shape, statement))
		return NULL;
	return psprintf("MySQL refused to alter it, with error %u", connection_failure(control)->code);
}

/* Returns why the table needs a copy instead, or NULL. */
static const char *
alter_columns(Table *table, const AlterPlan *plan, ReshapeCause cause)
{
	const TargetTable *target;
	bool by_us;

	pipeline_store();
	placement_make_way(table);
	table_unbind(table);
	target = table_inspect(table);
	by_us = permission_to_alter(table, target, cause);
	if (!by_us && cause == RESHAPE_DDL)
	{
		const Shape *seen = table_is_ours(table, target)
								? plan->shape
								: as_the_user_sees_it(table->shape, plan->shape);
		TargetTable bare = {.name = target->name};
		const char *request =
			ddl_alter_table(table->shape, seen, &bare, target_server(), plan->defaults, NULL);

		if (request != NULL &&
			!user_has_altered(table->shape, seen, target, permission_was_asked(table, request)))
			permission_ask_as(table, request, statement_for_user(table, seen, plan->defaults),
							  NULL);
	}
	return table_is_ours(table, target) ? run_alter(table, plan, !by_us) : NULL;
}

/* Returns why the table needs a copy instead, or NULL. */
static const char *
follow_directly(Table *table, const Shape *new, ReshapeCause cause)
{
	const Shape *old = table->shape;
	const TargetTable *target = table_inspect(table);
	bool relayout = shape_layout_hash(old) != shape_layout_hash(new);
	AlterPlan plan = {.shape = copy_with_columns(new)};
	const char *why =
		ddl_needs_copy(old, table_is_ours(table, target) ? new : as_the_user_sees_it(old, new));

	if (why == NULL && relayout && table->in_shadow && !table->swappable)
		why = "its columns changed while it was being copied";
	if (why == NULL)
		why = plan_added_columns(table, &plan, permission_to_alter(table, target, cause));
	if (why == NULL && relayout)
		why = alter_columns(table, &plan, cause);
	if (why != NULL)
		return why;

	/* Batches could not tell that rows under two bindings are the same rows. */
	if (relayout || !same_encoding(old, new))
	{
		if (table->bound != NULL)
			batcher_drain();
		table_unbind(table);
	}
	adopt(table, plan.shape);
	if (relayout)
		stream_event("schema_changed", new->name, "target_table", table->target);
	if (plan.fill.len > 0)
		table_add_statement(table, "UPDATE", plan.fill.data);
	partitions_follow(table, old);
	if (table->base.stage != TABLE_PENDING && !stream_config->options.stop_on_ddl)
		table->base.has_work = true;
	table_touch(&table->base);
	if (plan.interim)
		reshape_table(table, new, cause);
	return NULL;
}

void
reshape_after_upgrade(Table *table, const Shape *shape)
{
	Shape *stored = shape_from_json(json_parse(table->shape_json));
	ListCell *cell;

	foreach(cell, stored->leaves)
	{
		ShapeLeaf *leaf = lfirst(cell);
		const ShapeLeaf *now = shape_leaf(shape, leaf->relid);

		if (now != NULL)
			leaf->attachment = now->attachment;
	}
	if (stored->row_filter != NULL && shape->row_filter != NULL)
		stored->row_filter = shape->row_filter;
	table_set_shape(table, json_of(stored));
	table->shape_lsn = pipeline_position()->lsn;
	table->shape_unsaved = true;
	table_changed(&table->base);
}

void
reshape_table(Table *table, const Shape *shape, ReshapeCause cause)
{
	const char *why;

	if (table->shape != NULL && strcmp(json_of(shape), table->shape_json) == 0)
	{
		table->shape_verified = true;
		admit_announce_large_objects(table);
		note_columns(table);
		return;
	}
	refuse_clash(table, shape);
	if (table->shape == NULL || table->base.stage == TABLE_PENDING)
		adopt_for_copy(table, shape, cause);
	else if ((why = follow_directly(table, shape, cause)) != NULL)
		require_copy(table, shape, why, cause);
}
