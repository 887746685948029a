/*
 * existing.c
 *		Looks at the table that has a target's name, and judges whether it can take MySQL's rows.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_class.h"
#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "core/problem.h"
#include "core/query.h"
#include "from_mysql/tables/claims.h"
#include "from_mysql/tables/existing.h"
#include "from_mysql/tables/fitness.h"
#include "from_mysql/tables/owner.h"
#include "from_mysql/tables/target_type.h"

bool
existing_is_made_by(Oid relid, const char *stream_id)
{
	return catalog_row(
			   "SELECT true WHERE starts_with(obj_description($1::oid, 'pg_class'), $2 || $3)",
			   catalog_int(relid), OWN_COMMENT, stream_id) != NULL;
}

bool
existing_has_rows(Oid relid)
{
	return owner_query(relid, psprintf("SELECT true FROM %s LIMIT 1", relation_rows(relid))) != NIL;
}

const char *
existing_made_columns(Oid relid)
{
	JsonbContainer *row = catalog_row(
		"SELECT substring(obj_description($1::oid, 'pg_class') FROM '^' || $2 || '[^,]*' || $3 ||"
		" '(\\[(?:\"(?:[^\"\\\\[:cntrl:]]|\\\\[\"\\\\bfnrt]|\\\\u00[01][[:xdigit:]])*\"(?:, *(?=\"))?)*\\])')"
		" AS columns",
		catalog_int(relid), OWN_COMMENT, OWN_COLUMNS);
	const char *columns = json_get_string(row, "columns");

	return columns != NULL ? columns : "[]";
}

/* Who owns the table that is there, or else will own a new one. */
static Oid
target_owner(const Definition *definition)
{
	Oid relid = claims_find_table(definition);
	JsonbContainer *schema;

	if (OidIsValid(relid))
		return relation_owner(relid);
	schema = catalog_row("SELECT nspowner::bigint FROM pg_namespace WHERE nspname = $1",
						 definition->target_schema);
	return schema != NULL ? (Oid) json_get_int(schema, "nspowner") : BOOTSTRAP_SUPERUSERID;
}

/* Other types refuse what they cannot hold, or are checked by value. */
static bool
loses_silently(const Field *field, Oid type)
{
	ValueKind kind = field->mapping.kind;

	switch (getBaseType(type))
	{
		case DATEOID:
		case TIMEOID:
		case TIMETZOID:
			return kind == VALUE_DATETIME;
		case FLOAT4OID:
			return kind != VALUE_FLOAT;
		case FLOAT8OID:
			return kind != VALUE_FLOAT && kind != VALUE_DOUBLE;
		default:
			return false;
	}
}

static void
check_column(const Scope *scope, const Definition *definition, const Field *field, Oid relid,
			 List **problems)
{
	const char *target = definition_target(definition);
	const char *name = quote_identifier(field->target_name);
	const char *object = psprintf("%s.%s", definition->name, field->name);
	TargetType type =
		OidIsValid(relid) ? target_type_at(relid, field->target_name) : target_type_of(field);

	if (!OidIsValid(relid) && field->has_own_type)
		target_type_check_author(type.oid, target_owner(definition), definition, problems);
	if (!OidIsValid(type.oid))
		problem_error(problems, ERRCODE_UNDEFINED_COLUMN, object,
					  psprintf("ALTER TABLE %s ADD %s %s; SELECT cdc_bridge.start_stream(%s);",
							   target, name, target_type_sql(target_type_of(field)),
							   quote_literal_cstr(scope->config->name)),
					  "target table %s has no column %s", target, name);
	else if (field->unfit != UNFIT_NEAREST && loses_silently(field, type.oid) &&
			 strcmp(target_type_sql(type), field->mapping.target_type) != 0)
		problem_error(problems, ERRCODE_DATATYPE_MISMATCH, object,
					  psprintf("Use the type %s. To have values rounded instead, give set_column "
							   "unfit_values => 'nearest'.",
							   field->mapping.target_type),
					  "type %s does not hold all values of column %s, which is %s",
					  target_type_sql(type), object, field->source_type);
}

void
existing_check_columns(const Scope *scope, const Definition *definition, Oid relid, List **problems)
{
	for (int i = 0; i < definition->nfields; i++)
		check_column(scope, definition, definition->fields[i], relid, problems);
}

/* An empty list is of a table whose columns are not on record. */
void
existing_refuse_own_columns(const Scope *scope, const Definition *definition, Oid relid,
							const char *made)
{
	List *own = json_get_strings(
		catalog_row("SELECT array_agg(name) AS names FROM cdc_bridge.table_columns($1::oid)"
					" WHERE NOT $2::jsonb ? name AND $2::jsonb <> '[]'",
					catalog_int(relid), made),
		"names");

	for (int i = 0; own != NIL && i < definition->nfields; i++)
	{
		const Field *field = definition->fields[i];
		const char *name = quote_identifier(field->target_name);
		bool is_own = false;
		ListCell *cell;

		foreach(cell, own)
			is_own |= strcmp(lfirst(cell), field->target_name) == 0;
		if (is_own &&
			owner_query(relid, psprintf("SELECT true FROM %s WHERE %s IS NOT NULL LIMIT 1",
										relation_rows(relid), name)) != NIL)
			ereport(ERROR, errcode(ERRCODE_DUPLICATE_COLUMN),
					errmsg("target table %s has its own column %s, whose values MySQL's would "
						   "overwrite",
						   relation_name(relid), name),
					errhint("%s", scope_call(scope, "set_column", definition->name,
											 psprintf(", %s, target_name => 'another_name'",
													  quote_literal_cstr(field->name)))));
	}
}

void
existing_check(const Scope *scope, const Definition *definition, Oid written, bool copies,
			   List **problems)
{
	const StreamOptions *options = &scope->config->options;
	const char *target = definition_target(definition);
	Oid relid = claims_find_table(definition);
	char kind = get_rel_relkind(relid);
	const char *elsewhere =
		scope_call(scope, "add_table", definition->name, ", target => 'another_name'");

	if (!OidIsValid(relid) && !copies)
		problem_error(problems, ERRCODE_UNDEFINED_TABLE, definition->name,
					  "Name its schema in the option target_schema, or leave the option copy on.",
					  "target table %s does not exist, and the option copy is off", target);
	else if (!OidIsValid(relid))
		existing_check_columns(scope, definition, InvalidOid, problems);
	else if (kind != RELKIND_RELATION && kind != RELKIND_PARTITIONED_TABLE)
		problem_error(problems, ERRCODE_WRONG_OBJECT_TYPE, definition->name, elsewhere,
					  "%s exists and is not a table", target);
	else
	{
		claims_check(scope, definition, relid, problems);
		fitness_check(scope, definition, relid, problems);
		existing_check_columns(
			scope, definition,
			copies && !options->stop_on_ddl && existing_is_made_by(relid, "") ? InvalidOid : relid,
			problems);
		if (copies && relid != written && !options->replace_existing &&
			!existing_is_made_by(relid, scope->config->id) && existing_has_rows(relid))
			problem_error(problems, ERRCODE_DUPLICATE_TABLE, definition->name,
						  psprintf("Choose another table: %s  Or set the option copy to false if "
								   "the rows are MySQL's, or replace_existing to overwrite them.",
								   elsewhere),
						  "target table %s already holds rows", target);
	}
}
