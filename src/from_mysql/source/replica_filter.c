/*
 * replica_filter.c
 *		Applies a replica's filters in the order that both servers use for row events.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "utils/builtins.h"

#include "core/text.h"
#include "from_mysql/source/replica_filter.h"

static char *
fold(const char *text, bool folds)
{
	return folds ? lower_text(text) : pstrdup(text);
}

static bool
lists_name(const char *list, const char *name, bool folds)
{
	return list[0] != '\0' &&
		   strstr(psprintf(",%s,", fold(list, folds)), psprintf(",%s,", fold(name, folds))) != NULL;
}

/* The comma that ends both sides keeps a pattern from ending in LIKE's escape character. */
static bool
lists_pattern(const char *list, const char *name, bool folds)
{
	char *rest = NULL;

	for (char *pattern = strtok_r(fold(list, folds), ",", &rest); pattern != NULL;
		 pattern = strtok_r(NULL, ",", &rest))
		if (DatumGetBool(DirectFunctionCall2Coll(
				textlike, C_COLLATION_OID, CStringGetTextDatum(psprintf("%s,", fold(name, folds))),
				CStringGetTextDatum(psprintf("%s,", pattern)))))
			return true;
	return false;
}

/* MariaDB spells a rule "from->to", and MySQL "(from,to)". */
static bool
is_rewritten_away(const char *rewrites, const char *database)
{
	const char *list = psprintf(",%s,", rewrites);

	return (strstr(list, psprintf(",%s->", database)) ||
			strstr(list, psprintf("(%s,", database))) &&
		   !strstr(list, psprintf("->%s,", database)) && !strstr(list, psprintf(",%s)", database));
}

static const char *
table_refusal(const ReplicaFilter *filter, const char *name)
{
	if (lists_name(filter->do_tables, name, filter->folds_tables))
		return NULL;
	if (lists_name(filter->ignore_tables, name, filter->folds_tables))
		return "replicate_ignore_table";
	if (lists_pattern(filter->do_patterns, name, filter->folds_tables))
		return NULL;
	if (lists_pattern(filter->ignore_patterns, name, filter->folds_tables))
		return "replicate_wild_ignore_table";
	if (filter->do_tables[0] != '\0')
		return "replicate_do_table";
	return filter->do_patterns[0] != '\0' ? "replicate_wild_do_table" : NULL;
}

/* The database halves of a list's entries; with whole_only, of those that end in ".%". */
static const char *
database_halves(const char *list, bool whole_only)
{
	StringInfoData halves;
	char *rest = NULL;

	initStringInfo(&halves);
	for (char *entry = strtok_r(pstrdup(list), ",", &rest); entry != NULL;
		 entry = strtok_r(NULL, ",", &rest))
	{
		int length = (int) strcspn(entry, ".");

		if (!whole_only || strcmp(entry + length, ".%") == 0)
			appendStringInfo(&halves, "%.*s,", length, entry);
	}
	return halves.data;
}

/* A rule that takes any table of the database lets it in; one that ignores must cover them all. */
static const char *
all_tables_refusal(const ReplicaFilter *filter, const char *database)
{
	ReplicaFilter halves = {.do_tables = database_halves(filter->do_tables, false),
							.ignore_tables = "",
							.do_patterns = database_halves(filter->do_patterns, false),
							.ignore_patterns = database_halves(filter->ignore_patterns, true),
							.folds_tables = filter->folds_tables};

	return table_refusal(&halves, database);
}

const char *
replica_filter_refusal(const ReplicaFilter *filter, const char *database, const char *table)
{
	if (filter->rewrites[0] != '\0' && is_rewritten_away(filter->rewrites, database))
		return "replicate_rewrite_db";
	if (filter->do_databases[0] != '\0')
	{
		if (!lists_name(filter->do_databases, database, filter->folds_databases))
			return "replicate_do_db";
	}
	else if (lists_name(filter->ignore_databases, database, filter->folds_databases))
		return "replicate_ignore_db";
	return table != NULL ? table_refusal(filter, psprintf("%s.%s", database, table))
						 : all_tables_refusal(filter, database);
}

static void
put_list(StringInfo out, const char *key, const char *list)
{
	if (list[0] != '\0')
		json_put_string(out, key, list);
}

void
replica_filter_put(StringInfo out, const ReplicaFilter *filter)
{
	json_open(out, NULL, '{');
	put_list(out, "do_databases", filter->do_databases);
	put_list(out, "ignore_databases", filter->ignore_databases);
	put_list(out, "do_tables", filter->do_tables);
	put_list(out, "ignore_tables", filter->ignore_tables);
	put_list(out, "do_patterns", filter->do_patterns);
	put_list(out, "ignore_patterns", filter->ignore_patterns);
	put_list(out, "rewrites", filter->rewrites);
	put_list(out, "origins", filter->origins);
	json_put_bool(out, "folds_databases", filter->folds_databases);
	json_put_bool(out, "folds_tables", filter->folds_tables);
	json_close(out, '}');
}

static const char *
get_list(JsonbContainer *json, const char *key)
{
	const char *list = json_get_string(json, key);

	return list != NULL ? list : "";
}

ReplicaFilter
replica_filter_get(JsonbContainer *json)
{
	return (ReplicaFilter){.do_databases = get_list(json, "do_databases"),
						   .ignore_databases = get_list(json, "ignore_databases"),
						   .do_tables = get_list(json, "do_tables"),
						   .ignore_tables = get_list(json, "ignore_tables"),
						   .do_patterns = get_list(json, "do_patterns"),
						   .ignore_patterns = get_list(json, "ignore_patterns"),
						   .rewrites = get_list(json, "rewrites"),
						   .origins = get_list(json, "origins"),
						   .folds_databases = json_get_bool(json, "folds_databases"),
						   .folds_tables = json_get_bool(json, "folds_tables")};
}
