/*
 * refill.c
 *		Sets the values of a target's own columns aside, and joins them to the rows of a fresh copy.
 *
 * Updating the rows in place would keep those values too.  But it fails where two rows have traded
 * a unique value, and the old values need not fit the columns' new types.
 *
 * An old and a new row are the same if the text of their key is.  Where either side lacks the key,
 * it takes the target's primary key, or else all columns that both have.  Rows with equal text are
 * paired by number.  Where a key column's type has changed, the old values are converted.  If that
 * conversion may differ from MySQL's, each old row that has own values must find its new row.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "parser/parse_coerce.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "core/query.h"
#include "engine/stream.h"
#include "from_mysql/tables/deferred.h"
#include "from_mysql/tables/owner.h"
#include "from_mysql/tables/refill.h"
#include "from_mysql/tables/target_type.h"

struct Refill
{
	const SourceTable *table;
	List *own; /* the names of the target's own columns */
	Oid kept; /* holds their values; InvalidOid if there are none */
	const char *old_identity; /* the select list (image, copy) for the target */
	const char *new_identity; /* and for the shadow */
	const char *doubtful; /* a column of it whose conversion is not certain; or NULL */
};

/* A list of the quoted names, or of their numbers, each after the prefix. */
static char *
for_each_name(List *names, const char *prefix, bool by_number)
{
	StringInfoData list;
	ListCell *cell;

	initStringInfo(&list);
	foreach(cell, names)
		appendStringInfo(&list, "%s%s%s", list.len > 0 ? ", " : "", prefix,
						 by_number ? catalog_int(foreach_current_index(cell))
								   : quote_identifier(lfirst(cell)));
	return list.data;
}

static List *
target_columns(const SourceTable *table, const char *condition)
{
	return json_get_strings(
		catalog_row(psprintf("SELECT array_agg(name ORDER BY number) AS names"
							 " FROM cdc_bridge.table_columns($1::oid), to_jsonb($2::jsonb) made"
							 " WHERE %s",
							 condition),
					catalog_int(table->target), table->made_columns),
		"names");
}

/* Of these columns, those that take values and that the stream does, or does not, fill. */
static List *
writable(const SourceTable *table, List *names, bool filled)
{
	List *chosen = NIL;
	ListCell *cell;

	foreach(cell, names)
		if (definition_fills(table->definition, lfirst(cell)) == filled &&
			!get_attgenerated(table->target, get_attnum(table->target, lfirst(cell))))
			chosen = lappend(chosen, lfirst(cell));
	return chosen;
}

static bool
both_have(const SourceTable *table, List *names)
{
	ListCell *cell;

	foreach(cell, names)
		if (get_attnum(table->target, lfirst(cell)) <= 0 ||
			!definition_fills(table->definition, lfirst(cell)))
			return false;
	return names != NIL;
}

static List *
identifying_columns(const SourceTable *table)
{
	const Definition *definition = table->definition;
	List *names = NIL;

	for (int i = 0; i < definition->nkeys; i++)
		names = lappend(names, definition->fields[definition->keys[i]]->target_name);
	if (!both_have(table, names))
		names = target_columns(table, "key_position > 0");
	return both_have(table, names) ? names : writable(table, target_columns(table, "true"), true);
}

/* Built-in casts run no user's code, and between these types they refuse no value of MySQL's. */
static const char *
converted(const char *column, Oid old, Oid new)
{
	if (old == new)
		return column;
	if (old == BOOLOID)
		return psprintf("%s::integer", column);
	if (TypeCategory(old) == TYPCATEGORY_STRING && new == BYTEAOID)
		return psprintf("convert_to(%s::text, 'UTF8')", column);
	if ((old == DATEOID || old == TIMESTAMPOID || old == TIMESTAMPTZOID) &&
		(new == DATEOID || new == TIMESTAMPOID || new == TIMESTAMPTZOID))
		return psprintf("%s::%s", column, format_type_be(new));
	return column;
}

/* A number's text changes with its scale. */
static void
add_part(StringInfo parts, const char *column, Oid type, Oid other)
{
	if (parts->len > 0)
		appendStringInfoString(parts, ", ");
	if (TypeCategory(type) == TYPCATEGORY_NUMERIC && TypeCategory(other) == TYPCATEGORY_NUMERIC &&
		(type == NUMERICOID || other == NUMERICOID))
		appendStringInfo(parts, "trim_scale(%s::numeric)", column);
	else
		appendStringInfoString(parts, column);
}

static char *
identity_of(const StringInfoData *parts)
{
	return psprintf("ROW(%1$s)::text COLLATE \"C\","
					" row_number() OVER (PARTITION BY ROW(%1$s)::text COLLATE \"C\")",
					parts->data);
}

static void
choose_identities(Refill *refill)
{
	const SourceTable *table = refill->table;
	List *names = identifying_columns(table);
	StringInfoData old_parts;
	StringInfoData new_parts;
	ListCell *cell;

	if (names == NIL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the fresh copy of table %s shares no column with its target, whose own "
					   "columns would lose their values",
					   table->definition->name),
				errhint("Rename the target's columns as MySQL has, and run: %s",
						stream_call("start_stream", NULL)));
	initStringInfo(&old_parts);
	initStringInfo(&new_parts);
	foreach(cell, names)
	{
		const char *column = quote_identifier(lfirst(cell));
		TargetType old_type = target_type_at(table->target, lfirst(cell));
		TargetType new_type = target_type_at(table->shadow, lfirst(cell));
		Oid old = getBaseType(old_type.oid);
		Oid new = getBaseType(new_type.oid);

		add_part(&old_parts, converted(column, old, new), old, new);
		add_part(&new_parts, new == BOOLOID &&old != new ? converted(column, new, old) : column,
				 new, old);
		if (target_type_narrows(old_type, new_type))
			refill->doubtful = lfirst(cell);
	}
	refill->old_identity = identity_of(&old_parts);
	refill->new_identity = identity_of(&new_parts);
}

