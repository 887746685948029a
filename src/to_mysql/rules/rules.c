/*
 * rules.c
 *		This database's tables and columns, named as SQL names them and known by OID and attnum.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "mb/pg_wchar.h"
#include "nodes/value.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/varlena.h"

#include "core/query.h"
#include "core/spelling.h"
#include "mysql/column_type.h"
#include "to_mysql/rules/precheck.h"
#include "to_mysql/rules/rules.h"
#include "to_mysql/schema/selection.h"
#include "to_mysql/values/encoder.h"

#define MAX_NAME_TEXT 1024
#define MAX_TARGET_NAME_CHARS 64

/* Of char *; NIL if the text is not a dotted name. */
static List *
split_name(const char *text)
{
	List *parts;

	if (strlen(text) > MAX_NAME_TEXT || !SplitIdentifierString(pstrdup(text), '.', &parts))
		return NIL;
	return parts;
}

/* By the caller's search_path, and with no lock. */
static Oid
find_relation(const char *text)
{
	List *parts = split_name(text);
	List *names = NIL;
	ListCell *cell;

	if (parts == NIL || list_length(parts) > 3)
		return InvalidOid;
	foreach(cell, parts)
		names = lappend(names, makeString(lfirst(cell)));
	return RangeVarGetRelid(makeRangeVarFromNameList(names), NoLock, true);
}

static const char *
table_id(Oid relid, const char *name)
{
	return catalog_int(relid);
}

static NamedTable
describe(Oid relid)
{
	const char *name = get_rel_name(relid);

	if (name == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE), errmsg("the table was just dropped"));
	name = quote_qualified_identifier(get_namespace_name(get_rel_namespace(relid)), name);
	return (NamedTable){.id = table_id(relid, name), .name = name, .relid = relid};
}

static NamedTable
find_table(const StreamConfig *config, const char *text)
{
	Oid relid = find_relation(text);
	char kind = get_rel_relkind(relid);

	if (kind == '\0')
		rules_refuse_table(
			text, json_get_string(
					  catalog_row("SELECT min(format('%I.%I', nspname, relname)) AS name"
								  " FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace"
								  " WHERE relkind IN ('r', 'p') AND lower(btrim($1))"
								  " IN (lower(relname), lower(nspname || '.' || relname))",
								  text),
					  "name"));
	if (kind != RELKIND_RELATION && kind != RELKIND_PARTITIONED_TABLE)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("%s is not a table", describe(relid).name));
	return describe(relid);
}

/* Also takes a name just as the catalog holds it. */
static NamedColumn
find_column(const StreamConfig *config, const NamedTable *table, const char *text)
{
	List *parts = split_name(text);
	AttrNumber attnum = InvalidAttrNumber;

	if (list_length(parts) == 1)
		attnum = get_attnum(table->relid, linitial(parts));
	if (attnum <= 0 && strlen(text) < NAMEDATALEN)
		attnum = get_attnum(table->relid, text);
	if (attnum <= 0)
		rules_refuse_column(
			table, text,
			json_get_strings(
				catalog_row("SELECT array_agg(quote_ident(name) ORDER BY number) AS names"
							" FROM cdc_bridge.table_columns($1::oid)",
							table->id),
				"names"));
	return (NamedColumn){catalog_int(attnum), get_attname(table->relid, attnum, false)};
}

static bool
is_streamed(const StreamConfig *config, const NamedTable *table)
{
	return precheck_is_streamed(config, table->relid);
}

static const NamedTable *
find_whole(const StreamConfig *config, const NamedTable *table, bool *is_left_out)
{
	Oid up = catalog_parent(table->relid);
	NamedTable *whole;

	while (OidIsValid(up) && !precheck_is_streamed(config, up))
		up = catalog_parent(up);
	if (!OidIsValid(up))
		return NULL;
	*is_left_out = withholding_excludes(config, catalog_table(table->relid));
	whole = palloc(sizeof(NamedTable));
	*whole = describe(up);
	return whole;
}

static void
check_target_name(const char *name)
{
	if (*name == '\0' || pg_mbstrlen(name) > MAX_TARGET_NAME_CHARS)
		ereport(ERROR, errcode(ERRCODE_INVALID_NAME),
				errmsg("a name at the target must have 1 to %d characters", MAX_TARGET_NAME_CHARS));
}

static const char *
read_target_type(const char *text, const NamedTable *table, const NamedColumn *column)
{
	const ColumnType *type = column_type_parse(text);
	Oid source_type = get_atttype(table->relid, pg_strtoint16(column->id));

	if (type == NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"%s\" is not a MySQL column type", spelling_excerpt(text)),
				errhint("Give the type alone, such as 'VARCHAR(200)', 'DECIMAL(20,4)' or "
						"'LONGTEXT', with no collation, default or NOT NULL."));
	if (encoder_create(getBaseType(source_type), type, FLAVOR_ANY)->put == NULL)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("MySQL type %s does not hold values of type %s", type->spelling,
					   format_type_be(source_type)),
				errhint("LONGTEXT holds the text of any value."));
	return type->spelling;
}

const RuleMethods to_mysql_rules = {
	.are_local = true,
	.unstreamable = "Unlogged, temporary and system tables, and the bridge's own, cannot.",
	.table_id = table_id,
	.find_table = find_table,
	.find_column = find_column,
	.is_streamed = is_streamed,
	.find_whole = find_whole,
	.check_target_name = check_target_name,
	.read_target_type = read_target_type,
	.check_table = precheck_table,
	.check_excluded_columns = precheck_excluded_columns};
