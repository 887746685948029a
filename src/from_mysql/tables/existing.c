/*
 * existing.c
 *		Looks at the table that has a target's name, and judges whether it can take MySQL's rows.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "core/problem.h"
#include "core/query.h"
#include "from_mysql/tables/existing.h"
#include "from_mysql/tables/owner.h"

Oid
existing_find(const Definition *definition)
{
	return get_relname_relid(definition->target_name,
							 get_namespace_oid(definition->target_schema, true));
}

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
	return owner_query(relid, psprintf("SELECT true FROM %s LIMIT 1", relation_name(relid))) != NIL;
}

const char *
existing_column_type(Oid relid, const char *name)
{
	AttrNumber attnum = get_attnum(relid, name);
	Oid type;
	int32 typmod;
	Oid collation;

	if (attnum <= 0)
		return NULL;
	get_atttypetypmodcoll(relid, attnum, &type, &typmod, &collation);
	return format_type_extended(type, typmod, FORMAT_TYPE_TYPEMOD_GIVEN);
}

/* Of the column that is there, or else of the one that will be made.  May be InvalidOid. */
static Oid
column_base_type(const Field *field, Oid relid)
{
	Oid type;

	if (OidIsValid(relid))
		type = get_atttype(relid, get_attnum(relid, field->target_name));
	else
		type = (Oid) json_get_int(
			catalog_row("SELECT coalesce(to_regtype($1)::oid::bigint, 0) AS type",
						field->target_type),
			"type");
	return OidIsValid(type) ? getBaseType(type) : InvalidOid;
}

/* Other types refuse what they cannot hold, or are checked by value. */
static bool
loses_silently(const Field *field, Oid relid)
{
	ValueKind kind = field->mapping.kind;

	switch (column_base_type(field, relid))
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
	const char *type =
		OidIsValid(relid) ? existing_column_type(relid, field->target_name) : field->target_type;
	const char *object = psprintf("%s.%s", definition->name, field->name);
	const char *start =
		psprintf("SELECT cdc_bridge.start_stream(%s);", quote_literal_cstr(scope->config->name));

	if (type == NULL)
		problem_error(
			problems, ERRCODE_UNDEFINED_COLUMN, object,
			psprintf("ALTER TABLE %s ADD %s %s; %s", target, name, field->target_type, start),
			"target table %s has no column %s", target, name);
	else if (strcmp(type, field->mapping.target_type) != 0 && field->unfit != UNFIT_NEAREST &&
			 loses_silently(field, relid))
		problem_error(problems, ERRCODE_DATATYPE_MISMATCH, object,
					  psprintf("Use the type %s, or allow the loss: %s", field->mapping.target_type,
							   scope_call(scope, "set_column", definition->name,
										  psprintf(", %s, unfit_values => 'nearest'",
												   quote_literal_cstr(field->name)))),
					  "type %s does not hold all values of column %s, which is %s", type, object,
					  field->source_type);
}

void
existing_check_columns(const Scope *scope, const Definition *definition, Oid relid, List **problems)
{
	for (int i = 0; i < definition->nfields; i++)
		check_column(scope, definition, definition->fields[i], relid, problems);
}

void
existing_check(const Scope *scope, const Definition *definition, Oid written, bool copies,
			   List **problems)
{
	const StreamOptions *options = &scope->config->options;
	const char *target = definition_target(definition);
	Oid relid = existing_find(definition);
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
		existing_check_columns(
			scope, definition,
			copies && !options->stop_on_ddl && existing_is_made_by(relid, "") ? InvalidOid : relid,
			problems);
		if (copies && relid != written && !options->replace_existing &&
			!existing_is_made_by(relid, scope->config->id) && existing_has_rows(relid))
			problem_error(problems, ERRCODE_DUPLICATE_TABLE, definition->name,
						  psprintf("Set the option replace_existing to overwrite them, or copy to "
								   "false if they are MySQL's; or run: %s",
								   elsewhere),
						  "target table %s already holds rows", target);
	}
}
