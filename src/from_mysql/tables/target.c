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
#include "commands/extension.h"
#include "common/string.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/catcache.h"
#include "utils/lsyscache.h"

#include "core/problem.h"
#include "core/query.h"
#include "core/stream.h"
#include "from_mysql/tables/existing.h"
#include "from_mysql/tables/owner.h"
#include "from_mysql/tables/target.h"

bool
target_is_alterable(const SourceTable *table)
{
	return table->is_ours && !stream_config->options.stop_on_ddl;
}

static char *
column_list(const Definition *definition, const int *positions, int count)
{
	StringInfoData list;

	initStringInfo(&list);
	for (int i = 0; i < count; i++)
		appendStringInfo(
			&list, "%s%s", i > 0 ? ", " : "",
			quote_identifier(definition->fields[positions ? positions[i] : i]->target_name));
	return list.data;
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
						 OidIsValid(model) ? existing_column_type(model, field->target_name)
										   : field->target_type);
	}
	if (definition->nkeys > 0)
		appendStringInfo(&sql, ", PRIMARY KEY (%s)",
						 column_list(definition, definition->keys, definition->nkeys));
	appendStringInfo(&sql, "); ALTER TABLE %s OWNER TO %s", qualified,
					 quote_identifier(GetUserNameFromId(owner, false)));
	catalog_query(sql.data);
	return get_relname_relid(name, get_namespace_oid(schema, false));
}

static void
note_made_columns(SourceTable *table)
{
	StringInfoData names;

	initStringInfo(&names);
	json_open(&names, NULL, '[');
	for (int i = 0; i < table->definition->nfields; i++)
		json_put_string(&names, NULL, table->definition->fields[i]->target_name);
	json_close(&names, ']');
	registry_set_text(&table->made_columns, names.data);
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
	catalog_query(psprintf("COMMENT ON TABLE %s IS '" OWN_COMMENT "%s'",
						   definition_target(definition), stream_config->id));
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
		create_table("cdc_bridge", psprintf("shadow_%s_%u", stream_config->id, table->sink.relid),
					 table->definition, target_is_alterable(table) ? InvalidOid : table->target,
					 relation_owner(table->target));
	recordDependencyOn(&shadow, &extension, DEPENDENCY_AUTO);
}

char *
target_comparable(const Field *field, const char *operand)
{
	const char *collation = field->collation;

	if (field->mapping.kind != VALUE_TEXT || collation == NULL)
		return pstrdup(operand);
	if (strstr(collation, "_0900_") == NULL && strstr(collation, "_nopad_") == NULL)
		operand = psprintf("rtrim(%s::text)", operand);
	if (pg_str_endswith(collation, "_ci"))
		operand = psprintf("lower(%s::text COLLATE \"C\")", operand);
	return pstrdup(operand);
}

/* Adds nothing if a column is withheld, or too long for a B-tree. */
static void
put_index(StringInfo wanted, const Definition *definition, List *columns, bool for_cascades)
{
	StringInfoData parts;
	ListCell *cell;

	initStringInfo(&parts);
	foreach(cell, columns)
	{
		const Field *field = definition_field(definition, lfirst(cell));
		const char *name;

		if (field == NULL || field->target_name == NULL || !field->mapping.fits_index ||
			strncmp(field->target_type, "json", 4) == 0)
			return;
		name = quote_identifier(field->target_name);
		appendStringInfo(&parts, "%s%s", parts.len > 0 ? ", " : "",
						 for_cascades ? target_comparable(field, name) : name);
	}
	json_put_string(wanted, NULL, parts.data);
}

/* Those that cascades search are needed during the copy already. */
static void
match_indexes(const SourceTable *table, Oid relid, bool all)
{
	const Definition *definition = table->definition;
	StringInfoData wanted;
	ListCell *cell;

	initStringInfo(&wanted);
	json_open(&wanted, NULL, '[');
	foreach(cell, definition->references)
	{
		const Reference *reference = lfirst(cell);

		if (reference_has_action(reference))
			put_index(&wanted, definition, reference->columns, true);
	}
	foreach(cell, all ? definition->indexes : NIL)
		put_index(&wanted, definition, ((const KeyDefinition *) lfirst(cell))->columns, false);
	json_close(&wanted, ']');
	catalog_query("SELECT cdc_bridge.match_indexes($1::oid, $2::jsonb)", catalog_int(relid),
				  wanted.data);
}

static void
refuse_shared_target(const Scope *scope, const SourceTable *table, Oid relid)
{
	ListCell *cell;

	foreach(cell, registry_tables())
	{
		const SourceTable *other = lfirst(cell);

		if (other != table && other->target == relid && table_is_active(other))
			ereport(ERROR, errcode(ERRCODE_DUPLICATE_TABLE),
					errmsg("target table %s already receives table %s", relation_name(relid),
						   other->definition->name),
					errhint("%s", scope_call(scope, "add_table", table->definition->name,
											 ", target => 'another_name'")));
	}
}

