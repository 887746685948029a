/*
 * indexes.c
 *		Gives a table MySQL's indexes, and those that cascades search.
 *
 * An index is known by its comment, which holds what it was made of.  The table's owner can change
 * that comment, so it is only ever compared.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "common/string.h"
#include "parser/parse_coerce.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"

#include "core/query.h"
#include "from_mysql/tables/indexes.h"
#include "from_mysql/tables/owner.h"
#include "from_mysql/tables/target_type.h"

#define INDEX_COMMENT "Made by cdc_bridge on "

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
		bool is_folded;

		if (field == NULL || field->target_name == NULL || !field->mapping.fits_index ||
			strncmp(field->target_type, "json", 4) == 0)
			return;
		name = quote_identifier(field->target_name);

		/* The cast of any other type to text is either not immutable, or a user's function. */
		is_folded = for_cascades && TypeCategory(target_type_of(field).oid) == TYPCATEGORY_STRING;
		appendStringInfo(&parts, "%s%s", parts.len > 0 ? ", " : "",
						 is_folded ? target_comparable(field, name) : name);
	}
	json_put_string(wanted, NULL, parts.data);
}

/* A JSON array of the indexes' column lists. */
static char *
list_wanted(const Definition *definition, bool all)
{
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
	return wanted.data;
}

static char *
list_indexes(Oid relid)
{
	return json_get_string(
		catalog_row(
			"SELECT ARRAY(SELECT indexrelid FROM pg_index WHERE indrelid = $1::oid)::text AS oids",
			catalog_int(relid)),
		"oids");
}

static void
create_index(Oid relid, const char *parts)
{
	const char *known;
	JsonbContainer *made;

	LockRelationOid(relid, ShareRowExclusiveLock);
	known = list_indexes(relid);
	catalog_query(psprintf("CREATE INDEX ON %s (%s)", relation_name(relid), parts));
	made = catalog_row("SELECT indexrelid::bigint AS oid FROM pg_index"
					   " WHERE indrelid = $1::oid AND indexrelid <> ALL ($2::oid[])",
					   catalog_int(relid), known);
	catalog_query(psprintf("COMMENT ON INDEX %s IS %s",
						   relation_name((Oid) json_get_int(made, "oid")),
						   quote_literal_cstr(psprintf(INDEX_COMMENT "%s", parts))));
}

void
target_match_indexes(const Definition *definition, Oid relid, bool all)
{
	List *differences = catalog_query(
		"SELECT o.indexrelid::bigint AS oid, n.parts"
		" FROM (SELECT indexrelid, obj_description(indexrelid, 'pg_class') AS comment"
		" FROM pg_index WHERE indrelid = $1::oid) o"
		" FULL JOIN (SELECT DISTINCT jsonb_array_elements_text($2::jsonb)) n (parts)"
		" ON o.comment = $3 || n.parts"
		" WHERE o.indexrelid IS NULL OR (n.parts IS NULL AND starts_with(o.comment, $3))",
		catalog_int(relid), list_wanted(definition, all), INDEX_COMMENT);
	ListCell *cell;

	foreach(cell, differences)
	{
		const char *parts = json_get_string(lfirst(cell), "parts");

		if (parts != NULL)
			create_index(relid, parts);
		else
		{
			LockRelationOid(relid, AccessExclusiveLock);
			catalog_query(
				psprintf("DROP INDEX %s", relation_name((Oid) json_get_int(lfirst(cell), "oid"))));
		}
	}
}
