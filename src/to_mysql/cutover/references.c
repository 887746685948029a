/*
 * references.c
 *		Plans the foreign keys.
 *
 * MySQL does not check the existing rows for them, since our session has foreign key checks off.
 * The source has checked those, and the exceptions are listed.
 */
#include "postgres.h"

#include "catalog/pg_constraint.h"
#include "nodes/parsenodes.h"

#include "core/query.h"
#include "mysql/column_type.h"
#include "mysql/errors.h"
#include "mysql/quote.h"
#include "to_mysql/cutover/plan.h"
#include "to_mysql/target/bookkeeping.h"

/*
 * MySQL wants the columns in the order of the referenced key, and names unique in a database.
 * to_jsonb reads the columns that only newer servers have.
 */
static const char *const reference_query =
	"SELECT k.conname AS name, k.confrelid::bigint AS parent, k.confupdtype AS on_update,"
	" k.confdeltype AS on_delete, k.confdelsetcols IS NOT NULL AS sets_some,"
	" k.condeferrable AS is_deferrable, k.convalidated AS is_valid, p.attnums, p.parent_attnums,"
	" k.confmatchtype = 'f' AND cardinality(k.conkey) > 1 AS matches_full,"
	" to_jsonb(k) @> '{\"conenforced\": false}' AS is_unenforced,"
	" to_jsonb(k) @> '{\"conperiod\": true}' AS has_period,"
	" pg_get_constraintdef(k.oid) AS definition,"
	" CASE WHEN EXISTS (SELECT FROM pg_constraint o WHERE o.conname = k.conname"
	" AND o.oid <> k.oid AND o.contype = 'f' AND o.conparentid = 0)"
	" THEN left(k.conname, 53) || '_' || k.conrelid ELSE k.conname::text END AS target_name"
	" FROM pg_constraint k JOIN pg_index i ON i.indexrelid = k.conindid,"
	" LATERAL (SELECT array_agg(own::text ORDER BY place) AS attnums,"
	" array_agg(other::text ORDER BY place) AS parent_attnums"
	" FROM unnest(k.conkey, k.confkey) u (own, other),"
	" array_position(i.indkey::int2[], other) place) p"
	" WHERE k.conrelid = $1::oid AND k.contype = 'f' AND k.conparentid = 0 ORDER BY 1";

typedef struct PlannedReference
{
	JsonbContainer *row;
	const char *object;
	const PlannedTable *parent;
	List *columns; /* both of TargetColumn */
	List *parent_columns;
} PlannedReference;

/* NULL for one that InnoDB lacks. */
static const char *
action_of(JsonbContainer *row, const char *event)
{
	switch (json_get_string(row, event)[0])
	{
		case FKCONSTR_ACTION_NOACTION:
			return "NO ACTION";
		case FKCONSTR_ACTION_RESTRICT:
			return "RESTRICT";
		case FKCONSTR_ACTION_CASCADE:
			return "CASCADE";
		case FKCONSTR_ACTION_SETNULL:
			return "SET NULL";
		default:
			return NULL;
	}
}

static bool
types_match(const TargetColumn *column, const TargetColumn *parent)
{
	const ColumnType *own = column_type_parse(column->type);
	const ColumnType *other = column_type_parse(parent->type);

	if (own == NULL || other == NULL)
		return false;
	if (own->kind == COLUMN_VARBINARY)
		return other->kind == COLUMN_VARBINARY;
	if (own->kind == COLUMN_CHAR || own->kind == COLUMN_VARCHAR)
		return other->kind == COLUMN_CHAR || other->kind == COLUMN_VARCHAR;
	return strcmp(own->spelling, other->spelling) == 0;
}

