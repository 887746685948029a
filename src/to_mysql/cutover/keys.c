/*
 * keys.c
 *		Plans the primary key and the unique keys, and what becomes of the bridge's indexes.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"

#include "core/query.h"
#include "mysql/column_type.h"
#include "mysql/quote.h"
#include "to_mysql/cutover/plan.h"
#include "to_mysql/schema/indexes.h"
#include "to_mysql/schema/key_parts.h"

#define SHA256_KEY_BYTES 128

typedef struct SourceIndex
{
	JsonbContainer *row;
	const char *name;
	const char *object;
	List *columns; /* of TargetColumn */
	const CutoverStep *step; /* that gives the target this key, if one is needed */
	bool is_whole_key; /* the target will have a unique B-tree on just its columns */
} SourceIndex;

static const char *const index_query =
	"SELECT c.relname AS name, i.indisprimary AS is_primary, i.indisunique AS is_unique,"
	" i.indisexclusion AS is_exclusion, NOT i.indimmediate AS is_deferrable,"
	" i.indnullsnotdistinct AS nulls_equal, pg_get_indexdef(c.oid) AS definition,"
	" m.amname = 'btree' AND i.indpred IS NULL AND i.indexprs IS NULL AS is_plain,"
	" (i.indkey::int2[])[0:i.indnkeyatts - 1]::text[] AS attnums,"
	" EXISTS (SELECT FROM pg_collation WHERE oid = ANY (i.indcollation) AND NOT collisdeterministic)"
	" OR EXISTS (SELECT FROM pg_opclass WHERE oid = ANY (i.indclass) AND opcname ~ '^citext')"
	" AS folds"
	" FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid JOIN pg_am m ON m.oid = c.relam"
	" WHERE i.indrelid = $1::oid AND i.indisvalid ORDER BY NOT i.indisprimary, c.relname";

/* -1 if no index holds it whole. */
static int
key_bytes(const TargetColumn *column)
{
	const ColumnType *type = column_type_parse(column->type);

	return type != NULL ? column_type_key_bytes(type) : -1;
}

bool
keys_fit(List *columns)
{
	int total = 0;
	ListCell *cell;

	foreach(cell, columns)
	{
		if (key_bytes(lfirst(cell)) < 0)
			return false;
		total += key_bytes(lfirst(cell));
	}
	return total <= MAX_KEY_BYTES && list_length(columns) <= MAX_KEY_PARTS;
}

bool
keys_is_helper(const TargetIndex *index)
{
	const char *stem = index_is_ours(index->name) ? index_stem(index->name) : "";

	return strcmp(stem, ROW_LOOKUP_INDEX) == 0 || strcmp(stem, PARTITION_INDEX) == 0;
}

static bool
starts_with_columns(const TargetIndex *index, List *columns, int count)
{
	if (list_length(index->columns) < count)
		return false;
	for (int i = 0; i < count; i++)
		if (strcmp(list_nth(index->columns, i), ((TargetColumn *) list_nth(columns, i))->name) != 0)
			return false;
	return true;
}

static bool
has_columns(const TargetIndex *index, List *columns)
{
	return index->whole_columns && list_length(index->columns) == list_length(columns) &&
		   starts_with_columns(index, columns, list_length(columns));
}

static const TargetIndex *
find_primary(const TargetTable *target)
{
	ListCell *cell;

	foreach(cell, target->indexes)
		if (strcmp(((TargetIndex *) lfirst(cell))->name, "PRIMARY") == 0)
			return lfirst(cell);
	return NULL;
}

static bool
is_enforced(const TargetTable *target, const SourceIndex *source)
{
	ListCell *cell;

	foreach(cell, target->indexes)
	{
		const TargetIndex *index = lfirst(cell);

		if (index->unique &&
			(has_columns(index, source->columns) ||
			 (!keys_fit(source->columns) && strcmp(index->name, source->name) == 0)))
			return true;
	}
	return false;
}