static void
require_pairs(const Refill *refill)
{
	const SourceTable *table = refill->table;
	const char *column = quote_identifier(refill->doubtful);

	if (owner_query(table->target,
					psprintf("SELECT true FROM %s k WHERE NOT ROW(%s) IS NULL AND NOT EXISTS"
							 " (SELECT FROM (SELECT %s FROM ONLY %s) s (image, copy)"
							 " WHERE k.image = s.image AND k.copy = s.copy) LIMIT 1",
							 relation_name(refill->kept), for_each_name(refill->own, "own", true),
							 refill->new_identity, relation_name(table->shadow))) != NIL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("column %s of table %s has another type now, by which some rows of its "
					   "target are not found, whose own columns would lose their values",
					   column, table->definition->name),
				errhint("Convert it as MySQL has, with ALTER TABLE %s ALTER %s TYPE %s USING an "
						"expression, and run: %s",
						relation_name(table->target), column,
						target_type_sql(target_type_at(table->shadow, refill->doubtful)),
						stream_call("start_stream", NULL)));
}

static Oid
create_kept(const Refill *refill)
{
	const SourceTable *table = refill->table;
	const char *name = psprintf("%s_kept", get_rel_name(table->shadow));
	const char *qualified = quote_qualified_identifier("cdc_bridge", name);
	StringInfoData sql;
	ListCell *cell;

	initStringInfo(&sql);
	appendStringInfo(&sql, "CREATE UNLOGGED TABLE %s (image text COLLATE \"C\", copy bigint",
					 qualified);
	foreach(cell, refill->own)
		appendStringInfo(&sql, ", own%d %s", foreach_current_index(cell),
						 target_type_sql(target_type_at(table->target, lfirst(cell))));
	appendStringInfo(&sql, "); ALTER TABLE %s OWNER TO %s", qualified,
					 quote_identifier(GetUserNameFromId(relation_owner(table->target), false)));
	catalog_query(sql.data);
	return get_relname_relid(name, get_namespace_oid("cdc_bridge", false));
}

Refill *
refill_begin(const SourceTable *table)
{
	Refill *refill = palloc0(sizeof(Refill));

	refill->table = table;
	refill->own = writable(table, target_columns(table, "NOT made ? name"), false);
	if (refill->own == NIL)
		return refill;

	/* Whoever writes those columns waits, or that write would be lost.  Readers go on. */
	LockRelationOid(table->target, ExclusiveLock);
	choose_identities(refill);
	refill->kept = create_kept(refill);
	owner_query(table->target,
				psprintf("INSERT INTO %s SELECT %s, %s FROM %s", relation_name(refill->kept),
						 refill->old_identity, for_each_name(refill->own, "", false),
						 relation_rows(table->target)));
	owner_query(table->target, psprintf("ANALYZE %s (image, copy)", relation_name(refill->kept)));
	if (refill->doubtful != NULL)
		require_pairs(refill);
	return refill;
}

static void
insert_rows(const SourceTable *table, List *columns, const char *query)
{
	owner_change(table->target,
				 psprintf("INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE %s",
						  relation_name(table->target), for_each_name(columns, "", false), query));
}

/* Rows that are new get the defaults of the own columns. */
static void
insert_joined(const Refill *refill, List *filled)
{
	const SourceTable *table = refill->table;
	const char *values = for_each_name(filled, "value", true);
	const char *kept = relation_name(refill->kept);
	const char *fresh =
		psprintf("(SELECT %s, %s FROM ONLY %s) s (image, copy, %s)", refill->new_identity,
				 for_each_name(filled, "", false), relation_name(table->shadow), values);

	insert_rows(table, list_concat_copy(filled, refill->own),
				psprintf("SELECT %s, %s FROM %s JOIN %s k USING (image, copy)", values,
						 for_each_name(refill->own, "own", true), fresh, kept));
	insert_rows(table, filled,
				psprintf("SELECT %s FROM %s WHERE NOT EXISTS"
						 " (SELECT FROM %s k WHERE k.image = s.image AND k.copy = s.copy)",
						 values, fresh, kept));
	relation_drop(refill->kept);
}

void
refill_finish(const Refill *refill)
{
	const SourceTable *table = refill->table;
	List *filled = writable(table, target_columns(table, "true"), true);

	if (OidIsValid(refill->kept))
		insert_joined(refill, filled);
	else
		insert_rows(table, filled,
					psprintf("SELECT %s FROM ONLY %s", for_each_name(filled, "", false),
							 relation_name(table->shadow)));
	if (catalog_row("SELECT true FROM cdc_bridge.partitions_of($1::oid) p"
					" JOIN pg_index ON indrelid = p WHERE NOT indimmediate LIMIT 1",
					catalog_int(table->target)) != NULL)
		deferred_check_table(table->target);
}
