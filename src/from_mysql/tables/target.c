/*
 * target.c
 *		Keeps the tables on this server in the form of MySQL's.
 *
 * A fresh copy goes into a shadow table, whose rows then replace the target's in one transaction.
 * Renaming the shadow would be quicker, but views, privileges and publications would stay with the
 * old table, a reader's snapshot could find the new one empty, and it would not do for a table that
 * the bridge did not make.
 */
#include "postgres.h"

#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_extension.h"
#include "commands/defrem.h"
#include "commands/extension.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "core/problem.h"
#include "core/query.h"
#include "engine/stream.h"
#include "from_mysql/tables/claims.h"
#include "from_mysql/tables/existing.h"
#include "from_mysql/tables/fitness.h"
#include "from_mysql/tables/indexes.h"
#include "from_mysql/tables/owner.h"
#include "from_mysql/tables/refill.h"
#include "from_mysql/tables/target.h"
#include "from_mysql/tables/target_type.h"

bool
target_is_alterable(const SourceTable *table)
{
	return table->is_ours && !stream_config->options.stop_on_ddl;
}

/* model is the table whose types to take; InvalidOid for the definition's. */
static Oid
create_table(const char *schema, const char *name, const Definition *definition, Oid model,
			 Oid owner)
{
	const char *qualified = quote_qualified_identifier(schema, name);
	StringInfoData sql;

	initStringInfo(&sql);
	appendStringInfo(&sql, "CREATE TABLE %s (", qualified);
	for (int i = 0; i < definition->nfields; i++)
	{
		const Field *field = definition->fields[i];

		appendStringInfo(&sql, "%s%s %s", i > 0 ? ", " : "", quote_identifier(field->target_name),
						 target_type_sql(OidIsValid(model)
											 ? target_type_at(model, field->target_name)
											 : target_type_of(field)));
	}
	if (definition->nkeys > 0)
		appendStringInfo(&sql, ", PRIMARY KEY (%s)",
						 definition_column_list(definition, definition->keys, definition->nkeys));
	appendStringInfo(&sql, "); ALTER TABLE %s OWNER TO %s", qualified,
					 quote_identifier(GetUserNameFromId(owner, false)));
	catalog_query(sql.data);
	return get_relname_relid(name, get_namespace_oid(schema, false));
}

/* Leaves a comment alone that the user has replaced. */
static void
write_comment(const SourceTable *table)
{
	const char *comment =
		psprintf(OWN_COMMENT "%s" OWN_COLUMNS "%s", stream_config->id, table->made_columns);

	if (catalog_row("SELECT true FROM obj_description($1::oid, 'pg_class') c"
					" WHERE starts_with(c, $2) AND c <> $3",
					catalog_int(table->target), OWN_COMMENT, comment) == NULL)
		return;
	LockRelationOid(table->target, ShareUpdateExclusiveLock);
	catalog_query(psprintf("COMMENT ON TABLE %s IS %s", relation_name(table->target),
						   quote_literal_cstr(comment)));
}

static void
list_made_columns(SourceTable *table)
{
	StringInfoData names;

	initStringInfo(&names);
	json_open(&names, NULL, '[');
	for (int i = 0; i < table->definition->nfields; i++)
		json_put_string(&names, NULL, table->definition->fields[i]->target_name);
	json_close(&names, ']');
	registry_set_text(&table->made_columns, names.data);
	table->was_keyless = table->definition->nkeys == 0;
}

static void
note_made_columns(SourceTable *table)
{
	list_made_columns(table);
	if (table->is_ours)
		write_comment(table);
}

void
target_complete_record(SourceTable *table)
{
	if (table->base.stage == TABLE_STREAMING)
		list_made_columns(table);
	fitness_note_columns(table);
}

void
target_leave(const SourceTable *table)
{
	if (table->is_ours)
		write_comment(table);
}

static void
create_target(SourceTable *table)
{
	const Definition *definition = table->definition;
	const char *schema = definition->target_schema;
	JsonbContainer *row;

	if (!OidIsValid(get_namespace_oid(schema, true)))
		catalog_query(psprintf("CREATE SCHEMA %s", quote_identifier(schema)));
	row = catalog_row("SELECT nspowner::bigint FROM pg_namespace WHERE nspname = $1", schema);
	table->target = create_table(schema, definition->target_name, definition, InvalidOid,
								 (Oid) json_get_int(row, "nspowner"));
	catalog_query(
		psprintf("COMMENT ON TABLE %s IS '" OWN_COMMENT "'", definition_target(definition)));
	table->is_ours = true;
	note_made_columns(table);
}