/* The name, or with a number after it if that is taken. */
static char *
claim_name(PlannedTable *table, const char *wanted)
{
	char *name = pstrdup(wanted);

	for (int number = 2; name[0] == '\0' || pg_strcasecmp(name, "PRIMARY") == 0 ||
						 plan_lists_name(table->index_names, name);
		 number++)
		name = psprintf("%.*s_%d", pg_mbcliplen(wanted, (int) strlen(wanted), 60), wanted, number);
	table->index_names = lappend(table->index_names, name);
	return quoted_name(name);
}

/* The old primary key is the replica identity, which stays unique, or one that MySQL generated. */
static char *
primary_key_clause(PlannedTable *table, const SourceIndex *source, List *sources)
{
	const TargetIndex *old = find_primary(table->target);
	char *add = psprintf("ADD PRIMARY KEY (%s)", plan_column_list(source->columns));
	ListCell *cell;

	if (old == NULL)
		return add;
	foreach(cell, sources)
	{
		const SourceIndex *other = lfirst(cell);

		if (json_get_bool(other->row, "is_unique") && has_columns(old, other->columns))
			return psprintf("DROP PRIMARY KEY, %s, ADD UNIQUE KEY %s (%s)", add,
							claim_name(table, other->name), plan_column_list(other->columns));
	}
	if (strcmp(linitial(old->columns), "my_row_id") == 0 &&
		!shape_has_target_name(table->shape, "my_row_id"))
		return psprintf("DROP PRIMARY KEY, DROP COLUMN my_row_id, %s", add);
	return psprintf("DROP PRIMARY KEY, %s", add);
}

/* A unique prefix would refuse values that differ only later, so long values are hashed. */
static char *
hashed_key_parts(List *columns, const ServerInfo *server)
{
	StringInfoData sql;
	ListCell *cell;

	if (server->mariadb)
		return psprintf("(%s) USING HASH", plan_column_list(columns));
	initStringInfo(&sql);
	foreach(cell, columns)
	{
		const TargetColumn *column = lfirst(cell);
		int bytes = key_bytes(column);

		appendStringInfoString(&sql, sql.len > 0 ? ", " : "(");
		appendStringInfo(&sql,
						 bytes < 0 || bytes > SHA256_KEY_BYTES ? "(UNHEX(SHA2(%s, 256)))" : "%s",
						 quoted_name(column->name));
	}
	appendStringInfoChar(&sql, ')');
	return sql.data;
}

static bool
has_json(List *columns)
{
	ListCell *cell;

	foreach(cell, columns)
		if (strcmp(((TargetColumn *) lfirst(cell))->type, "json") == 0)
			return true;
	return false;
}

static void
note_differences(Plan *plan, const SourceIndex *source)
{
	if (!source->is_whole_key)
		plan_omit(plan, source->object,
				  "its B-tree: MySQL can index only a prefix of such long values, and a unique "
				  "prefix is another constraint, so a hash of the whole values keeps them unique");
	if (json_get_bool(source->row, "is_deferrable"))
		plan_omit(plan, source->object, "DEFERRABLE: MySQL checks each row at once");
	if (json_get_bool(source->row, "nulls_equal"))
		plan_omit(plan, source->object, "NULLS NOT DISTINCT: MySQL allows any number of NULLs");
	if (json_get_bool(source->row, "folds"))
		plan_omit(plan, source->object, "its collation: the target compares the exact characters");
}

static void
plan_key(Plan *plan, PlannedTable *table, SourceIndex *source, List *sources)
{
	const TargetIndex *primary = find_primary(table->target);
	Phase phase = json_get_bool(source->row, "is_deferrable") ? PHASE_SEALED : PHASE_OPEN;
	const char *clause = NULL;

	source->is_whole_key = keys_fit(source->columns);
	if (json_get_bool(source->row, "is_primary") && source->is_whole_key)
	{
		if (primary == NULL || !has_columns(primary, source->columns))
			clause = primary_key_clause(table, source, sources);
	}
	else if (!is_enforced(table->target, source))
		clause =
			psprintf("ADD UNIQUE KEY %s %s", claim_name(table, source->name),
					 source->is_whole_key
						 ? psprintf("(%s)", plan_column_list(source->columns))
						 : hashed_key_parts(source->columns, connection_server(plan->connection)));
	if (clause != NULL)
		source->step = plan_step(plan, table, phase, source->object, clause);
	else
		plan_in_place(plan, source->object);
	note_differences(plan, source);
}