void
target_begin(const Scope *scope, SourceTable *table, bool copies)
{
	Oid relid = existing_find(table->definition);
	List *problems = NIL;

	existing_check(scope, table->definition, table->target, copies, &problems);
	problems_raise(problems);
	if (!OidIsValid(relid))
		create_target(table);
	else
	{
		refuse_shared_target(scope, table, relid);
		if (relid != table->target)
			registry_set_text(&table->made_columns, "[]");
		table->target = relid;
		table->is_ours = existing_is_made_by(relid, "");
		if (copies && (table->is_ours || existing_has_rows(relid)))
			create_shadow(table);
	}
	if (OidIsValid(table->shadow) || !OidIsValid(relid))
		match_indexes(table, table_destination(table), false);
}

static void
drop_table(Oid relid)
{
	if (get_rel_name(relid) == NULL)
		return;
	catalog_query(psprintf("DROP TABLE %s", relation_name(relid)));

	/* The server would remember for good each name and OID that it has looked for in vain. */
	ResetCatalogCaches();
}

void
target_drop_shadow(SourceTable *table)
{
	drop_table(table->shadow);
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
	Oid holder = existing_find(renamed);
	const char *statement;

	if (get_rel_name(table->target) == NULL || holder == table->target)
		return true;
	if (OidIsValid(holder) || !table->is_ours || strlen(renamed->target_name) >= NAMEDATALEN)
		return false;
	statement = psprintf("ALTER TABLE %s RENAME TO %s", relation_name(table->target),
						 quote_identifier(renamed->target_name));
	leave_to_user(table, statement);
	catalog_query(statement);
	return true;
}

void
target_drop(SourceTable *table)
{
	target_drop_shadow(table);
	if (get_rel_name(table->target) != NULL)
		leave_to_user(table, psprintf("DROP TABLE %s", relation_name(table->target)));
	if (target_is_alterable(table))
		drop_table(table->target);
}

void
target_delete_rows(const SourceTable *table)
{
	owner_query(table->target, psprintf("DELETE FROM %s", relation_rows(table->target)));
}

static void
refit(SourceTable *table)
{
	List *actions =
		catalog_query("SELECT cdc_bridge.refit_actions($1::oid, $2::oid, $3::jsonb) AS action",
					  catalog_int(table->target), catalog_int(table->shadow), table->made_columns);
	ListCell *cell;

	foreach(cell, actions)
		target_alter(table, json_get_string(lfirst(cell), "action"));
	note_made_columns(table);
}

static void
replace_rows(SourceTable *table)
{
	const char *columns = column_list(table->definition, NULL, table->definition->nfields);

	target_delete_rows(table);
	if (target_is_alterable(table))
		refit(table);
	owner_query(table->target,
				psprintf("INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT %s FROM %s",
						 relation_name(table->target), columns, columns,
						 relation_name(table->shadow)));
	target_drop_shadow(table);
}

void
target_finish_copy(SourceTable *table)
{
	if (OidIsValid(table->shadow))
		replace_rows(table);
	if (table->is_ours)
		match_indexes(table, table->target, true);
}

bool
target_has_dependents(const SourceTable *table)
{
	return catalog_row(
			   "SELECT true FROM pg_class c WHERE oid = $1::oid AND (relacl IS NOT NULL OR EXISTS ("
			   " SELECT FROM pg_depend d WHERE refclassid = c.tableoid AND refobjid = c.oid"
			   " AND (deptype = 'n' OR classid NOT IN (c.tableoid, 'pg_type'::regclass,"
			   " 'pg_constraint'::regclass))))",
			   catalog_int(table->target)) != NULL;
}

/* A new type has the table's constraints evaluated again. */
void
target_alter(const SourceTable *table, const char *action)
{
	owner_query(table->target, psprintf("ALTER TABLE %s %s", relation_name(table->target), action));
}

/* The user may have made the change by hand. */
static void
require_made_as_defined(const SourceTable *table)
{
	const Definition *definition = table->definition;
	const char *target = relation_name(table->target);
	List *made =
		catalog_query("SELECT jsonb_array_elements_text($1::jsonb) AS name", table->made_columns);
	ListCell *cell;

	for (int i = 0; i < definition->nfields; i++)
		if (strcmp(existing_column_type(table->target, definition->fields[i]->target_name),
				   definition->fields[i]->target_type) != 0)
			leave_to_user(table, psprintf("ALTER TABLE %s ALTER %s TYPE %s", target,
										  quote_identifier(definition->fields[i]->target_name),
										  definition->fields[i]->target_type));
	foreach(cell, made)
	{
		const char *name = json_get_string(lfirst(cell), "name");
		bool is_wanted = existing_column_type(table->target, name) == NULL;

		for (int i = 0; i < definition->nfields; i++)
			is_wanted |= strcmp(definition->fields[i]->target_name, name) == 0;
		if (!is_wanted)
			leave_to_user(table,
						  psprintf("ALTER TABLE %s DROP %s", target, quote_identifier(name)));
	}
}

void
target_settle(const Scope *scope, SourceTable *table)
{
	List *problems = NIL;

	existing_check_columns(scope, table->definition, table->target, &problems);
	problems_raise(problems);
	if (!table->is_ours)
		return;
	if (stream_config->options.stop_on_ddl)
		require_made_as_defined(table);
	note_made_columns(table);
	match_indexes(table, table->target, true);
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
		drop_table((Oid) json_get_int(lfirst(cell), "oid"));
}