static const char *
why_omitted(const PlannedReference *reference)
{
	ListCell *own;
	ListCell *other;

	if (json_get_bool(reference->row, "is_unenforced"))
		return "MySQL would enforce it";
	if (json_get_bool(reference->row, "has_period"))
		return "MySQL would demand an equal period, and not just one that covers it";
	if (reference->columns == NIL ||
		list_length(reference->columns) != list_length(reference->parent_columns))
		return "one of its columns is not streamed";
	if (!action_of(reference->row, "on_update") || !action_of(reference->row, "on_delete") ||
		json_get_bool(reference->row, "sets_some"))
		return "InnoDB lacks its action";
	forboth(own, reference->columns, other, reference->parent_columns)
	{
		const TargetColumn *column = lfirst(own);
		const TargetColumn *parent = lfirst(other);

		if (!types_match(column, parent))
			return psprintf("MySQL needs one indexable type at both ends, and \"%s\" is %s but "
							"\"%s\" is %s; cdc_bridge.set_column changes that before the cutover",
							column->name, column->type, parent->name, parent->type);
	}
	if (!keys_fit(reference->columns) || !keys_fit(reference->parent_columns))
		return "its columns are too long for an index";
	return NULL;
}

/*
 * The stream has never needed REFERENCES, and foreign keys come after the target is sealed.  So it
 * is tried now, with a statement that cannot succeed and locks no real table.
 */
static void
require_privilege(Plan *plan)
{
	const Failure *failure;

	if (plan->may_refer)
		return;
	(void) connection_try_query(plan->connection,
								"CREATE TABLE " ABSENT_TABLE " (a INT, a INT,"
								" FOREIGN KEY (a) REFERENCES " ABSENT_TABLE " (a))");
	failure = connection_failure(plan->connection);
	if (failure != NULL && error_cause(failure->code, failure->message, false) == CAUSE_PRIVILEGE)
		connection_raise(plan->connection, failure, "add foreign keys at the target");
	plan->may_refer = true;
}

static void
plan_reference(Plan *plan, PlannedTable *table, const PlannedReference *reference)
{
	JsonbContainer *row = reference->row;
	const char *name = json_get_string(row, "target_name");

	if (table->is_ours)
		require_privilege(plan);
	if (plan_lists_name(table->foreign_keys, name))
		plan_in_place(plan, reference->object);
	else
		plan_step(
			plan, table, PHASE_REFERENCES, reference->object,
			psprintf(
				"ADD CONSTRAINT %s FOREIGN KEY (%s) REFERENCES %s (%s) ON DELETE %s ON UPDATE %s",
				quoted_name(name), plan_column_list(reference->columns),
				quoted_name(reference->parent->target->name),
				plan_column_list(reference->parent_columns), action_of(row, "on_delete"),
				action_of(row, "on_update")));
	if (json_get_bool(row, "is_deferrable"))
		plan_omit(plan, reference->object, "DEFERRABLE: MySQL checks each row at once");
	if (json_get_bool(row, "matches_full"))
		plan_omit(plan, reference->object, "MATCH FULL: MySQL lets a row with any NULL pass");
	if (!json_get_bool(row, "is_valid") || reference->parent->shape->row_filter != NULL)
		plan_omit(plan, reference->object,
				  "its truth for existing rows: it is NOT VALID, or its parent has a row filter");
}

void
plan_references(Plan *plan, PlannedTable *table)
{
	ListCell *cell;

	foreach(cell,
			catalog_query_with(CATALOG_LATEST, reference_query, catalog_int(table->shape->relid)))
	{
		JsonbContainer *row = lfirst(cell);
		PlannedReference reference = {
			.row = row,
			.object = plan_object(table, "foreign key", json_get_string(row, "name")),
			.parent = plan_find_table(plan, (Oid) json_get_int(row, "parent")),
			.columns = plan_columns(table, json_get_strings(row, "attnums"))};
		const char *reason = "the table that it refers to is not in the stream";

		if (reference.parent != NULL)
		{
			reference.parent_columns =
				plan_columns(reference.parent, json_get_strings(row, "parent_attnums"));
			reason = why_omitted(&reference);
		}
		if (reason != NULL)
			plan_omit(plan, reference.object,
					  psprintf("%s: %s", reason, json_get_string(row, "definition")));
		else
			plan_reference(plan, table, &reference);
	}
}