static bool
is_indexed(const TargetTable *target, List *columns)
{
	ListCell *cell;

	foreach(cell, target->indexes)
		if (starts_with_columns(lfirst(cell), columns, list_length(columns)))
			return true;
	return false;
}

static const char *
why_omitted(const PlannedTable *table, const SourceIndex *source)
{
	if (json_get_bool(source->row, "is_exclusion") && json_get_bool(source->row, "is_unique"))
		return "MySQL cannot keep periods from overlapping";
	if (json_get_bool(source->row, "is_exclusion"))
		return "MySQL has no exclusion constraints";
	if (!json_get_bool(source->row, "is_plain"))
		return "only B-trees on whole columns and all rows are carried over";
	if (source->columns == NIL)
		return "one of its columns is not streamed";
	if (has_json(source->columns))
		return "MySQL cannot index JSON";
	if (!json_get_bool(source->row, "is_unique") && !is_indexed(table->target, source->columns))
		return "the target table has no such index";
	return NULL;
}

static const char *
kind_of(JsonbContainer *row)
{
	if (json_get_bool(row, "is_primary"))
		return "primary key";
	if (json_get_bool(row, "is_unique"))
		return "unique key";
	return json_get_bool(row, "is_exclusion") ? "exclusion constraint" : "index";
}

static List *
read_indexes(const PlannedTable *table)
{
	List *rows = catalog_query_with(CATALOG_LATEST, index_query, catalog_int(table->shape->relid));
	ListCell *cell;

	foreach(cell, rows)
	{
		SourceIndex *source = palloc0(sizeof(SourceIndex));

		source->row = lfirst(cell);
		source->name = json_get_string(source->row, "name");
		source->object = plan_object(table, kind_of(source->row), source->name);
		source->columns = plan_columns(table, json_get_strings(source->row, "attnums"));
		lfirst(cell) = source;
	}
	return rows;
}

/* One of the bridge's indexes goes if a key now does its work, and else loses the bridge's mark. */
static void
tidy_index(Plan *plan, PlannedTable *table, const TargetIndex *index, List *sources)
{
	const char *object = plan_object(table, "index", index->name);
	const char *name = quoted_name(index->name);
	const SourceIndex *key = NULL;
	ListCell *cell;

	foreach(cell, sources)
	{
		const SourceIndex *source = lfirst(cell);

		if (source->is_whole_key && has_columns(index, source->columns))
			key = source;
	}
	if (key != NULL || keys_is_helper(index))
		plan_step(plan, table, PHASE_TIDY, object, psprintf("DROP INDEX %s", name))->after =
			key ? key->step : NULL;
	else
		plan_step(
			plan, table, PHASE_TIDY, object,
			psprintf("RENAME INDEX %s TO %s", name, claim_name(table, index_stem(index->name))));
}

void
plan_keys(Plan *plan, PlannedTable *table)
{
	List *sources = read_indexes(table);
	ListCell *cell;

	foreach(cell, sources)
	{
		SourceIndex *source = lfirst(cell);
		const char *reason = why_omitted(table, source);

		if (reason != NULL)
			plan_omit(plan, source->object,
					  psprintf("%s: %s", reason, json_get_string(source->row, "definition")));
		else if (json_get_bool(source->row, "is_unique"))
			plan_key(plan, table, source, sources);
	}
	foreach(cell, table->target->indexes)
		if (index_is_ours(((TargetIndex *) lfirst(cell))->name))
			tidy_index(plan, table, lfirst(cell), sources);
}
