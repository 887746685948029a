/*
 * replica_filter.c
 *		Applies a replica's filters in the order that both servers use for row events.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "utils/builtins.h"
#include "utils/formatting.h"

#include "from_mysql/source/replica_filter.h"

static char *
fold(const char *text, bool folds)
{
	return folds ? asc_tolower(text, strlen(text)) : pstrdup(text);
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
	return table != NULL ? table_refusal(filter, psprintf("%s.%s", database, table)) : NULL;
}