static void
create_shadow(SourceTable *table)
{
	ObjectAddress shadow = {.classId = RelationRelationId};
	ObjectAddress extension = {.classId = ExtensionRelationId,
							   .objectId = get_extension_oid("cdc_bridge", false)};

	shadow.objectId = table->shadow =
		create_table("cdc_bridge", psprintf("shadow_%s_%u", stream_config->id, table->batching.id),
					 table->definition, target_is_alterable(table) ? InvalidOid : table->target,
					 relation_owner(table->target));
	recordDependencyOn(&shadow, &extension, DEPENDENCY_AUTO);

	/* A subscriber to all tables would stop at the first row of a table that it lacks. */
	catalog_query("SELECT cdc_bridge.unpublish_tables()");
}

void
target_begin(const Scope *scope, SourceTable *table, bool copies)
{
	List *problems = NIL;
	Oid relid;

	claims_lock(table->definition);
	relid = claims_find_table(table->definition);
	if (OidIsValid(relid))
		claims_require(table, relid);
	existing_check(scope, table->definition, table->target, copies, &problems);
	problems_raise(problems);
	if (relid != table->target)
		target_leave(table);
	if (!OidIsValid(relid))
		create_target(table);
	else
	{
		if (relid != table->target)
		{
			registry_set_text(&table->made_columns, existing_made_columns(relid));
			table->was_keyless = false;
		}
		table->target = relid;
		table->is_ours = existing_is_made_by(relid, "");
		if (copies && target_is_alterable(table))
			existing_refuse_own_columns(scope, table->definition, relid, table->made_columns);
		if (copies && (table->is_ours || existing_has_rows(relid)))
			create_shadow(table);
		else if (!table->is_ours)
			note_made_columns(table);
	}
	if (OidIsValid(table->shadow) || !OidIsValid(relid))
		target_match_indexes(table->definition, table_destination(table), false);
	fitness_note_columns(table);
}

void
target_drop_shadow(SourceTable *table)
{
	relation_drop(table->shadow);
	table->shadow = InvalidOid;
}

/* With on_ddl = stop, until the user has done it. */
static void
leave_to_user(const SourceTable *table, const char *statement)
{
	if (table->is_ours && stream_config->options.stop_on_ddl)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("table %s has changed in MySQL, and the option on_ddl is stop",
					   table->definition->name),
				errhint("%s; %s", statement, stream_call("start_stream", NULL)));
}

bool
target_rename(const SourceTable *table, const Definition *renamed)
{
	Oid holder = claims_find_table(renamed);
	const char *statement;

	if (get_rel_name(table->target) == NULL || holder == table->target)
		return true;
	if (OidIsValid(holder) || !table->is_ours || strlen(renamed->target_name) >= NAMEDATALEN)
		return false;
	if (target_is_alterable(table))
		LockRelationOid(table->target, AccessExclusiveLock);
	statement = psprintf("ALTER TABLE %s RENAME TO %s", relation_name(table->target),
						 quote_identifier(renamed->target_name));
	leave_to_user(table, statement);
	catalog_query(statement);
	return true;
}

/* A hint sets aside what MySQL has dropped, under a name that the user may drop at leisure. */
static const char *
name_for_dropped(const char *name, Oid relid, bool is_column)
{
	for (int tries = 1;; tries++)
	{
		const char *spare =
			makeObjectName(name, NULL, tries > 1 ? psprintf("dropped%d", tries) : "dropped");

		if (is_column ? get_attnum(relid, spare) == InvalidAttrNumber
					  : !OidIsValid(get_relname_relid(spare, get_rel_namespace(relid))))
			return quote_identifier(spare);
	}
}

void
target_drop(SourceTable *table)
{
	target_drop_shadow(table);
	if (!table->is_ours || get_rel_name(table->target) == NULL)
		return;
	if (claims_find_table(table->definition) == table->target)
		leave_to_user(table, psprintf("ALTER TABLE %s RENAME TO %s", relation_name(table->target),
									  name_for_dropped(table->definition->target_name,
													   table->target, false)));
	if (!target_is_alterable(table))
		return;
	claims_require(table, table->target);
	relation_drop(table->target);
}

void
target_delete_rows(const SourceTable *table)
{
	LockRelationOid(table->target, RowExclusiveLock);
	claims_require(table, table->target);
	owner_change(table->target, psprintf("DELETE FROM %s", relation_rows(table->target)));
}

static void
refit(SourceTable *table)
{
	List *actions = catalog_query(
		"SELECT cdc_bridge.refit_actions($1::oid, $2::oid, $3::jsonb, $4::boolean) AS action",
		catalog_int(table->target), catalog_int(table->shadow), table->made_columns,
		table->was_keyless ? "true" : "false");
	ListCell *cell;

	foreach(cell, actions)
		target_alter(table, json_get_string(lfirst(cell), "action"));
}

static void
replace_rows(const Scope *scope, SourceTable *table)
{
	List *problems = NIL;
	Refill *refill;

	fitness_require(table);
	fitness_check(scope, table->definition, table->target, &problems);
	problems_raise(problems);
	if (!target_is_alterable(table))
		fitness_require_types(table);
	refill = refill_begin(table);
	target_delete_rows(table);
	if (target_is_alterable(table))
		refit(table);
	refill_finish(refill);
	if (target_is_alterable(table) || !table->is_ours)
		note_made_columns(table);
	target_drop_shadow(table);
	for (int i = 0; i < table->definition->nfields; i++)
	{
		table->definition->fields[i]->bound_attnum = 0;
		table->definition->fields[i]->bound_type.oid = InvalidOid;
	}
	fitness_note_columns(table);
}

