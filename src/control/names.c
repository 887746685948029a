/*
 * names.c
 *		Tables, columns and publications, named as SQL names them.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_publication.h"
#include "nodes/value.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/varlena.h"

#include "control/names.h"
#include "core/spelling.h"
#include "runtime/catalog.h"

#define MAX_NAME_TEXT 1024

/* Of char *; NIL if the text is not a dotted name. */
static List *
split_name(const char *text)
{
	List *parts;

	if (strlen(text) > MAX_NAME_TEXT || !SplitIdentifierString(pstrdup(text), '.', &parts))
		return NIL;
	return parts;
}

Oid
names_find_table(const char *text)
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

static void
refuse_table(const char *text)
{
	JsonbContainer *row = catalog_row(
		"SELECT format('%I.%I', nspname, relname) AS name"
		" FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace"
		" WHERE relkind IN ('r', 'p')"
		" AND lower(btrim($1)) IN (lower(relname), lower(nspname || '.' || relname)) ORDER BY 1",
		text);

	ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
			errmsg("table \"%s\" does not exist", spelling_excerpt(text)),
			row ? errhint("Did you mean %s?", quote_literal_cstr(json_get_string(row, "name")))
				: 0);
}

Oid
names_table(const char *text)
{
	Oid relid = names_find_table(text);
	char kind = get_rel_relkind(relid);

	if (kind == '\0')
		refuse_table(text);
	if (kind != RELKIND_RELATION && kind != RELKIND_PARTITIONED_TABLE)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("%s is not a table", names_of_table(relid)));
	return relid;
}

char *
names_of_table(Oid relid)
{
	const char *name = get_rel_name(relid);

	if (name == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE), errmsg("the table was just dropped"));
	return quote_qualified_identifier(get_namespace_name(get_rel_namespace(relid)), name);
}

static void
refuse_column(Oid relid, const char *text)
{
	JsonbContainer *row = catalog_row(
		"SELECT array_agg(quote_ident(attname) ORDER BY attnum) AS names"
		" FROM pg_attribute WHERE attrelid = $1::oid AND attnum > 0 AND NOT attisdropped",
		psprintf("%u", relid));
	const char *nearest = spelling_nearest(text, json_get_strings(row, "names"));

	ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
			errmsg("table %s has no column \"%s\"", names_of_table(relid), spelling_excerpt(text)),
			nearest ? errhint("Did you mean %s?", quote_literal_cstr(nearest))
					: errhint("If it has been renamed, give its present name."));
}

AttrNumber
names_column(Oid relid, const char *text)
{
	List *parts = split_name(text);
	AttrNumber attnum = InvalidAttrNumber;

	if (list_length(parts) == 1)
		attnum = get_attnum(relid, linitial(parts));
	if (attnum <= 0 && strlen(text) < NAMEDATALEN)
		attnum = get_attnum(relid, text);
	if (attnum <= 0)
		refuse_column(relid, text);
	return attnum;
}

char *
names_publication(const char *text)
{
	List *parts = split_name(text);

	if (list_length(parts) == 1 && OidIsValid(get_publication_oid(linitial(parts), true)))
		return linitial(parts);
	if (strlen(text) < NAMEDATALEN && OidIsValid(get_publication_oid(text, true)))
		return pstrdup(text);
	if (list_length(parts) != 1)
		ereport(ERROR, errcode(ERRCODE_INVALID_NAME),
				errmsg("\"%s\" is not a publication's name", spelling_excerpt(text)),
				errhint("Name one publication, or give NULL for none."));
	return linitial(parts);
}
