/*
 * fitness.c
 *		Compares a target table with what the stream relies on, before each commit to it.
 *
 * The comparison runs under the lock that the write holds until it commits, so no DDL can come
 * between.  For a plain table it takes a few lookups in the server's caches.  Partitions take a
 * query, which is repeated only after some table's definition has changed.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_class.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "core/problem.h"
#include "core/query.h"
#include "engine/stream.h"
#include "from_mysql/tables/claims.h"
#include "from_mysql/tables/fitness.h"
#include "from_mysql/tables/owner.h"
#include "from_mysql/tables/target_type.h"

static void
count_invalidation(Datum counter, Oid relid)
{
	++*(uint64 *) DatumGetPointer(counter);
}

/* A number above zero that rises whenever this process learns that any table has changed. */
static uint64
catalog_version(void)
{
	static uint64 counter;

	if (counter == 0)
		CacheRegisterRelcacheCallback(count_invalidation, PointerGetDatum(&counter));
	return counter = Max(counter, 1);
}

static void
check_storage(const Scope *scope, const Definition *definition, Oid relid, List **problems)
{
	const char *name = definition->name;

	if (get_rel_relkind(relid) == RELKIND_FOREIGN_TABLE)
		problem_error(problems, ERRCODE_WRONG_OBJECT_TYPE, name,
					  scope_call(scope, "add_table", name, ", target => 'another_name'"),
					  "partition %s is a foreign table, whose rows do not commit with the stream's "
					  "position",
					  relation_name(relid));
	else if (get_rel_relkind(relid) == RELKIND_RELATION &&
			 get_rel_persistence(relid) != RELPERSISTENCE_PERMANENT)
		problem_error(problems, ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, name,
					  psprintf("ALTER TABLE %s SET LOGGED;  If the server has crashed since the "
							   "stream wrote to it, also resync the table.",
							   relation_name(relid)),
					  "target table %s is unlogged, so a crash would empty it and leave the "
					  "stream's position",
					  relation_name(relid));
}

/* The rows of all partitions are written as the owner of their root. */
static void
check_partitions(const Scope *scope, const Definition *definition, Oid relid, List **problems)
{
	List *partitions = catalog_query(
		"SELECT c.oid::bigint, o.rolsuper < r.rolsuper AS is_lent"
		" FROM cdc_bridge.partitions_of($1::oid) p JOIN pg_class c ON c.oid = p"
		" JOIN pg_roles o ON o.oid = c.relowner JOIN pg_roles r ON r.oid = $2::oid"
		" WHERE c.relkind = 'f' OR c.relpersistence <> 'p' OR o.rolsuper < r.rolsuper",
		catalog_int(relid), catalog_int(relation_owner(relid)));
	ListCell *cell;

	foreach(cell, partitions)
	{
		Oid partition = (Oid) json_get_int(lfirst(cell), "oid");

		check_storage(scope, definition, partition, problems);
		if (json_get_bool(lfirst(cell), "is_lent"))
			problem_error(problems, ERRCODE_INSUFFICIENT_PRIVILEGE, definition->name,
						  "Give the table and its partitions one owner.",
						  "target table %s is written as a superuser, but its partition %s is an "
						  "ordinary role's",
						  relation_name(relid), relation_name(partition));
	}
}

static void
check_table(const Scope *scope, const Definition *definition, Oid relid, List **problems)
{
	Relation relation = table_open(relid, AccessShareLock);
	TupleDesc columns = RelationGetDescr(relation);

	check_storage(scope, definition, relid, problems);
	for (int i = 0; i < columns->natts; i++)
		target_type_check_author(TupleDescAttr(columns, i)->atttypid, relation->rd_rel->relowner,
								 definition, problems);
	table_close(relation, AccessShareLock);
}

void
fitness_check(const Scope *scope, const Definition *definition, Oid relid, List **problems)
{
	check_table(scope, definition, relid, problems);
	if (get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE)
		check_partitions(scope, definition, relid, problems);
}

static void
refuse_changed(const SourceTable *table, const char *message)
{
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE), errmsg("%s", message),
			errhint("Copy the table again: %s", stream_call("resync", table->definition->name)));
}

bool
fitness_narrows(const Field *field, TargetType type)
{
	return OidIsValid(field->bound_type.oid) && OidIsValid(type.oid) &&
		   field->unfit != UNFIT_NEAREST && target_type_narrows(field->bound_type, type);
}