/* The shadow's former owner could have made it run code for whoever reads it. */
bool
target_takes_shadow(const SourceTable *table)
{
	if (!OidIsValid(table->shadow))
		return true;
	LockRelationOid(table->target, RowExclusiveLock);
	LockRelationOid(table->shadow, RowExclusiveLock);
	return claims_find_table(table->definition) == table->target &&
		   get_rel_relkind(table->shadow) == RELKIND_RELATION &&
		   relation_owner(table->shadow) == relation_owner(table->target);
}

void
target_finish_copy(const Scope *scope, SourceTable *table)
{
	if (OidIsValid(table->shadow))
		replace_rows(scope, table);
	fitness_require(table);
	if (table->is_ours)
		target_match_indexes(table->definition, table->target, true);
}

bool
target_has_dependents(const SourceTable *table)
{
	return json_get_bool(
		catalog_row("SELECT cdc_bridge.has_additions($1::oid, $2::jsonb, $3::boolean) AS found",
					catalog_int(table->target), table->made_columns,
					table->was_keyless ? "true" : "false"),
		"found");
}

void
target_alter(const SourceTable *table, const char *action)
{
	relation_alter(table->target, action);
}

void
target_rename_column(SourceTable *table, const char *old, const char *new)
{
	if (!target_is_alterable(table) || get_attnum(table->target, old) <= 0 ||
		get_attnum(table->target, new) != InvalidAttrNumber || strlen(new) >= NAMEDATALEN)
		return;
	target_alter(table, psprintf("RENAME %s TO %s", quote_identifier(old), quote_identifier(new)));
	registry_set_text(
		&table->made_columns,
		json_get_string(catalog_row("SELECT (($1::jsonb - $2) || to_jsonb($3))::text AS made",
									table->made_columns, old, new),
						"made"));
	table_changed(&table->base);
}

void
target_require_renamed(const SourceTable *table, const char *old, const char *new)
{
	if (get_attnum(table->target, old) > 0 && get_attnum(table->target, new) == InvalidAttrNumber)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("target table %s has no column %s, which is the new name of %s in MySQL",
					   relation_name(table->target), quote_identifier(new), quote_identifier(old)),
				errhint("ALTER TABLE %s RENAME %s TO %s; %s", relation_name(table->target),
						quote_identifier(old), quote_identifier(new),
						stream_call("start_stream", NULL)));
}

/* The user may have made the change by hand.  A column that has not changed is still bound. */
static void
require_made_as_defined(const SourceTable *table)
{
	const Definition *definition = table->definition;
	const char *target = relation_name(table->target);
	List *made =
		catalog_query("SELECT jsonb_array_elements_text($1::jsonb) AS name", table->made_columns);
	ListCell *cell;

	for (int i = 0; i < definition->nfields; i++)
	{
		const Field *field = definition->fields[i];
		const char *type = target_type_sql(target_type_of(field));

		if (!OidIsValid(field->bound_type.oid) &&
			strcmp(target_type_sql(target_type_at(table->target, field->target_name)), type) != 0)
			leave_to_user(table, psprintf("ALTER TABLE %s ALTER %s TYPE %s", target,
										  quote_identifier(field->target_name), type));
	}
	foreach(cell, made)
	{
		const char *name = json_get_string(lfirst(cell), "name");

		if (get_attnum(table->target, name) > 0 && !definition_fills(definition, name))
			leave_to_user(table,
						  psprintf("ALTER TABLE %s RENAME %s TO %s", target, quote_identifier(name),
								   name_for_dropped(name, table->target, true)));
	}
}

void
target_settle(const Scope *scope, SourceTable *table)
{
	List *problems = NIL;

	if (get_rel_name(table->target) != NULL)
		existing_check_columns(scope, table->definition, table->target, &problems);
	problems_raise(problems);
	fitness_require(table);
	if (table->is_ours && stream_config->options.stop_on_ddl)
		require_made_as_defined(table);
	note_made_columns(table);
	fitness_note_columns(table);
	if (table->is_ours)
		target_match_indexes(table->definition, table->target, true);
}

void
target_forget(const StreamConfig *config)
{
	List *shadows = catalog_query("SELECT oid::bigint FROM pg_class WHERE relkind = 'r'"
								  " AND relnamespace = to_regnamespace('cdc_bridge')"
								  " AND starts_with(relname, 'shadow_' || $1)",
								  config->id);
	ListCell *cell;

	foreach(cell, shadows)
		relation_drop((Oid) json_get_int(lfirst(cell), "oid"));
	catalog_query("DELETE FROM cdc_bridge.target_log WHERE stream_id = $1", config->id);
}