static void
require_type(const SourceTable *table, const Field *field, Oid relid)
{
	TargetType type = target_type_at(relid, field->target_name);

	if (!OidIsValid(type.oid))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("target table %s has no column %s", relation_name(relid),
					   quote_identifier(field->target_name)),
				errhint("Give the column its name back and run: %s  Or add it anew, and run: %s",
						stream_call("start_stream", NULL),
						stream_call("resync", table->definition->name)));
	if (fitness_narrows(field, type))
		refuse_changed(
			table, psprintf("column %s of target table %s has been narrowed or converted to %s, "
							"which may have changed its values",
							quote_identifier(field->target_name), relation_name(relid),
							target_type_sql(type)));
}

static void
require_columns(const SourceTable *table, Oid relid)
{
	for (int i = 0; i < table->definition->nfields; i++)
	{
		const Field *field = table->definition->fields[i];

		require_type(table, field, relid);
		if (field->bound_attnum != 0 &&
			field->bound_attnum != get_attnum(relid, field->target_name))
			refuse_changed(table,
						   psprintf("column %s of target table %s has been replaced by "
									"another, which lacks its values",
									quote_identifier(field->target_name), relation_name(relid)));
	}
}

/* A table that has only been renamed is still the one that the user reads. */
static void
require_identity(const SourceTable *table, Oid relid)
{
	Oid holder;

	LockRelationOid(relid, RowExclusiveLock);
	holder = claims_find_table(table->definition);
	if (get_rel_relkind(relid) == '\0')
		refuse_changed(table, psprintf("target table %s has been dropped",
									   definition_target(table->definition)));
	if (relid == table->target && holder != relid &&
		(get_rel_relkind(holder) == RELKIND_RELATION ||
		 get_rel_relkind(holder) == RELKIND_PARTITIONED_TABLE))
		refuse_changed(table, psprintf("target table %s has been replaced by another of that name",
									   definition_target(table->definition)));
}

void
fitness_require_partitions(SourceTable *table)
{
	Oid relid = table_destination(table);
	uint64 version = catalog_version();
	List *problems = NIL;

	if (table->partitions.checked_in == version ||
		(get_rel_relkind(relid) != RELKIND_PARTITIONED_TABLE && !get_rel_relispartition(relid)))
		return;
	check_partitions(&(Scope){.config = stream_config}, table->definition, relid, &problems);
	problems_raise(problems);
	claims_require(table, relid);
	table->partitions.checked_in = version;
}

void
fitness_require(SourceTable *table)
{
	Oid relid = table_destination(table);
	List *problems = NIL;

	require_identity(table, relid);
	check_table(&(Scope){.config = stream_config}, table->definition, relid, &problems);
	problems_raise(problems);
	require_columns(table, relid);
	fitness_require_partitions(table);
}

void
fitness_require_types(const SourceTable *table)
{
	for (int i = 0; i < table->definition->nfields; i++)
		require_type(table, table->definition->fields[i], table->target);
}

const PartitionFacts *
fitness_partitions(SourceTable *table)
{
	static const PartitionFacts none;
	PartitionFacts *facts = &table->partitions;
	uint64 version = catalog_version();
	JsonbContainer *row;

	if (get_rel_relkind(table_destination(table)) != RELKIND_PARTITIONED_TABLE)
		return &none;
	if (facts->read_in == version)
		return facts;
	row = catalog_row("SELECT bool_or(tgenabled IN ('A', 'R')) AS has_triggers,"
					  " bool_or(tgfoid = 'unique_key_recheck'::regproc) AS has_deferrable_keys"
					  " FROM cdc_bridge.partitions_of($1::oid) p JOIN pg_trigger ON tgrelid = p",
					  catalog_int(table->target));
	facts->has_triggers = json_get_bool(row, "has_triggers");
	facts->has_deferrable_keys = json_get_bool(row, "has_deferrable_keys");
	facts->read_in = version;
	return facts;
}

void
fitness_note_columns(SourceTable *table)
{
	Oid relid = table_destination(table);

	for (int i = 0; i < table->definition->nfields; i++)
	{
		Field *field = table->definition->fields[i];

		if (field->bound_attnum == 0)
			field->bound_attnum = get_attnum(relid, field->target_name);
		if (!OidIsValid(field->bound_type.oid))
			field->bound_type = target_type_at(relid, field->target_name);
	}
	table->partitions = (PartitionFacts){0};
	table_changed(&table->base);
}
